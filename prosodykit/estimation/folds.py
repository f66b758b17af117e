"""Who trains and who is tested. No group is ever on both sides, and test items decide nothing."""

from dataclasses import dataclass

import numpy as np

from prosodykit.errors import ProsodyError

FOLDS = 5
MIN_TRAINING_ITEMS = 20
# A text of this many words that occurs again was most likely read from a script; shorter repeats are everyday speech.
SCRIPTED_WORDS = 5

_INNER_FOLDS = 4
_MIN_TEST_GROUPS = 8
TRAIN, DEV, TEST = range(3)


@dataclass(frozen=True)
class Fold:
    """Item indices. `inner` divides `train` into pairs of items to fit and development items to choose on."""

    train: np.ndarray
    inner: list[tuple[np.ndarray, np.ndarray]]
    test: np.ndarray


@dataclass(frozen=True)
class Design:
    """One entry an item. `scripts` numbers the long texts that occur more than once, and is -1 elsewhere."""

    groups: np.ndarray
    strata: np.ndarray
    scripts: np.ndarray


def assign(groups: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each item's part, of `count`. Whole groups, largest first, join the part that most lacks their strata."""
    groups, strata = (np.unique(values, return_inverse=True)[1] for values in (groups, strata))
    tallies = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(tallies, (groups, strata), 1)
    needs = tallies / tallies.sum(0)
    held = np.zeros((count, tallies.shape[1]))
    parts = np.empty(len(tallies), dtype=np.int64)
    for turn, group in enumerate(np.argsort(-tallies.sum(1) * rng.uniform(0.8, 1.2, len(tallies)))):
        parts[group] = turn if turn < count else np.argmin(held @ needs[group] + 1e-9 * held.sum(1))
        held[parts[group]] += tallies[group]
    return rng.permutation(count)[parts[groups]]


def make_folds(
    design: Design, *, count: int, cross_fit: bool, inner_cross_fit: bool, roles: np.ndarray | None, seed: int
) -> list[Fold]:
    """`count` folds, or the one that `roles` (TRAIN, DEV or TEST for each item) gives.

    Without `cross_fit`, only as many folds are tested as it takes to have enough groups for an interval.
    """
    rng = np.random.default_rng(seed)
    everything = np.arange(len(design.groups))
    if roles is None:
        splits = _partition(design, everything, count, rng)
        tested = np.cumsum([len(np.unique(design.groups[test])) for _, test in splits])
        splits = splits if cross_fit else splits[: np.searchsorted(tested, _MIN_TEST_GROUPS) + 1]
    else:
        splits = [_apart(design, everything[roles != TEST], everything[roles == TEST])]
    folds = []
    for train, test in splits:
        _check_size(train)
        if roles is not None and (roles[train] == DEV).any():
            inner = [_apart(design, train[roles[train] == TRAIN], train[roles[train] == DEV])]
        elif inner_cross_fit:
            inner = _partition(design, train, _INNER_FOLDS, rng)
        else:
            # A development set of about a tenth: the part nearest that size, as groups may be very unequal.
            tenths = _partition(design, train, 10, rng)
            inner = [min(tenths, key=lambda pair: abs(np.log(10 * len(pair[1]) / len(train))))]
        for fit, _ in inner:
            _check_size(fit)
        folds.append(Fold(train, inner, test))
    return folds


def _check_size(training: np.ndarray) -> None:
    if len(training) < MIN_TRAINING_ITEMS:
        raise ProsodyError(
            f"There is too little data: a fold leaves {len(training)} items to train on, and "
            f"{MIN_TRAINING_ITEMS} is the least. Add data, or choose a --group with more and smaller groups."
        )


def _partition(
    design: Design, items: np.ndarray, count: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    groups, scripts = design.groups[items], design.scripts[items]
    # A given split may leave one group to train on; its development items then come from within it.
    groups = groups if groups.min() < groups.max() else items
    count = min(count, len(np.unique(groups)))
    parts = assign(groups, design.strata[items], count, rng)
    splits = [_apart(design, items[parts != k], items[parts == k]) for k in range(count)]
    if 2 * sum(len(train) for train, _ in splits) < (count - 1) * len(items):
        # Every group reads the same script, so little is left to train on. Each fold tests only its share of it.
        shares = np.where(scripts < 0, parts, assign(scripts, np.zeros_like(scripts), count, rng))
        splits = [_apart(design, items[parts != k], items[(parts == k) & (shares == k)]) for k in range(count)]
    return [(train, test) for train, test in splits if len(test)]


def _apart(design: Design, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Training gives up the scripted texts that are tested."""
    scripts = design.scripts[train]
    return train[(scripts < 0) | ~np.isin(scripts, design.scripts[test])], test
