"""Who trains and who is tested. No group is ever on both sides, and test items decide nothing."""

from dataclasses import dataclass

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.reading.words import dense

FOLDS = 5
MIN_TRAINING_ITEMS = 20
# A text of this many words that occurs again was most likely read from a script; shorter repeats are everyday speech.
SCRIPTED_WORDS = 5

_INNER_FOLDS = 4
_MIN_TEST_GROUPS = 8
TRAIN, DEV, TEST = range(3)


@dataclass(frozen=True)
class Fold:
    """Item indices, in rising order. `inner` divides `train` into items to fit and development items."""

    train: np.ndarray
    inner: list[tuple[np.ndarray, np.ndarray]]
    test: np.ndarray


@dataclass(frozen=True)
class Design:
    """One entry an item. `scripts` numbers the long texts that occur more than once, and is -1 elsewhere.
    `strata_by_script` says that the strata go with those texts, which must then be dealt as evenly as groups are."""

    groups: np.ndarray
    strata: np.ndarray
    scripts: np.ndarray
    strata_by_script: bool = False


def assign(groups: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each item's part, of `count`. Whole groups, largest first, join the part that most lacks their strata."""
    groups, strata = dense(groups), dense(strata)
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
    design: Design,
    *,
    count: int,
    cross_fit: bool,
    inner_cross_fit: bool,
    roles: np.ndarray | None,
    seed: int,
    whole_script: bool = False,
) -> list[Fold]:
    """`count` folds, or the one that `roles` (TRAIN, DEV or TEST for each item) gives.

    Without `cross_fit`, only as many folds are tested as it takes to have enough groups for an interval. Where all
    groups read one script, a fold tests one share of it; with `whole_script`, there is a fold for every share.
    """
    rng = np.random.default_rng(seed)
    everything = np.arange(len(design.groups))
    if roles is None:
        splits = _partition(design, everything, count, rng, whole_script)
        tested = np.cumsum([len(np.unique(design.groups[test])) for _, test in splits])
        splits = splits if cross_fit else splits[: np.searchsorted(tested, _MIN_TEST_GROUPS) + 1]
    else:
        train, test = everything[roles != TEST], everything[roles == TEST]
        splits = [_apart(design, train, test)]
        if design.strata_by_script and 2 * len(splits[0][0]) < len(train):
            shares = _shares(design, test, np.arange(len(test)) % count, count, rng)
            splits = [_apart(design, train, test[shares == k]) for k in np.unique(shares)]
    folds = []
    for train, test in splits:
        _check_size(train)
        if roles is not None and (roles[train] == DEV).any():
            fit, dev = train[roles[train] == TRAIN], train[roles[train] == DEV]
            if len(splits) > 1:
                dev = dev[(shares := _shares(design, dev, np.arange(len(dev)) % count, count, rng)) == shares[0]]
            inner = [_apart(design, fit, dev)]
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
    design: Design, items: np.ndarray, count: int, rng: np.random.Generator, whole_script: bool = False
) -> list[tuple[np.ndarray, np.ndarray]]:
    groups = design.groups[items]
    # A given split may leave one group to train on; its development items then come from within it.
    groups = groups if groups.min() < groups.max() else items
    count = min(count, len(np.unique(groups)))
    parts = assign(groups, design.strata[items], count, rng)
    splits = [_apart(design, items[parts != k], items[parts == k]) for k in range(count)]
    if 2 * sum(len(train) for train, _ in splits) < (count - 1) * len(items):
        # Every group reads the same script, so little is left to train on. Each fold tests only its share of it.
        shares = _shares(design, items, parts, count, rng)
        turns = [(k, (k + step) % count) for step in range(count if whole_script else 1) for k in range(count)]
        splits = [_apart(design, items[parts != k], items[(parts == k) & (shares == j)]) for k, j in turns]
    return [(train, test) for train, test in splits if len(test)]


def _shares(design: Design, items: np.ndarray, parts: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each item's share of the script. One whose text does not recur keeps its entry of `parts`."""
    scripts = design.scripts[items]
    strata = design.strata[items] if design.strata_by_script else np.zeros_like(scripts)
    return np.where(scripts < 0, parts, assign(scripts, strata, count, rng))


def unseen(codes: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """For the test items, fold after fold: whether their fold's training items lack their entry of `codes`."""
    return np.concatenate([~np.isin(codes[fold.test], codes[fold.train]) for fold in folds])


def halved(fold: Fold, rng: np.random.Generator) -> Fold | None:
    """The fold with a random half of its training items, if that leaves enough."""
    train = np.sort(rng.permutation(fold.train)[: len(fold.train) // 2])
    inner = [(np.intersect1d(fit, train), np.intersect1d(dev, train)) for fit, dev in fold.inner]
    inner = [(fit, dev) for fit, dev in inner if len(dev) and 2 * len(fit) >= MIN_TRAINING_ITEMS]
    return Fold(train, inner, fold.test) if inner else None


def _apart(design: Design, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Training gives up the scripted texts that are tested."""
    scripts = design.scripts[train]
    return train[(scripts < 0) | ~np.isin(scripts, design.scripts[test])], test
