"""Logistic regression on a few terms chosen one at a time: columns, their steps and bends, and products of two.

Where one cue among many columns carries the information, this pays for that cue alone, and a penalised fit pays
for them all. Products find a cue that shows only in combination, such as prosody that reverses what a word means.
"""

import numpy as np
from scipy import stats

from prosodykit.estimation.learners.logistic import Logistic, fit_logistic, loss_and_residuals

_MAX_TERMS = 24
_KNOT_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_PAIRING_PRODUCTS = 300_000_000
_PENALTY = 0.3
_FALSE_TERMS = 0.2  # The expected number of useless terms that pass the score test in one search.

# A term's fields. A term is the product of two columns less their knots, or without a second, a shape of the first.
_FIRST, _SECOND, _KNOT, _SECOND_KNOT, _STEPPED, _CENTRE, _SPREAD = range(7)
_NONE = -1


def design_matrix(terms: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[terms, fields], [items, columns] -> [items, terms]"""
    first, second = (columns[:, terms[:, field].astype(int)] for field in (_FIRST, _SECOND))
    products = (first - terms[:, _KNOT]) * (second - terms[:, _SECOND_KNOT])
    values = np.where(terms[:, _SECOND] == _NONE, _shapes(first, terms[:, _KNOT], terms[:, _STEPPED] > 0), products)
    return (values - terms[:, _CENTRE]) / terms[:, _SPREAD]


def _shapes(values: np.ndarray, knots: np.ndarray, stepped: np.ndarray) -> np.ndarray:
    """Above its knot, each column steps to 1 or else rises in a line."""
    above = np.maximum(values - knots, 0)
    return np.where(stepped, above > 0, above)


def fit_stepwise(columns: np.ndarray, classes: np.ndarray, count: int) -> tuple[np.ndarray, Logistic]:
    """The terms, and a model of their `design_matrix`."""
    search = _Search(columns)
    terms, design = np.empty((0, _SPREAD + 1), np.float32), columns[:, :0]
    model = fit_logistic(design, classes, count, _PENALTY)
    while len(terms) < _MAX_TERMS:
        residuals = loss_and_residuals(model.logits(design), classes)[1]
        found = search.single(residuals) or search.product(residuals)
        if found is None:
            break
        term = np.array([[*found, 0, 1]], np.float32)
        values = design_matrix(term, columns)
        term[0, _CENTRE:] = values.mean(), values.std() + 1e-6
        terms, design = np.vstack([terms, term]), np.hstack([design, design_matrix(term, columns)])
        search.project_out(design[:, -1])
        model = fit_logistic(design, classes, count, _PENALTY, model)
    return terms, model


class _Search:
    """Score tests of the terms that could be added."""

    def __init__(self, columns: np.ndarray) -> None:
        self.columns = columns
        low, high = columns.min(0), columns.max(0)
        graded = np.flatnonzero(((columns > low) & (columns < high)).any(0))
        knots = np.quantile(columns[:, graded], _KNOT_QUANTILES, axis=0, method="lower").ravel()
        shaped = np.tile(graded, len(_KNOT_QUANTILES))
        # A line is a bend whose knot lies far below all values.
        self.sources = np.r_[np.arange(len(low)), shaped, shaped]
        self.knots = np.r_[low - 10 * (high - low), knots, knots]
        self.stepped = np.arange(len(self.knots)) >= len(low) + len(knots)
        self.singles = _shapes(columns[:, self.sources], self.knots, self.stepped)
        self.singles -= self.singles.mean(0)
        self.sizes = np.einsum("ij,ij->j", self.singles, self.singles)
        self.basis = columns[:, :0]
        self.graded = graded
        self.bonus = np.where(np.arange(len(self.knots)) < len(low), 2.0, 0.0)
        self.spanned = np.zeros_like(self.sizes)

    def project_out(self, term: np.ndarray) -> None:
        """A candidate is tested on its part that the chosen terms do not span."""
        fresh = term - self.basis @ (term @ self.basis)
        fresh /= np.linalg.norm(fresh) + 1e-6
        self.basis = np.column_stack([self.basis, fresh])
        self.spanned += (fresh @ self.singles) ** 2

    def single(self, residuals: np.ndarray) -> tuple[float, ...] | None:
        residuals = residuals - (residuals @ self.basis) @ self.basis.T
        left = self.sizes - self.spanned
        spread = (residuals**2).mean(1, keepdims=True) + 1e-4
        scores = ((residuals @ self.singles) ** 2 / spread).sum(0) / np.where(left > 1e-3 * self.sizes, left, np.inf)
        scores *= 1 - 1 / len(residuals)
        best = int(np.argmax(scores + self.bonus))  # A plain line wins a near tie.
        if scores[best] < stats.chi2.isf(_FALSE_TERMS / len(scores), len(residuals) - 1):
            return None
        return self.sources[best], _NONE, self.knots[best], 0, self.stepped[best]

    def product(self, residuals: np.ndarray) -> tuple[float, ...] | None:
        """Any column times a graded one (of very many, the first), for the class with the most left to explain."""
        if not len(self.graded):
            return None
        residual = residuals[np.argmax((residuals**2).sum(1))]
        partners = self.graded[: max(_PAIRING_PRODUCTS // self.columns.size, 40)]
        centred = self.singles[:, : self.columns.shape[1]]
        weighted = centred[:, partners] * residual[:, None]
        scores = (centred.T @ weighted) ** 2 / ((centred**2).T @ weighted**2 + 1e-3)
        if scores.max() < stats.chi2.isf(_FALSE_TERMS / scores.size, 1):
            return None
        first, second = np.unravel_index(np.argmax(scores), scores.shape)
        pair = [first, partners[second]]
        return (int(first), int(partners[second]), *self.columns[:, pair].mean(0), False)
