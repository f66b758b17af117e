"""Whether a label goes with some groups by more than chance, and whether the folds could keep those apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from prosodykit.reading.labels import MAX_LONE_SHARE, Labels, groups_of_classes
from prosodykit.reading.words import Words

CHANCE = 0.001
# Shares of the label's variance. Below the first, recognising the groups could gain only about a thousandth of a bit,
# and below the second about a hundredth: too little to refuse an estimate for.
_NEGLIGIBLE, TOLERABLE = 0.002, 0.02
# Two classes that take turns twice are the least design. With more classes, each needs about three groups.
_FEWEST_GROUPS, _GROUPS_A_CLASS = 4, 2.5


class Tie(NamedTuple):
    """How a label goes with some groups: the share of its variance between them, and the chance of so much."""

    share: float
    p: float

    @property
    def matters(self) -> bool:
        return self.p < CHANCE and self.share > _NEGLIGIBLE


def group_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """[codes, columns], for codes from 0 with none skipped."""
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes))))) @ values


def dense(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]


def label_residuals(words: Words, labels: Labels, strata: Sequence[np.ndarray]) -> np.ndarray:
    """[items, classes]: each item's class, less what the `strata` of its word add up to. Rare classes go together."""
    rank = np.argsort(np.argsort(-np.bincount(labels.classes), kind="stable")).clip(max=31)
    marks = np.eye(rank.max() + 1, dtype=np.float32)[rank[labels.classes]]
    kinds = [dense(each[labels.first_rows(words.offsets)]) for each in strata]
    # Removing one stratum's means disturbs another's, so each is removed as often as there are strata.
    for _ in kinds:
        for codes in kinds:
            marks = marks - group_means(marks, codes)[codes]
    return marks


def dimensions(centred: np.ndarray) -> float:
    """How many independent columns these are worth."""
    scatter = centred.T @ centred
    return float(np.trace(scatter) ** 2 / (scatter**2).sum())


def tie(values: np.ndarray, groups: np.ndarray) -> Tie:
    """The sum of squares between `groups`, against its mean and variance when the rows are shuffled."""
    groups, centred = dense(groups), values - values.mean(0)
    sizes, squares = np.bincount(groups), (centred**2).sum(1)
    rows, between, within = len(groups), len(sizes) - 1, len(groups) - len(sizes)
    if not between or not within or squares.mean() < 1e-9:
        return Tie(0.0, 1.0)
    found = sizes @ (group_means(centred, groups) ** 2).sum(1) / squares.sum() * (rows - 1)
    normal = 2 / dimensions(centred)
    # The second term is for a rare class in small groups, whose tails are heavier than a normal's.
    heavier = max(squares.var() / squares.mean() ** 2 - normal, 0) * ((1 / sizes).sum() - len(sizes) ** 2 / rows)
    variance = normal * between * within / (rows + 1) + max(heavier, 0)
    p = stats.gamma.sf(found, between**2 / variance, scale=variance / between)
    return Tie(float((found - between) / within), float(p))


def can_keep_apart(labels: Labels, groups: np.ndarray) -> bool:
    counts = groups_of_classes(labels, groups)
    is_lone = counts[labels.classes] == 1
    are_enough = len(np.unique(groups)) >= _FEWEST_GROUPS and counts.mean() >= min(_GROUPS_A_CLASS, len(counts))
    return are_enough and is_lone.mean() <= MAX_LONE_SHARE
