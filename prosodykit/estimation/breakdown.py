"""An estimate's test items divided by a column: a genre, a speaker, or whether the utterance is disfluent."""

from itertools import pairwise

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.ledger import Ledger
from prosodykit.estimation.result import Part
from prosodykit.estimation.statistics import Losses
from prosodykit.estimation.text import sentences
from prosodykit.estimation.words import Words, number

DISFLUENT = "disfluent"
MAX_PARTS = 50

_MIN_ITEMS = 10
_FILLED_PAUSES = frozenset({"uh", "uhh", "um", "umm", "uhm", "er", "erm", "ehm", "eh", "ehn", "äh", "ähm", "euh"})


def is_disfluent(words: list[str]) -> bool:
    """Whether there is a filled pause, or a word or a pair of words said twice in a row."""
    return (
        not _FILLED_PAUSES.isdisjoint(words)
        or any(a == b for a, b in pairwise(words))
        or any(words[i : i + 2] == words[i + 2 : i + 4] for i in range(len(words) - 3))
    )


def part_codes(words: Words, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's part or -1, and the parts' names."""
    if column not in words.table.column_names:
        return np.repeat([int(is_disfluent(s)) for s in sentences(words)], words.lengths), ["fluent", DISFLUENT]
    codes, values = number(words.column(column))
    if len(values) > MAX_PARTS:
        raise ProsodyError(f"'{column}' has {len(values):,} values, and --by takes up to {MAX_PARTS}. Merge some.")
    return codes, [str(value) for value in values]


def break_down(
    losses: Losses,
    codes: np.ndarray,
    names: list[str],
    lengths: np.ndarray | None,
    unit: str,
    seed: int,
    ledger: Ledger,
) -> dict[str, Part]:
    """A `Part` for each name. With `lengths`, items are drawn so that all parts have the same numbers of words."""

    def enough(items: np.ndarray) -> bool:
        return len(items) >= _MIN_ITEMS and len(np.unique(losses.groups[items])) > 1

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
    parts = {name: Part.of(losses.take(items), unit) for name, items in members.items() if enough(items)}
    if skipped := [name for name in names if name not in parts]:
        ledger.notes.append(
            f"The breakdown leaves out {', '.join(skipped)}: an interval needs {_MIN_ITEMS} test items from two groups."
        )
    return parts
