"""The shallow models that an arm blends. A fit fills a store, and predicts the development items from outside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.learners.logistic import Logistic, fit_along_path
from prosodykit.estimation.learners.predictors import Block
from prosodykit.estimation.learners.stepwise import design_matrix, fit_stepwise
from prosodykit.reading.learned import Learned

# These models have little to gain from more items; on a large corpus it is the network that reads them all.
_MAX_ITEMS = 20_000
_MAX_STEPWISE_VALUES = 2_000_000
_PENALTIES = list(4.0 ** -np.arange(-1, 7))
_CHUNK_ITEMS = 8192


@dataclass(frozen=True)
class Opinion:
    """A model's shift of the logits from the prior, [classes, items], on development items and on test items.
    It is the sum of the named models' shifts, by their `weights`."""

    dev: np.ndarray
    test: np.ndarray
    weights: dict[str, float]


@dataclass(frozen=True)
class Trial:
    """A fold as the shallow models see it. `inner` indexes `pool`, a bounded sample of the training items."""

    pool: np.ndarray
    inner: list[tuple[np.ndarray, np.ndarray]]
    test: np.ndarray
    classes: np.ndarray  # of the pool
    count: int

    @classmethod
    def of(cls, fold: Fold, classes: np.ndarray, count: int) -> "Trial":
        pool = np.random.default_rng(0).permutation(fold.train)[:_MAX_ITEMS]
        # A small development set may fall outside the sample, so some of each is always in.
        some = [part[:: -(-len(part) // 200)] for pair in fold.inner for part in pair]
        pool = np.unique(np.concatenate([pool, *some]))
        inner = [(np.flatnonzero(np.isin(pool, fit)), np.flatnonzero(np.isin(pool, dev))) for fit, dev in fold.inner]
        return cls(pool, inner, fold.test, classes[pool], count)

    @property
    def dev(self) -> np.ndarray:
        """The development items, in the order of every `Opinion.dev`."""
        return self.pool[np.concatenate([dev for _, dev in self.inner])]


Fit = Callable[[Trial, Sequence[Block], Learned], np.ndarray]


def shifts(fit: Fit, model: Learned, blocks: Sequence[Block], items: np.ndarray) -> np.ndarray:
    """[classes, items]: the opinion of a model that `fit`, which is `ridge` or `stepwise`, made."""
    parts = []
    for part in np.array_split(items, -(-len(items) // _CHUNK_ITEMS)):
        columns = _joined([block(part) for block in blocks], model)
        columns = design_matrix(model["terms"], columns) if fit is stepwise else columns
        parts.append(Logistic(np.empty(0), model["weights"]).evidence(columns))
    return np.hstack(parts)


def _joined(parts: list[np.ndarray], model: Learned) -> np.ndarray:
    columns = np.hstack(parts).compress(model["varies"], axis=1)
    columns -= model["centre"]
    columns *= model["scale"]
    return columns


def _pooled(blocks: Sequence[Block], pool: np.ndarray, model: Learned) -> list[np.ndarray]:
    """The pool's blocks. The model learns to centre them, drop constants, and give each a total variance of 1."""
    parts = [block(pool) for block in blocks]
    variances = [part.var(0) for part in parts]
    varies = np.concatenate(variances) > 1e-8
    varies[0] = True
    # A block of a column or two has less to say than a wide one, and gets less room.
    weights = [np.full(len(v), (v.sum() + 1e-6) ** -0.5 * min(len(v) / 16, 1) ** 0.5) for v in variances]
    model["varies"], model["scale"] = varies, np.concatenate(weights, dtype=np.float32)[varies]
    model["centre"] = np.concatenate([part.mean(0) for part in parts])[varies]
    return parts


def ridge(trial: Trial, blocks: Sequence[Block], model: Learned) -> np.ndarray:
    """Logistic regression on all columns."""
    columns = _joined(_pooled(blocks, trial.pool, model), model)
    fitted, on_dev = fit_along_path(columns, trial.classes, trial.count, _PENALTIES, trial.inner, least_gain_nats=0.5)
    model["weights"] = fitted.weights
    return on_dev


def stepwise(trial: Trial, blocks: Sequence[Block], model: Learned) -> np.ndarray:
    parts = _pooled(blocks, trial.pool, model)
    model["scale"] = model["scale"] / (_joined(parts, model).std(0) + np.float32(1e-6))
    columns = _joined(parts, model)
    del parts

    def fitted(items: np.ndarray) -> tuple[np.ndarray, Logistic]:
        items = items[:: -(-len(items) * columns.shape[1] // (2 * _MAX_STEPWISE_VALUES))]
        return fit_stepwise(columns[items], trial.classes[items], trial.count)

    model["terms"], final = fitted(np.arange(len(columns)))
    model["weights"] = final.weights
    inner = [(*fitted(fit), dev) for fit, dev in trial.inner]
    return np.hstack([each.evidence(design_matrix(terms, columns[dev])) for terms, each, dev in inner])
