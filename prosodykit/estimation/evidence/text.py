"""T: the words as the text arm sees them, with no punctuation and no capitals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from prosodykit.encoders.frozen.text import WordStates, text_states
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned, look_up
from prosodykit.reading.words import Words, dense, sentences

_SUFFIX_LETTERS = 3
_MAX_COUNT = 16
_LETTER_COLUMNS = 32


@dataclass(frozen=True)
class Text:
    """The words end to end, with `offsets` of their own: a table's rows may be acoustic segments instead."""

    offsets: np.ndarray
    vocabulary: np.ndarray
    types: np.ndarray  # [words] ranks in the sorted vocabulary
    suffixes: np.ndarray
    letter_counts: np.ndarray
    syllables: np.ndarray  # 0 where unknown
    spellings: np.ndarray  # [vocabulary, columns] which letters a word has, begins and ends with
    states: list[WordStates]  # from each depth of the frozen model that is read
    matches_rows: bool

    def likenesses(self) -> list[np.ndarray]:
        """Ever looser ways for two words to be alike in what their sound could reveal."""
        size = self.letter_counts * _MAX_COUNT + self.syllables
        return [self.types, self.suffixes * _MAX_COUNT**2 + size, size, self.syllables]

    def tokens(self, training: np.ndarray, learned: Learned) -> tuple[np.ndarray, int]:
        """[words, 3] ids of each word, its ending and its size, 0 unless `training` has it twice; and their count."""
        kinds: dict[str, Collection[str]] = {
            "word": self.vocabulary,
            "ending": sorted({word[-_SUFFIX_LETTERS:] for word in self.vocabulary}),
            "size": list(map(str, range(_MAX_COUNT**2))),
        }
        names = np.array([f"{kind} {name}" for kind, names in kinds.items() for name in names], dtype=object)
        parts = np.stack([self.types, self.suffixes, self.letter_counts * _MAX_COUNT + self.syllables], axis=1)
        parts += np.cumsum([0, *map(len, kinds.values())])[:-1]
        known = learned("tokens", lambda: names[np.bincount(parts[training].ravel(), minlength=len(names)) > 1])
        return look_up(names, known)[parts] + 1, len(known) + 1


def read_text(words: Words, model: str, depths: Sequence[float], progress: Progress) -> Text:
    """`model` is a checkpoint, or `scratch` for word identities alone. Every utterance must have words."""
    utterances = sentences(words)
    vocabulary = sorted({word for utterance in utterances for word in utterance})
    rank = {word: i for i, word in enumerate(vocabulary)}
    types = np.fromiter((rank[word] for utterance in utterances for word in utterance), dtype=np.int64)
    matches_rows = None not in words.spoken
    syllables = np.nan_to_num(words.numbers("syllables")) if matches_rows else np.zeros(len(types))
    states = [] if model == "scratch" else text_states(utterances, model, depths, progress=progress).split(len(depths))
    return Text(
        offsets=np.cumsum([0, *map(len, utterances)]),
        vocabulary=np.array(vocabulary, dtype=object),
        types=types,
        suffixes=dense(np.array([word[-_SUFFIX_LETTERS:] for word in vocabulary]))[types],
        letter_counts=np.array([min(len(word), _MAX_COUNT - 1) for word in vocabulary])[types],
        syllables=syllables.clip(0, _MAX_COUNT - 1).astype(np.int64),
        spellings=np.array([_spelling(word) for word in vocabulary]),
        states=states,
        matches_rows=matches_rows,
    )


def _spelling(word: str) -> np.ndarray:
    """Letters share columns by their code point, which keeps one alphabet's apart and needs no vocabulary."""
    codes = [ord(letter) % _LETTER_COLUMNS for letter in word]
    marks = np.zeros((3, _LETTER_COLUMNS), dtype=bool)
    marks[0, codes] = marks[1, codes[0]] = marks[2, codes[-1]] = True
    return marks.ravel()
