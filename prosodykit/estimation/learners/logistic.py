"""Multinomial logistic regression, thousands of times an estimate: warm starts, and classes that a fold may lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse


def log_prior(classes: np.ndarray, count: int) -> np.ndarray:
    """Log class frequencies, with half an item added to each."""
    return np.log((np.bincount(classes, minlength=count) + 0.5) / (len(classes) + count / 2))


def loss_and_residuals(logits: np.ndarray, classes: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed cross-entropy, and its gradient in the logits. Both are [classes, items], which reduces fastest."""
    items = np.arange(len(classes))
    shifted = logits - logits.max(0)
    residuals = np.exp(shifted)
    totals = residuals.sum(0)
    loss = np.log(totals).sum(dtype=np.float64) - shifted[classes, items].sum(dtype=np.float64)
    residuals /= totals
    residuals[classes, items] -= 1
    return float(loss), residuals


@dataclass(frozen=True)
class Logistic:
    """`weights` is [classes, columns + 1], with the intercepts last, on top of `prior`."""

    prior: np.ndarray
    weights: np.ndarray

    def evidence(self, columns: np.ndarray) -> np.ndarray:
        """[classes, items]: how far the columns move the logits from the prior."""
        return self.weights[:, :-1] @ columns.T + self.weights[:, -1:]

    def logits(self, columns: np.ndarray) -> np.ndarray:
        return self.evidence(columns) + self.prior[:, None]


def fit_logistic(
    columns: Any, classes: np.ndarray, count: int, penalty: float, start: Logistic | None = None
) -> Logistic:
    """Minimise the summed cross-entropy plus `penalty` / 2 times the squared weights.

    `columns` may be sparse. `start` is an earlier fit, on the same columns or the first of them.
    """
    prior = log_prior(classes, count).astype(np.float32)
    # Steps are taken in units of each column's curvature, which roughly halves their number.
    own = columns.power(2).sum(0) if sparse.issparse(columns) else np.einsum("ij,ij->j", columns, columns)
    squares = np.r_[np.ravel(own), len(classes)]
    penalties = np.r_[np.full(columns.shape[1], penalty), 0.01]
    scale = ((0.1 * squares + penalties) ** -0.5).astype(np.float32)
    initial = np.zeros((count, len(scale)))
    if start is not None:
        initial[:, : start.weights.shape[1] - 1], initial[:, -1] = start.weights[:, :-1], start.weights[:, -1]

    def model(flat: np.ndarray) -> Logistic:
        return Logistic(prior, flat.reshape(initial.shape).astype(np.float32) * scale)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        current = model(flat)
        loss, residuals = loss_and_residuals(current.logits(columns), classes)
        pull = penalties * current.weights
        gradient = np.column_stack([residuals @ columns, residuals.sum(1)]) + pull
        return loss + (pull * current.weights).sum() / 2, (gradient * scale).ravel()

    options = {"maxiter": 80, "maxcor": 5, "ftol": 2e-5, "gtol": 1e-2}
    return model(
        optimize.minimize(objective, (initial / scale).ravel(), jac=True, method="L-BFGS-B", options=options).x
    )


def fit_along_path(
    columns: Any,
    classes: np.ndarray,
    count: int,
    penalties: Sequence[float],
    inner: Sequence[tuple[np.ndarray, np.ndarray]],
    training: np.ndarray | slice = slice(None),
    least_gain_nats: float = 0.0,
) -> tuple[Logistic, np.ndarray]:
    """Ease the penalty for as long as the loss on the `inner` splits' development items falls, then fit `training`.

    Returns that model, and the `evidence` on the development items of the models that had not seen them.
    """
    models: Sequence[Logistic | None] = [None] * len(inner)
    best_loss, best_penalty, best_dev = np.inf, 0.0, np.empty(0)
    for penalty in penalties:
        fitted = [
            fit_logistic(columns[fit], classes[fit], count, penalty, start)
            for (fit, _), start in zip(inner, models, strict=True)
        ]
        devs = [(each, dev, each.evidence(columns[dev])) for each, (_, dev) in zip(fitted, inner, strict=True)]
        loss = sum(loss_and_residuals(shift + each.prior[:, None], classes[dev])[0] for each, dev, shift in devs)
        if loss > best_loss - least_gain_nats:
            break
        models, best_loss, best_penalty, best_dev = fitted, loss, penalty, np.hstack([shift for *_, shift in devs])
    return fit_logistic(columns[training], classes[training], count, best_penalty, models[0]), best_dev
