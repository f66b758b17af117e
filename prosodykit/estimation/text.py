"""T: the words as the text arm sees them, with no punctuation and no capitals."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from prosodykit.encoders.text import WordStates, text_states
from prosodykit.estimation.words import Words
from prosodykit.progress import Progress

_SUFFIX_LETTERS = 3


@dataclass(frozen=True)
class Text:
    """The words end to end, with `offsets` of their own: a table's rows may be acoustic segments instead."""

    offsets: np.ndarray
    types: np.ndarray  # [words] ranks in the sorted vocabulary
    suffixes: np.ndarray
    letter_counts: np.ndarray
    states: WordStates | None
    has_words: np.ndarray  # [utterances] whether its rows are these words

    @property
    def matches_rows(self) -> bool:
        return bool(self.has_words.all())

    def on_rows(self, values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Per-word `values` moved to the table's rows. Segments get a value of their own."""
        moved = np.full(offsets[-1], values.max() + 1)
        moved[np.repeat(self.has_words, np.diff(offsets))] = values[np.repeat(self.has_words, np.diff(self.offsets))]
        return moved

    def tokens(self, training: np.ndarray, min_count: int = 2) -> tuple[np.ndarray, int]:
        """[words, 2] ids of each word and its ending among those of the `training` words, or 0; and the id count."""
        parts = np.stack([self.types, self.suffixes + self.types.max() + 1], axis=1)
        kept = np.bincount(parts[training].ravel(), minlength=parts.max() + 1) >= min_count
        return (np.cumsum(kept) * kept)[parts], int(kept.sum()) + 1


@cache
def bare(word: str) -> str:
    """The word in lower case, with no mark but an apostrophe or hyphen inside it. A spoken symbol (%) stays."""
    word = unicodedata.normalize("NFC", word).lower().replace("’", "'")
    kept = "".join(c for c in word if c in "'-" or unicodedata.category(c)[0] in "LMN").strip("'-")
    return kept or re.sub(r"[^%&$€£+=@]", "", word)


def sentences(words: Words) -> list[list[str]]:
    """Each utterance's bare words: its rows', or its transcript's where the rows are segments."""
    texts = words.first("text").to_pylist() if None in words.spoken else [None] * len(words)
    return [
        [bare(word) or "_" for word in spoken] if spoken else list(filter(None, map(bare, (text or "").split())))
        for spoken, text in zip(words.spoken, texts, strict=True)
    ]


def read_text(words: Words, model: str, progress: Progress) -> Text:
    """`model` is a checkpoint, or `scratch` for word identities alone. Every utterance must have words."""
    utterances = sentences(words)
    vocabulary = sorted({word for utterance in utterances for word in utterance})
    rank = {word: i for i, word in enumerate(vocabulary)}
    types = np.fromiter((rank[word] for utterance in utterances for word in utterance), dtype=np.int64)
    return Text(
        offsets=np.cumsum([0, *map(len, utterances)]),
        types=types,
        suffixes=np.unique([word[-_SUFFIX_LETTERS:] for word in vocabulary], return_inverse=True)[1][types],
        letter_counts=np.array([len(word) for word in vocabulary])[types],
        states=None if model == "scratch" else text_states(utterances, model, progress=progress),
        has_words=np.array([spoken is not None for spoken in words.spoken]),
    )
