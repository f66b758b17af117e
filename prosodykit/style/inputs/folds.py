"""One speaker's sources, and the folds that keep them apart."""

from typing import NamedTuple

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.folds import FOLDS, Design, Fold, make_folds
from prosodykit.estimation.design.groups import choose_groups
from prosodykit.reading.words import dense, number
from prosodykit.results.statistics import Losses
from prosodykit.style.inputs.utterances import Utterances

MIN_UTTERANCES = 60
MIN_TEXTS = 30
UTTERANCES_PER_CLUSTER = 15

# From this size one split of 80 to 20 tests enough, and below the second one development set is too small.
_ONE_SPLIT, _ONE_DEV_SET = 20_000, 2_500
# Clips, for the most part: a few recordings of two sentences do not make the rest sittings.
_CLIP_UTTERANCES = 1.5


class Split(NamedTuple):
    """`names` gives each utterance's source. `refits` are other training sets, for the clusters' stability where only
    one fold is tested. There are as many `clusters` as were asked for, or as the smallest training set can fill."""

    group: str
    names: list[str]
    design: Design
    folds: list[Fold]
    refits: list[np.ndarray]
    clusters: int


def tested_items(design: Design, folds: list[Fold]) -> Losses:
    """The sources and scripts of the test items, fold after fold."""
    return Losses({}, design.groups, design.scripts).take(np.concatenate([fold.test for fold in folds]))


def folds_of(design: Design, seed: int) -> list[Fold]:
    size = len(design.groups)
    return make_folds(
        design, count=FOLDS, cross_fit=size < _ONE_SPLIT, inner_cross_fit=size < _ONE_DEV_SET, roles=None, seed=seed
    )


def split_speaker(utterances: Utterances, column: str | None, clusters: int, seed: int) -> Split:
    """Raises a `ProsodyError`, which reads after "speakers with", if this speaker cannot be tested."""
    if len(set(utterances.texts)) < MIN_TEXTS:
        raise ProsodyError(f"fewer than {MIN_TEXTS} distinct texts")
    group, codes, names = _sources(utterances, column)
    if len(np.unique(codes)) < 3:
        raise ProsodyError(f"fewer than 3 values of '{group}', one each to train, tune and test on")
    design = Design(codes, np.zeros_like(codes), utterances.scripts)
    try:
        folds = folds_of(design, seed)
    except ProsodyError as error:
        raise ProsodyError("too little to train on once tested sources and texts are set aside") from error
    if not folds or len(np.unique(tested_items(design, folds).groups)) < 2:
        raise ProsodyError("too few distinct texts to test")
    refits = [folds_of(design, seed + turn)[0].train for turn in (1, 2)] if len(folds) == 1 else []
    can_fill = max(min(len(fold.train) for fold in folds) // UTTERANCES_PER_CLUSTER, 4)
    return Split(group, names, design, folds, refits, min(clusters, can_fill))


def are_clips(codes: np.ndarray) -> bool:
    return len(codes) < _CLIP_UTTERANCES * len(np.unique(codes))


def _sources(utterances: Utterances, column: str | None) -> tuple[str, np.ndarray, list[str]]:
    """`column`; or else recordings, or their folders if they are clips in several; with too few, stretches."""
    if column is not None:
        codes, values = number(utterances.rows[column])
        return column, codes, [str(values[code]) for code in codes]
    grouping = choose_groups(utterances.as_words(), None)
    if grouping.column != "recording":
        return grouping.column, grouping.codes, list(map(str, grouping.codes))
    names = [str(name) for name in utterances.rows["recording"].to_pylist()]
    folders = [name.rpartition("/")[0] for name in names]
    if are_clips(grouping.codes) and len(set(folders)) >= FOLDS:
        return "folder", dense(np.array(folders)), folders
    return grouping.column, grouping.codes, names
