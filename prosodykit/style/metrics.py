"""Measures of guesses and of partitions.

Accuracy and F1 are one number a test item, so that the estimator's clustered intervals apply to both.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from prosodykit.results.statistics import Losses, Quantity, student

_TINY = 1e-6


def top_hits(scores: np.ndarray, truth: np.ndarray, top: int) -> np.ndarray:
    """For each item, the chance that its class is among the `top` highest `scores` when ties fall at random."""
    own = scores[np.arange(len(truth)), truth, None]
    return np.clip((top - (scores > own).sum(1)) / (scores == own).sum(1), 0, 1)


def f1_terms(truth: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Each item's part in the weighted F1: its derivative in that item's weight. Their mean is the F1 itself, and
    their spread gives its error, by the delta method."""
    count = max(truth.max(), guesses.max()) + 1
    right = truth == guesses
    support = np.bincount(truth, minlength=count)
    both = np.maximum(support + np.bincount(guesses, minlength=count), 1)
    f1, pull = 2 * np.bincount(truth, right, minlength=count) / both, support / both
    return f1[truth] + pull[truth] * (2 * right - f1[truth]) - pull[guesses] * f1[guesses]


def chance_f1(truth: np.ndarray, guesses: np.ndarray) -> float:
    """The expected weighted F1 of the same guesses in a random order."""
    count = max(truth.max(), guesses.max()) + 1
    support, named = (np.bincount(values, minlength=count) / len(truth) for values in (truth, guesses))
    return float(support @ (2 * support * named / np.maximum(support + named, 1e-12)))


def mean_of(values: np.ndarray, tested: Losses) -> Quantity:
    """The mean of a unitless value, with an interval that allows for the sources and repeated texts of `tested`."""
    variance, freedom = tested.sampling_variance(values)
    # Where all n items agree, up to 3 in n of others might not: the interval is never narrower than that.
    return student(values.mean(), max(variance**0.5, 1.5 / len(values)), freedom)


def interval(share: Quantity) -> tuple[float, float]:
    return max(share.low, 0.0), min(share.high, 1.0)


def _sums(rows: Any, labels: np.ndarray) -> np.ndarray:
    """[classes, columns]: the rows, dense or sparse, summed by class."""
    sums = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels))))) @ rows
    return sums.toarray() if sparse.issparse(sums) else sums


def eta_squared(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each column of `values`, the share of its variance that lies between the classes; 0 if it has none."""
    centred = values - values.mean(0, dtype=np.float64)
    between = 1 / np.maximum(np.bincount(labels), 1) @ _sums(centred, labels) ** 2
    total = np.einsum("ij,ij->j", centred, centred)
    return np.where(total > 1e-12 * len(values), between / np.maximum(total, 1e-300), 0.0)


def chance_eta_squared(labels: np.ndarray) -> float:
    return (len(np.unique(labels)) - 1) / (len(labels) - 1)


def geometry(features: Any, labels: np.ndarray, seed: int) -> dict[str, float | None]:
    """The fields of a `Score` that say whether clusters are compact in a text space, by cosine distance. Rows with
    nothing in them have no direction, and are left out.

    A row's mean cosine to a cluster is its product with the mean of that cluster's unit rows. So both measures are
    exact over every utterance, in time that grows with their number and not its square.
    """
    filled = row_norms(features) > 0
    kept, labels = np.unique(labels[filled], return_inverse=True)
    if len(kept) < 2:
        return {}
    rows = normalize(features[filled])
    return {
        "silhouette": _silhouette(rows, labels),
        "separation": _separation(rows, labels),
        "chance_separation": _separation(rows, np.random.default_rng(seed).permutation(labels)),
    }


def _silhouette(rows: Any, labels: np.ndarray) -> float:
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    totals = sizes - safe_sparse_dot(rows, _sums(rows, labels).T)
    inside = totals[own] / np.maximum(sizes[labels] - 1, 1)
    totals[own] = np.inf
    outside = (totals / sizes).min(1)
    larger = np.maximum(inside, outside)
    margins = np.where((sizes[labels] > 1) & (larger > _TINY), outside - inside, 0)
    return float(np.mean(margins / np.maximum(larger, _TINY)))


def _separation(rows: Any, labels: np.ndarray) -> float | None:
    sums = _sums(rows, labels).astype(np.float64)
    centroids = normalize(sums)
    between = (1 - centroids @ centroids.T)[np.triu_indices(len(sums), 1)].mean()
    within = 1 - np.linalg.norm(sums, axis=1).sum() / len(labels)
    return float(between / within) if within > _TINY else None
