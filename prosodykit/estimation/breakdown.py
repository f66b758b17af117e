"""An estimate's test items divided by a column: a genre, a speaker, or whether the utterance is disfluent."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.evidence.covariates import Covariate
from prosodykit.reading.labels import by_utterance, class_column
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.words import Words, in_english, sentences
from prosodykit.results.estimate import Part
from prosodykit.results.statistics import Losses

DISFLUENT = "disfluent"
MAX_PARTS = 50

_MIN_ITEMS = 10
_FILLED_PAUSES = frozenset({"uh", "uhh", "umm", "uhm", "erm", "ehm", "ehn", "äh", "ähm", "euh"})
_ENGLISH_FILLED_PAUSES = _FILLED_PAUSES | {"um", "er", "eh"}  # These are words in other languages.
_FLUENT_TWICE = frozenset({"had", "that", "very"})


def disfluent(utterances: list[list[str]]) -> list[bool]:
    """Whether each has a filled pause, or a word or a pair of words said twice in a row."""
    fillers = _ENGLISH_FILLED_PAUSES if in_english(utterances) else _FILLED_PAUSES
    return [
        not fillers.isdisjoint(words)
        or any(a == b and a not in _FLUENT_TWICE for a, b in pairwise(words))
        or any(words[i : i + 2] == words[i + 2 : i + 4] for i in range(len(words) - 3))
        for words in utterances
    ]


def read_parts(words: Words, column: str, items_are_words: bool) -> Covariate:
    if column not in words.table.column_names:
        codes, names = np.repeat(disfluent(sentences(words)), words.lengths).astype(int), ["fluent", DISFLUENT]
    else:
        codes, names = class_column(words.column(column))
    codes, varies = by_utterance(codes, words)
    if varies and not items_are_words:
        raise ProsodyError(
            f"'{column}' varies within utterances, and the target belongs to the whole utterance, so --by cannot "
            "say which part it is in. Choose a column with one value for each utterance."
        )
    if len(names) > MAX_PARTS:
        raise ProsodyError(f"'{column}' has {len(names):,} values, and --by takes up to {MAX_PARTS}. Merge some.")
    return Covariate(f"part of {column}", codes, np.array(names, dtype=object))


def break_down(
    losses_of: Callable[[np.ndarray], Losses],
    utterances: np.ndarray,
    codes: np.ndarray,
    names: list[str],
    lengths: np.ndarray | None,
    unit: str,
    seed: int,
    ledger: Ledger,
) -> dict[str, Part]:
    """A `Part` for each name, from `losses_of` its test items. With `lengths`, items are drawn so that all parts have
    the same numbers of words."""

    def enough(items: np.ndarray) -> bool:
        return len(items) >= _MIN_ITEMS and len(np.unique(utterances[items])) > 1

    def part(name: str, items: np.ndarray) -> Part:
        within = losses_of(items)
        if len(np.unique(within.groups)) == 1:
            single.append(name)
            within = replace(within, groups=utterances[items])
        return Part.of(within, unit)

    single: list[str] = []
    if blank := int((codes < 0).sum()):
        ledger.notes.append(f"The breakdown leaves out {blank:,} test items with no value.")
    members = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    members = {name: items for name, items in members.items() if enough(items)}
    if lengths is not None and members:
        rng = np.random.default_rng(seed)
        quota = np.min([np.bincount(lengths[items], minlength=lengths.max() + 1) for items in members.values()], axis=0)
        for name, items in members.items():
            items = rng.permutation(items)
            items = items[np.argsort(lengths[items], kind="stable")]
            rank = np.arange(len(items)) - np.searchsorted(lengths[items], lengths[items])
            members[name] = items[rank < quota[lengths[items]]]
    parts = {name: part(name, items) for name, items in members.items() if enough(items)}
    if single:
        ledger.notes.append(f"Each of {', '.join(single)} is one group, so its interval is over its utterances.")
    if skipped := [name for name in names if name not in parts]:
        ledger.notes.append(
            f"The breakdown leaves out {', '.join(skipped)}: an interval needs {_MIN_ITEMS} test items."
        )
    return parts
