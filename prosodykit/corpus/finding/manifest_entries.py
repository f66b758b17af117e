"""Giving a recording the text, times, speakers and labels that manifests hold for it."""

from dataclasses import replace
from math import isnan, nan

from prosodykit.corpus.finding.label_tables import label_rows
from prosodykit.corpus.formats.tables.manifests import Entry
from prosodykit.corpus.formats.tables.sheets import find_column
from prosodykit.corpus.labels import SPEAKER, SPEAKER_COLUMNS, TEXT, one_spelling
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.token_tracks import Sentence, Track, is_diarised

# A longer stretch is a session and no utterance, so its rows are split as a whole recording's are.
_LONGEST_S = 300.0


def with_label_names(entries: list[Entry]) -> list[Entry]:
    """The entries of one manifest, with their cells named as those of a table of labels are."""
    names = dict.fromkeys(name for entry in entries for name in entry.cells)
    if not names:
        return entries
    sheet = {name: [entry.cells.get(name) for entry in entries] for name in names}
    rows = label_rows(sheet, None, find_column(sheet, SPEAKER_COLUMNS))
    return [replace(entry, cells=row) if entry.cells else entry for entry, row in zip(entries, rows, strict=True)]


def apply_entries(recording: Recording, source: str, entries: list[Entry]) -> list[Problem]:
    """`source` is the manifest, for messages."""
    wholes = [entry.cells for entry in entries if entry.cells and not _is_stretch(entry)]
    # Manifests overlap, as those of a split and of the whole do.
    distinct: dict[tuple[object, ...], Entry] = {}
    for entry in filter(_is_stretch, entries):
        key = (f"{entry.start_s:.2f}", entry.channel, entry.cells.get(SPEAKER))
        if key not in distinct or not _is_spoken(distinct[key]):
            distinct[key] = entry
    stretches = list(distinct.values())
    if len(stretches) == 1 and _is_all_of_it(stretches[0]):
        wholes.append(stretches.pop().cells)
    if stretches:
        recording.stretches = list(
            map(_without_long_ids, _tracks(recording, [replace(one, words=()) for one in stretches]))
        )
    problems = []
    if spoken := list(filter(_is_spoken, stretches)):
        # Words from another file take their punctuation from this.
        if not wholes and (recording.tracks or (recording.sources and len(recording.stretches) > 1)):
            ordered = sorted(spoken, key=lambda entry: entry.start_s)
            recording.text = " ".join(entry.cells.get(TEXT) or "" for entry in ordered).strip() or None
        if recording.tracks is None:
            recording.tracks = _tracks(recording, spoken)
            silent = [entry.utterance or f"at {entry.start_s} s" for entry in stretches if not _is_spoken(entry)]
            what = f"{source}: stretches of '{recording.name}' that have no text, though others do"
            problems += listed("unused rows", silent, what, "Their times were not used. Give them a transcript.")
        elif any(entry.words for entry in spoken):
            message = f"{source}: its words for '{recording.name}' were not used, as another file times them too."
            problems.append(Problem("second alignment", message))
    values: dict[str, set[str | None]] = {}
    for name, value in (item for cells in wholes for item in cells.items()):
        values.setdefault(name, set()).update(filter(None, [value]))
    # What all the stretches share holds even where a TextGrid beside the audio gives the utterances.
    for name, value in stretches[0].cells.items() if stretches else ():
        if value and name != TEXT and not is_diarised(value) and all(one.cells.get(name) == value for one in stretches):
            values.setdefault(name, {value})
    if values:
        recording.labels[None] = {name: next(iter(own)) if len(own) == 1 else None for name, own in values.items()}
    disputed = [name for name, own in values.items() if len(own) > 1]
    what = f"{source}: fields in which the rows for '{recording.name}' disagree"
    return problems + listed(
        "conflicting labels", disputed, what, "They are null. Keep one row, or give each its times."
    )


def _without_long_ids(track: Track) -> Track:
    spans = zip(track.sentence_ids or (), track.starts_s, track.ends_s, strict=True)
    return replace(
        track, sentence_ids=[None if end_s - start_s > _LONGEST_S else name for name, start_s, end_s in spans]
    )


def _is_stretch(entry: Entry) -> bool:
    return _is_timed(entry) or (entry.channel is not None and _is_spoken(entry))


def _is_all_of_it(entry: Entry) -> bool:
    """Whether a recording's only stretch says no more than a row with no times would."""
    return entry.start_s == 0 and entry.channel is None and not entry.words and isnan(entry.end_s)


def _is_spoken(entry: Entry) -> bool:
    return bool(entry.words or entry.cells.get(TEXT))


def _is_timed(entry: Entry) -> bool:
    return not isnan(entry.start_s)


def _tracks(recording: Recording, entries: list[Entry]) -> list[Track]:
    """A track for each speaker and channel. Each entry is an utterance."""
    entries = sorted(
        (entry if _is_timed(entry) else replace(entry, start_s=0.0) for entry in entries), key=lambda one: one.start_s
    )
    named = all(entry.utterance for entry in entries)
    speakers = one_spelling(entry.cells.get(SPEAKER) for entry in entries)
    sided = len({entry.channel for entry in entries}) > 1
    aligned = {speakers[entry.cells.get(SPEAKER)] for entry in entries if entry.words}
    tracks: dict[tuple[str | None, int | None], Track] = {}
    for number, entry in enumerate(entries, 1):
        given = speakers[entry.cells.get(SPEAKER)]
        speaker = given or (str(entry.channel) if sided else None)
        timed = given in aligned
        empty = Track([], [], [], speaker, entry.channel, [], phrases=not timed, numbered=not named)
        track = tracks.setdefault((speaker, entry.channel), replace(empty, anonymous=not given or is_diarised(given)))
        # An utterance with no name is known by its place in the recording.
        name = (entry.utterance if named else None) or str(number)
        text = entry.cells.get(TEXT) or " ".join(word for word, _, _ in entry.words)
        assert track.sentence_ids is not None
        # An aligner leaves out the utterances that it fails on.
        words = entry.words or [(word, nan, nan) for word in text.split()]
        for token, start_s, end_s in words if timed else [(text, entry.start_s, entry.end_s)]:
            track.tokens.append(token)
            track.starts_s.append(start_s)
            track.ends_s.append(end_s)
            track.sentence_ids.append(name)
        labels = {key: value for key, value in entry.cells.items() if key not in (SPEAKER, TEXT)}
        track.sentences[name] = Sentence(labels=labels)
        if timed and entry.cells.get(TEXT):
            recording.labels[name] = {TEXT: text}
    return list(tracks.values())
