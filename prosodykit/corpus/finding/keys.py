"""What a key in a list of labels or trees names: a recording, or one utterance of it."""

from collections import Counter
from collections.abc import Container, Iterable
from typing import TypeVar

from prosodykit.corpus.finding.index import Index
from prosodykit.corpus.formats.timed.conllu import sentence_ids
from prosodykit.corpus.problems import Problem, listed, spelling_hint
from prosodykit.corpus.recording import Recording
from prosodykit.errors import ProsodyError

Target = tuple[Recording, str | None]
_T = TypeVar("_T")


class Keys:
    def __init__(self, recordings: list[Recording], index: Index) -> None:
        self.recordings = recordings
        self._index = index
        self._utterances: dict[str, list[Recording]] = {}
        for recording in recordings:
            for name in _given_ids(recording):
                self._utterances.setdefault(name, []).append(recording)
        names = Counter(recording.name for recording in recordings)
        unique = all(
            len(owners) == 1 and (name not in names or owners[0].name == name)
            for name, owners in self._utterances.items()
        )
        for recording in recordings:
            recording.unique_ids = unique

    def find(self, key: str, folder: str = "") -> list[Target]:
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
    ) -> tuple[list[tuple[Target, _T]], list[Problem]]:
        """Each value with everything that its key names, and the problem of the keys that name nothing."""
        found: list[tuple[Target, _T]] = []
        unmatched = []
        for key, value in pairs:
            targets = self.find(key, folder)
            found += [(target, value) for target in targets]
            if not targets:
                unmatched.append(key)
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
