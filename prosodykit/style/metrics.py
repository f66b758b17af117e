"""Accuracy and F1 as one number a test item, so that the estimator's clustered intervals apply to both."""

import numpy as np

from prosodykit.results.statistics import Losses, Quantity, student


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
