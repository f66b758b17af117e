"""Reading the files that cover many recordings, and giving each recording its share of them."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from prosodykit.corpus.entries import apply_entries, with_label_names
from prosodykit.corpus.formats.audio_tables import Store
from prosodykit.corpus.formats.collections import TIMED_WORDS, Timed, find_collection
from prosodykit.corpus.formats.manifests import Entry
from prosodykit.corpus.formats.sheets import read_sheet
from prosodykit.corpus.gathering import Gathered
from prosodykit.corpus.inputs import Inputs
from prosodykit.corpus.links import on_disk
from prosodykit.corpus.problems import Problem, listed, some, spelling_hint
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.scan import File, fold, split_name
from prosodykit.errors import ProsodyError

# For each recording's number, the first manifest that says something of it, and the entries of all that do.
_Said = dict[int, tuple[str, list[Entry]]]


def add_collections(gathered: Gathered, files: list[File], inputs: Inputs, store: Store) -> None:
    """Manifests name the audio, timed words are paired with it, and the manifests' text serves where those lack."""
    manifests = [(File(inputs.name, "", "", ""), inputs.entries)] if inputs.entries else []
    timed, others = [], []
    for file in files:
        chosen, collection = file.path in inputs.chosen, None
        try:
            # A table that was asked for by name is told what it lacks.
            collection = find_collection(file.path, file.suffix or file.stem) or (TIMED_WORDS if chosen else None)
            if collection is None:
                others += [] if _repeats_recogniser(file) else [file.path]
            elif isinstance(found := collection.read(file.path, store), dict):
                timed.append((file, found))
            else:
                manifests.append((file, list(found)))
        except ProsodyError as error:
            if inputs.chosen == {file.path}:
                raise
            # An unreadable table costs recordings only if it was meant to give words.
            lost = (collection is not None or "word" in file.stem.lower()) and file.path not in inputs.nearby
            gathered.problems.append(Problem("skipped" if lost else "unused file", str(error), skipped=lost))
    said: _Said = {}
    # Those that only name audio come first, since others may know it by their ids.
    for file, entries in sorted(manifests, key=lambda pair: any(entry.cells for entry in pair[1])):
        _add_manifest(gathered, file, with_label_names(entries), said, wanted=file.path not in inputs.nearby)
    for file, tracks in timed:
        _add_timed(gathered, file, tracks)
    for number, (source, entries) in said.items():
        gathered.problems += apply_entries(gathered.recordings[number], source, entries)
    remedy = "Give a table of labels with --labels. One of timed words needs the columns start, end and word."
    gathered.problems += listed("unused file", others, "Tables that were not used", remedy)


def _repeats_recogniser(file: File) -> bool:
    """Whisper writes its segments again as a table, beside its JSON."""
    if Path(file.path).with_suffix(".json").exists():
        return read_sheet(file.path, top_only=True).keys() - {"speaker"} == {"start", "end", "text"}
    return False


def _add_timed(gathered: Gathered, file: File, timed: Timed) -> None:
    recordings, index = gathered.recordings, gathered.index
    for key, tracks in timed.items():
        key = key or file.stem
        found = index.named(key, file.folder) or (index.beside(file) if len(timed) == 1 else [])
        name = f"{file.folder}/{key}".lstrip("/") if file.folder else key
        # Without audio to share, only the very same name makes two tables' recordings one.
        found = [number for number in found if recordings[number].audio or recordings[number].name == name]
        if len(found) > 1:
            message = f"{file.path}: '{key}' fits several audio files, so its words were skipped. Give its path."
            gathered.problems.append(Problem("skipped", message, skipped=True))
        elif not found:
            gathered.add(Recording(name, file.path, tracks=tracks))
        elif (recording := recordings[found[0]]).tracks is None:
            recording.tracks = tracks
        elif {track.speaker for track in tracks}.isdisjoint({None, *(track.speaker for track in recording.tracks)}):
            recording.tracks += tracks
        else:
            message = f"{file.path}: '{key}' was not used, as another file times its words too. Keep one of them."
            gathered.problems.append(Problem("second alignment", message))


def _add_manifest(gathered: Gathered, file: File, entries: list[Entry], said: _Said, *, wanted: bool) -> None:
    """A manifest that is not `wanted` only lies near the files that are, and adds no recording."""
    numbers = _locate(gathered, file, [entry for entry in entries if not entry.unpacked], follow=wanted)
    lost: dict[str | None, dict[str, None]] = {}
    for row, entry in enumerate(entries):
        if entry.unpacked:
            shown = f"'{entry.audio}' in row {row} of {file.path}"
            name = f"{file.folder}/{entry.audio}".lstrip("/")
            number = gathered.add_apart(Recording(name, shown, entry.unpacked, unpacked=True))
        elif (known := numbers.get(entry.audio)) is not None:
            number = known
        else:
            lost.setdefault(entry.obstacle, {})[entry.audio] = None
            continue
        if entry.cells:
            said.setdefault(number, (file.path, []))[1].append(entry)
        if wanted:
            gathered.wanted.add(number)
        if entry.recording_id:
            gathered.index.alias(entry.recording_id, file.folder, number)
    for obstacle, own in lost.items() if wanted else ():
        names = list(own)
        left = (one.name for number, one in enumerate(gathered.recordings) if number not in said)
        remedy = "" if obstacle else spelling_hint(names, left, "Put the files in the corpus, or mend their paths.")
        cause = obstacle or "was not found, or fits several files"
        message = f"{file.path}: audio that {cause}: {len(names):,} ({some(names)}). "
        message += remedy or "Save it as a file of that name in the corpus."
        gathered.problems.append(Problem("skipped", message, skipped=True, items=tuple(names)))


def _locate(gathered: Gathered, file: File, entries: list[Entry], *, follow: bool) -> dict[str, int]:
    """The recording that each entry's audio is. A path that leads nowhere is from another machine: its name counts."""
    ids = {entry.audio for entry in entries if entry.obstacle}
    paths = {
        link: None if link in ids else on_disk(link, file.path) for link in dict.fromkeys(one.audio for one in entries)
    }
    namesakes = Counter(fold(split_name(PureWindowsPath(link).name)[0]) for link in paths)
    numbers: dict[str, int] = {}
    outside: dict[str, str] = {}
    for link, path in paths.items():
        if path and (number := gathered.at(path)) is not None:
            numbers[link] = number
        elif path:
            outside[link] = path
        else:
            found = gathered.index.named(link, file.folder)
            if namesakes[fold(split_name((spelled := PureWindowsPath(link)).name)[0])] > 1:
                # A clip that is missing must not take its namesake from another speaker's folder.
                ending = fold(f"/{spelled.parent.name}/{split_name(spelled.name)[0]}")
                found = [one for one in found if fold(f"/{gathered.recordings[one].name}").endswith(ending)]
            if len(found) == 1 and gathered.recordings[found[0]].audio:
                numbers[link] = found[0]
    if follow and outside:
        top = ""
        with suppress(ValueError):
            top = os.path.commonpath([Path(path).parent for path in outside.values()])
        numbers |= {link: gathered.add_audio(path, top) for link, path in outside.items()}
    return numbers
