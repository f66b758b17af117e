"""The text arms: what a probe may know of an utterance. Vocabularies and scales come from training utterances."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from prosodykit.results.style import CONTENT_WORDS, FUNCTION_WORDS, LENGTH, TFIDF
from prosodykit.style.inputs.erasure import length_basis
from prosodykit.style.inputs.utterances import Utterances

FREQUENT_WORDS = 100

_TOKEN = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s]")
_MIN_UTTERANCES = 2
_MAX_VOCABULARY = 20_000
# English function words are about half of running English, and under a fifth of its neighbours.
_MIN_ENGLISH_SHARE = 0.25
_CLOSED_CLASSES = {
    "determiners": "a an the this that these those each every either neither some any no all both few many much more "
    "most less least several such other another enough",
    "pronouns": "i me my mine myself you your yours yourself yourselves he him his himself she her hers herself it its "
    "itself we us our ours ourselves they them their theirs themselves one none someone somebody something anyone "
    "anybody anything everyone everybody everything nobody nothing",
    "question words": "who whom whose which what whoever whatever whichever when whenever where wherever why how",
    "auxiliaries": "be am is are was were been being have has had having do does did can cannot could may might must "
    "shall should will would ought gonna wanna gotta",
    "prepositions": "about above across after against along among around as at before behind below beneath beside "
    "between beyond by despite down during except for from in inside into like near of off on onto out outside over "
    "per since than through throughout till to toward towards under until up upon via with within without",
    "conjunctions": "and or but nor so yet because although though if unless whether while whereas however therefore",
    "particles": "not never there here then now very too also just only even quite rather still again ever",
    "fillers": "yes yeah yep nope oh ah uh um er erm hmm mm mm-hmm uh-huh okay ok well",
    "clitics that an aligner split off": "s t d ll m re ve",
}
_ENGLISH_FUNCTION_WORDS = frozenset(word for words in _CLOSED_CLASSES.values() for word in words.split())


class Texts:
    """One speaker's utterances. `counts` is [utterances, vocabulary]. `listed` marks English function words and
    punctuation in the vocabulary, and `marks` punctuation alone."""

    def __init__(self, utterances: Utterances, vectors: dict[str, np.ndarray], punctuation: bool) -> None:
        self.sizes, self.vectors = utterances.sizes, vectors
        counter = CountVectorizer(analyzer=_TOKEN.findall if punctuation else str.split, dtype=np.float32)
        texts = (text.lower().replace("’", "'") for text in utterances.texts)
        self.counts = sparse.csr_array(counter.fit_transform(texts))
        vocabulary = counter.get_feature_names_out()
        self.marks = np.array([not any(map(str.isalnum, word)) for word in vocabulary])
        self.listed = self.marks | np.array(list(map(_is_function_word, vocabulary)))
        totals = self.counts.sum(0) * ~self.marks
        # Whether the list serves this text. A creole may pass for English and yet have other function words.
        self.is_english = bool(totals @ self.listed >= _MIN_ENGLISH_SHARE * totals.sum())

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


def _is_function_word(word: str) -> bool:
    """`word` is in lower case. A contraction goes with its first part: "they're", but not "dog's"."""
    return word.endswith("n't") or word.partition("'")[0] in _ENGLISH_FUNCTION_WORDS
