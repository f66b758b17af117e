"""What a key in a list of labels or trees names: a recording, or one utterance of it."""

from collections import Counter

from prosodykit.corpus.formats.conllu import sentence_ids
from prosodykit.corpus.pairing import Index
from prosodykit.corpus.recording import Recording
from prosodykit.errors import ProsodyError

Target = tuple[Recording, str | None]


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


def _given_ids(recording: Recording) -> set[str]:
    ids = {name for track in recording.tracks or () for name in track.sentence_ids or () if name is not None}
    for path, suffix in recording.sources:
        if suffix == ".conllu":
            try:
                # Sentences with no id are numbered, and every such file has a first one.
                ids.update(sentence_ids(path) or ["1"])
            except ProsodyError:
                continue  # reported when the recording is read
    return ids
