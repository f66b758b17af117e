"""The text arms: what a probe may know of an utterance. Vocabularies and scales come from training utterances."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from prosodykit.results.style import CONTENT_WORDS, FUNCTION_WORDS, LENGTH, TFIDF
from prosodykit.style.function_words import is_function_word
from prosodykit.style.inputs.erasure import length_basis
from prosodykit.style.inputs.utterances import Utterances

FREQUENT_WORDS = 100

_MIN_UTTERANCES = 2
_MAX_VOCABULARY = 20_000
# English function words are about half of running English, and under a fifth of its neighbours.
_MIN_ENGLISH_SHARE = 0.25


@dataclass(frozen=True)
class Texts:
    """One speaker's utterances. `counts` is [utterances, vocabulary]. `listed` marks English function words and
    punctuation in the vocabulary, and `marks` punctuation alone."""

    sizes: np.ndarray
    counts: sparse.csr_array
    listed: np.ndarray
    marks: np.ndarray
    vectors: dict[str, np.ndarray]

    @classmethod
    def of(cls, utterances: Utterances, vectors: dict[str, np.ndarray]) -> "Texts":
        counter = CountVectorizer(analyzer=list, dtype=np.float32)
        counts = sparse.csr_array(counter.fit_transform(utterances.tokens))
        vocabulary = counter.get_feature_names_out()
        marks = np.array([not any(map(str.isalnum, word)) for word in vocabulary])
        return cls(utterances.sizes, counts, marks | np.array(list(map(is_function_word, vocabulary))), marks, vectors)

    @property
    def is_english(self) -> bool:
        totals = self.counts.sum(0) * ~self.marks
        return bool(totals @ self.listed >= _MIN_ENGLISH_SHARE * totals.sum())

    def arms(self, training: np.ndarray) -> Iterator[tuple[str, Any]]:
        """Each arm's name and its [utterances, columns], dense or sparse."""
        yield LENGTH, length_basis(self.sizes, training)
        spread = np.bincount(self.counts[training].indices, minlength=self.counts.shape[1])
        rank = np.argsort(np.argsort(-spread, kind="stable"))
        known = (spread >= _MIN_UTTERANCES) & (rank < _MAX_VOCABULARY)
        function = self.listed if self.is_english else self.marks | (rank < FREQUENT_WORDS)
        for name, columns in ((TFIDF, known), (FUNCTION_WORDS, known & function), (CONTENT_WORDS, known & ~function)):
            yield name, self._tfidf(columns, training)
        for name, vectors in self.vectors.items():
            yield name, vectors.astype(np.float32)

    def _tfidf(self, columns: np.ndarray, training: np.ndarray) -> Any:
        if not columns.any():
            return np.zeros((len(self.sizes), 1), np.float32)
        counts = self.counts[:, columns]
        return TfidfTransformer(sublinear_tf=True).fit(counts[training]).transform(counts)
