"""Giving a recording the text, times, speakers and labels that manifests hold for it."""

from dataclasses import replace

from prosodykit.corpus.formats.manifests import Entry
from prosodykit.corpus.formats.sheets import find_column
from prosodykit.corpus.label_values import SPEAKER_COLUMNS, one_spelling
from prosodykit.corpus.labels import SPEAKER, TEXT, label_rows
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.tracks import Sentence, Track, is_diarised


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
    spoken = list(filter(_is_spoken, stretches))
    silent = [entry.utterance or f"at {entry.start_s} s" for entry in stretches if not _is_spoken(entry)]
    what = f"{source}: stretches of '{recording.name}' that have no text"
    problems = listed("unused rows", silent, what, "Their times were not used. Give them a transcript.")
    if spoken and recording.tracks is None:
        recording.tracks = _tracks(recording, spoken)
    elif spoken:
        message = f"{source}: its phrases for '{recording.name}' were not used, as another file times its words."
        problems.append(Problem("second alignment", message))
    values: dict[str, set[str | None]] = {}
    for name, value in (item for cells in wholes for item in cells.items()):
        values.setdefault(name, set()).update(filter(None, [value]))
    speakers = {entry.cells.get(SPEAKER) for entry in stretches}
    if len(speakers) == 1 and all(speakers) and not is_diarised(*speakers):
        # This holds even where a TextGrid beside the audio gives the words.
        values.setdefault(SPEAKER, speakers)
    if values:
        recording.labels[None] = {name: next(iter(own)) if len(own) == 1 else None for name, own in values.items()}
    disputed = [name for name, own in values.items() if len(own) > 1]
    what = f"{source}: fields in which the rows for '{recording.name}' disagree"
    return problems + listed(
        "conflicting labels", disputed, what, "They are null. Keep one row, or give each its times."
    )


def _is_stretch(entry: Entry) -> bool:
    return _is_timed(entry) or (entry.channel is not None and _is_spoken(entry))


def _is_spoken(entry: Entry) -> bool:
    return bool(entry.words or entry.cells.get(TEXT))


def _is_timed(entry: Entry) -> bool:
    return entry.start_s == entry.start_s


def _tracks(recording: Recording, entries: list[Entry]) -> list[Track]:
    """A track for each speaker and channel. Each entry is an utterance."""
    entries = sorted(
        (entry if _is_timed(entry) else replace(entry, start_s=0.0) for entry in entries), key=lambda one: one.start_s
    )
    timed = all(entry.words for entry in entries)
    named = all(entry.utterance for entry in entries)
    speakers = one_spelling(entry.cells.get(SPEAKER) for entry in entries)
    sided = len({entry.channel for entry in entries}) > 1
    tracks: dict[tuple[str | None, int | None], Track] = {}
    for number, entry in enumerate(entries, 1):
        given = speakers[entry.cells.get(SPEAKER)]
        speaker = given or (str(entry.channel) if sided else None)
        empty = Track([], [], [], speaker, entry.channel, [], phrases=not timed, numbered=not named)
        track = tracks.setdefault((speaker, entry.channel), replace(empty, anonymous=not given or is_diarised(given)))
        # An utterance with no name is known by its place in the recording.
        name = (entry.utterance if named else None) or str(number)
        text = entry.cells.get(TEXT) or " ".join(word for word, _, _ in entry.words)
        assert track.sentence_ids is not None
        for token, start_s, end_s in entry.words if timed else [(text, entry.start_s, entry.end_s)]:
            track.tokens.append(token)
            track.starts_s.append(start_s)
            track.ends_s.append(end_s)
            track.sentence_ids.append(name)
        labels = {key: value for key, value in entry.cells.items() if key not in (SPEAKER, TEXT)}
        track.sentences[name] = Sentence(labels=labels)
        if timed and entry.cells.get(TEXT):
            recording.labels[name] = {TEXT: text}
    return list(tracks.values())
