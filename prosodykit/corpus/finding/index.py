"""Which files belong to one recording, and which recording or utterance a row of a list names."""

import re
import sys
from collections.abc import Container, Iterable
from typing import TypeVar

from prosodykit.corpus.finding.scan import File, fold, place, split_name, stems_of
from prosodykit.corpus.formats.timed.conllu import sentence_ids
from prosodykit.corpus.problems import Problem, listed, spelling_hint
from prosodykit.corpus.recording import Recording
from prosodykit.corpus.token_tracks import grouped
from prosodykit.errors import ProsodyError

# VCTK has one transcript for its two microphones.
_MICROPHONE = re.compile(r"_mic[12]$")
# Most stems have one recording, and a list for each would be a large corpus's main use of memory.
_ByStem = dict[str, int | list[int]]
Named = tuple[Recording, str | None]
_T = TypeVar("_T")


class Index:
    """Recordings by their stems and folders. They are known by their numbers, in the order added."""

    def __init__(self) -> None:
        self._folders: list[str] = []
        self._stems: list[str] = []
        # Under each folder, then stem.
        self._by_folder: dict[str, _ByStem] = {}
        # Under each name of a folder at any depth, or "" for anywhere, then stem.
        self._by_part: dict[str, _ByStem] = {"": {}}
        # The other names that manifests and links give, each with the folder of the file that gives it.
        self._aliases: dict[str, list[tuple[str, int]]] = {}

    def add(self, name: str) -> None:
        folder, _, stem = map(sys.intern, name.rpartition("/"))
        number = len(self._folders)
        self._folders.append(folder)
        self._stems.append(stem)
        key = sys.intern(fold(stem))
        _enter(self._by_folder.setdefault(folder, {}), key, number)
        # NeMo's aligner writes a dash for each space.
        for alias in {key, _MICROPHONE.sub("", key), key.replace(" ", "-")} if "_mic" in key or " " in key else (key,):
            for part in {"", *place(folder)}:
                _enter(self._by_part.setdefault(part, {}), alias, number)

    def has(self, name: str) -> bool:
        folder, _, stem = name.rpartition("/")
        return fold(stem) in self._by_folder.get(folder, {})

    def alias(self, name: str, folder: str, number: int) -> None:
        if (folder, number) not in (known := self._aliases.setdefault(name, [])):
            known.append((folder, number))

    def only(self, numbers: list[int]) -> "Index":
        """An index of just these recordings, numbered afresh."""
        index, places = Index(), {number: new for new, number in enumerate(numbers)}
        for number in numbers:
            index.add(f"{self._folders[number]}/{self._stems[number]}".lstrip("/"))
        for name, known in self._aliases.items():
            index._aliases[name] = [(folder, places[number]) for folder, number in known if number in places]
        return index

    def beside(self, file: File) -> list[int]:
        """The recordings that `file` may belong to: the one next to it, or else those in a parallel folder."""
        found = self._find(file.folder, file.stem) or self._find(file.folder, stems_of(file)[-1])
        if len(found) == 1 and self._folders[found[0]] == file.folder:
            return found
        # A file that lost its audio must not go to a namesake in some other speaker's folder.
        if file.folder in self._by_folder and place(file.folder):
            return [number for number in found if place(self._folders[number]) == place(file.folder)]
        return found

    def named(self, key: str, folder: str = "") -> list[int]:
        """The recordings that `key` may mean: a file name, stem, path or id, in a list that lies in `folder`."""
        if not (known := self._aliases.get(key)):
            return self.by_path(key, folder)
        own = [number for source, number in known if source == folder]
        return own or list(dict.fromkeys([*(number for _, number in known), *self.by_path(key, folder)]))

    def by_path(self, key: str, folder: str = "") -> list[int]:
        inner, _, name = key.replace("\\", "/").rpartition("/")
        whole = "/".join(part for part in (folder, *inner.split("/")) if part not in ("", "."))
        for stem in dict.fromkeys((split_name(name)[0], name)):
            # The first folders of a path from another machine may share a name with ours by chance.
            if found := self._find(whole, stem) or (self._find("/".join(inner.split("/")[-2:]), stem) if inner else []):
                return found
        return []

    def _find(self, folder: str, stem: str) -> list[int]:
        key = fold(stem)
        found = _numbers(self._by_folder.get(folder, {}), key)
        if not found:
            wanted = {part for part in place(folder) if part in self._by_part}
            found = min((_numbers(self._by_part[part], key) for part in ("", *wanted)), key=len)
            found = [number for number in found if wanted.issubset(place(self._folders[number]))]
            if len(found) > 1 and place(folder):
                found = _narrow(found, (place(self._folders[number]) == place(folder) for number in found))
        return _narrow(found, (self._stems[number] == stem for number in found)) if len(found) > 1 else found


def _enter(by_stem: _ByStem, stem: str, number: int) -> None:
    known = by_stem.setdefault(stem, number)
    if isinstance(known, list):
        known.append(number)
    elif known != number:
        by_stem[stem] = [known, number]


def _numbers(by_stem: _ByStem, stem: str) -> list[int]:
    known = by_stem.get(stem, [])
    return known if isinstance(known, list) else [known]


def _narrow(numbers: list[int], preferred: Iterable[bool]) -> list[int]:
    return [number for number, keep in zip(numbers, preferred, strict=True) if keep] or numbers


class Keys:
    def __init__(self, recordings: list[Recording], index: Index) -> None:
        self.recordings = recordings
        self._index = index
        self._utterances = grouped((name, recording) for recording in recordings for name in _given_ids(recording))
        names = {recording.name for recording in recordings}
        unique = all(
            len(owners) == 1 and (name not in names or owners[0].name == name)
            for name, owners in self._utterances.items()
        )
        for recording in recordings:
            recording.unique_ids = unique

    def find(self, key: str, folder: str = "") -> list[Named]:
        """Everything that `key` may name, in a list that lies in `folder`."""
        owners = self._utterances.get(key, [])
        if len(owners) > 1 and folder:
            owners = [owner for owner in owners if owner.name.startswith(folder + "/")] or owners
        if owners:
            return [(owner, key) for owner in owners]
        if found := self._index.named(key, folder):
            return [(self.recordings[number], None) for number in found]
        name, _, utterance = key.rpartition("#")
        return [(self.recordings[number], utterance) for number in self._index.named(name, folder)]

    def match(
        self, pairs: Iterable[tuple[str, _T]], folder: str, what: str
    ) -> tuple[list[tuple[Named, _T]], list[Problem]]:
        """Each value with everything that its key names, and the problem of the keys that name nothing."""
        rows = [(key, value, self.find(key, folder)) for key, value in pairs]
        found = [(target, value) for _, value, targets in rows for target in targets]
        unmatched = [key for key, _, targets in rows if not targets]
        return found, self.unmatched(what, unmatched, {recording.name for (recording, _), _ in found})

    def unmatched(self, what: str, names: list[str], matched: Container[str]) -> list[Problem]:
        """The problem of a list's `names` that name nothing. `matched` holds the recordings that its others name."""
        left = (recording.name for recording in self.recordings if recording.name not in matched)
        remedy = spelling_hint(names, left, "They were not used. If they are wanted, add their files to the corpus.")
        return listed("unmatched rows", names, what, remedy)


def _given_ids(recording: Recording) -> set[str]:
    tracks = (*(recording.tracks or ()), *recording.stretches)
    ids = {name for track in tracks for name in track.sentence_ids or () if name is not None}
    for path, suffix in recording.sources:
        if suffix == ".conllu":
            try:
                # Sentences with no id are numbered, and every such file has a first one.
                ids.update(sentence_ids(path) or ["1"])
            except ProsodyError:
                continue  # reported when the recording is read
    return ids
