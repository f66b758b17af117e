"""Whether a label goes with some groups by more than chance, and whether the folds could keep those apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from prosodykit.reading.labels import MAX_LONE_SHARE, Labels, groups_of_classes
from prosodykit.reading.words import Words, dense

_CHANCE = 0.001
# Shares of the label's variance. Below the first, recognising the groups could gain only about a thousandth of a bit,
# and below the second about a hundredth: too little to refuse an estimate for.
_NEGLIGIBLE, TOLERABLE = 0.002, 0.02
# Two classes that take turns twice are the least design. With more classes, each needs about three groups.
_FEWEST_GROUPS, _GROUPS_A_CLASS = 4, 2.5
_STRETCHES = 20


class Tie(NamedTuple):
    """How a label goes with some groups: the share of its variance between them, and the chance of so much."""

    share: float
    p: float

    @property
    def matters(self) -> bool:
        return self.p < _CHANCE and self.share > _NEGLIGIBLE


def group_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """[codes, columns], for codes from 0 with none skipped."""
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes))))) @ values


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


def _dimensions(centred: np.ndarray) -> float:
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
    normal = 2 / _dimensions(centred)
    # The second term is for a rare class in small groups, whose tails are heavier than a normal's.
    heavier = max(squares.var() / squares.mean() ** 2 - normal, 0) * ((1 / sizes).sum() - len(sizes) ** 2 / rows)
    variance = normal * between * within / (rows + 1) + max(heavier, 0)
    p = stats.gamma.sf(found, between**2 / variance, scale=variance / between)
    return Tie(float((found - between) / within), float(p))


def runs_of(values: np.ndarray) -> tuple[np.ndarray, Tie]:
    """For rows in file order: each one's run of like values, and how the values go with the runs."""
    places, centred = np.arange(len(values)), values - values.mean(0)
    sizes = 2 ** np.arange(1, max(int(np.log2(len(values))), 2))
    p = min(tie(values, places // size).p for size in sizes) * len(sizes)
    if p >= _CHANCE:
        return 0 * places, Tie(0.0, 1.0)
    from sklearn.tree import DecisionTreeRegressor

    # A pruned regression tree on the place finds the changes. The price of each is Schwarz's.
    price = centred.var(0).mean() * (2 * np.log(len(values)) / _dimensions(centred) + 1) / len(values)
    tree = DecisionTreeRegressor(min_samples_leaf=max(len(values) // 1000, 2), ccp_alpha=price, random_state=0)
    runs = tree.fit(places[:, None], centred).apply(places[:, None])
    share, neighbours = tie(values, runs).share, (centred[1:] * centred[:-1]).sum() / (centred**2).sum()
    if share < neighbours / 2:
        # The runs are too short to find one by one, so long stretches cut few of them.
        return places * _STRETCHES // len(values), Tie(float(neighbours), p)
    return runs, Tie(share, p)


def can_keep_apart(labels: Labels, groups: np.ndarray) -> bool:
    counts = groups_of_classes(labels, groups)
    is_lone = counts[labels.classes] == 1
    are_enough = len(np.unique(groups)) >= _FEWEST_GROUPS and counts.mean() >= min(_GROUPS_A_CLASS, len(counts))
    return are_enough and is_lone.mean() <= MAX_LONE_SHARE
