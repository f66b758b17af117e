"""Who speaks in a recording: `--speaker`, the labels or alignment, a known layout, or the folder."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from prosodykit.corpus.finding.scan import sorts_by_kind
from prosodykit.corpus.problems import Problem, listed
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.token_tracks import Track
from prosodykit.errors import UsageError

# Each is matched against the end of the recording's whole path.
_LAYOUTS = {
    "LibriTTS": r"(?P<speaker>\d+)/(\d+)/(?P=speaker)[-_]\2[-_][\d_]+",
    "LibriTTS file": r"(?P<speaker>\d+)(_\d+_\d{6}_\d{6}|-\d+-\d{4})",
    "LJSpeech": r"(?P<speaker>LJ)\d{3}-\d{4}",
    "VCTK": r"(?P<speaker>p\d{3}|s5)_\d{3}(_mic[12])?",
    "VoxCeleb": r"(?P<speaker>id\d{5})/[\w-]{11}/\d{5}",
    "CREMA-D": r"(?P<speaker>1\d{3})_[A-Z]{3}_[A-Z]{3}_[A-Z]{1,2}",
    "EmoDB": r"(?P<speaker>\d\d)[ab]\d\d[WLEAFTN][a-f]",
    # The first F or M is who wore the markers in the session, and the second is who speaks.
    "IEMOCAP": r"(?P<speaker>Ses0\d)[FM]_(impro|script)\d\d[ab]?(_\d[ab]?)?_(?P<partner>[FM])\d{3}",
    "FDA": r"(?P<speaker>rl|sb)0\d\d",
}
_PATTERNS = {f"the {name} layout": re.compile(f"/(?:{pattern})$") for name, pattern in _LAYOUTS.items()}
_NOT_A_PERSON = re.compile(
    r"(train(ing)?|dev|val(id|idation)?|test(ing)?|eval(uation)?)([-_](clean|other|set)[-_\d]*)?"
    r"|(session|sess?|day|take|block|chapter|part|task|trial|disc|cd)[-_ ]?\d+"
    r"|neutral|angry|anger|happy|happiness|sad|sadness|fear(ful)?|disgust(ed)?|surprised?|calm|read|spontaneous",
    re.IGNORECASE,
)


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(f"--speaker '{pattern}' is not a regular expression ({error}). Try '^([a-z]+)'.") from error


def name_speakers(recordings: list[Recording], pattern: re.Pattern[str]) -> list[Problem]:
    """Apply `--speaker` to each path inside the corpus: its group `speaker`, its first group, or the whole match."""
    for recording in recordings:
        suffix = "" if recording.audio is None and recording.tracks else Path(recording.path).suffix
        paths = (recording.name + suffix, recording.name, recording.stem)
        if match := next(filter(None, map(pattern.search, paths)), None):
            recording.named_speaker = match["speaker" if "speaker" in pattern.groupindex else min(pattern.groups, 1)]
    missed = [recording.name for recording in recordings if not recording.named_speaker]
    if len(missed) == len(recordings):
        raise UsageError(f"--speaker '{pattern.pattern}' matches no path. The paths look like {missed[0]}.")
    remedy = "Their speakers follow the usual rule."
    return listed("unmatched speakers", missed, "Paths that --speaker does not match", remedy)


def guess_speakers(recordings: list[Recording], root: Path, listed_speakers: Collection[str]) -> None:
    """Give each recording the speaker to use if its files and labels name none.

    `listed_speakers` come from a table of speakers, and may be what the files are named after.
    """
    folders = {folder: _possible_people(folder) for folder in {recording.folder for recording in recordings}}
    uses = Counter(parts[-1] for parts in set(folders.values()) if parts)
    outer = next((part for part in reversed(root.parts[1:]) if not sorts_by_kind(part)), root.name)
    if sorts_by_kind(root.name) and re.search("corpus|data", root.name, re.IGNORECASE):
        outer = root.name
    above = root.as_posix()
    listed_speakers = {name.casefold() for name in listed_speakers}
    for recording in recordings:
        stem = recording.stem
        if by_layout := _by_layout(stem, f"{above}/{recording.name}"):
            recording.guessed_speaker, recording.guessed_from = by_layout
        else:
            parts = folders[recording.folder] or (outer,)
            # Two folders of one name under different parents are not assumed to be one person.
            recording.guessed_speaker = parts[-1] if uses[parts[-1]] < 2 else "/".join(parts)
            recording.guessed_from = "folder names"
        if listed_speakers and recording.guessed_speaker.casefold() not in listed_speakers:
            prefixes = [stem, *(stem[: mark.start()] for mark in reversed(list(re.finditer("[-_. ]", stem))))]
            if name := next((prefix for prefix in prefixes if prefix.casefold() in listed_speakers), None):
                recording.guessed_speaker, recording.guessed_from = name, "file names"


def _by_layout(stem: str, path: str) -> tuple[str, str] | None:
    """The speaker, and the known layout that names them."""
    if stem[-1:].isdigit() or stem[:1].isdigit():
        tail = "/" + "/".join(path.rsplit("/", 3)[1:])
        for layout, pattern in _PATTERNS.items():
            if match := pattern.search(tail):
                return "".join(match.groupdict().values()), layout
    return None


def _possible_people(folder: str) -> tuple[str, ...]:
    names = filter(None, folder.split("/"))
    return tuple(name for name in names if not sorts_by_kind(name) and not _NOT_A_PERSON.fullmatch(name))


def track_speaker(recording: Recording, track: Track, labelled: str | None, alone: bool) -> str | None:
    """The speaker's name, or None if it has to be guessed. One name for a file never merges its several speakers."""
    if alone and (name := recording.named_speaker or labelled):
        return name
    if recording.named_speaker:
        return f"{recording.named_speaker}/{track.speaker or 'unnamed'}"
    return track.speaker if alone else track.speaker or f"{recording.name}/unnamed"
