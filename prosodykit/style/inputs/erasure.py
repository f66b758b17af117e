"""Taking utterance length out of a speech space. Everything is fitted on training utterances alone.

Length moves the mean of a vector, and also its spread: a mean over three words is noisier than one over thirty. Left
in, either lets clusters sort utterances by length, which any text representation can then predict.
"""

from typing import NamedTuple

import numpy as np

from prosodykit.reading.normalisation import standardise
from prosodykit.style.inputs.spaces import Space

# The fewest utterances in a bin and the most bins: for the mean at each word count, and for all that is smoother.
_FINE, _COARSE = (20, 50), (100, 10)
_MIN_SPREAD = 0.25
# A tracking error must not earn a cluster of its own.
_MAX_DEVIATIONS = 5
_ROUNDING = 1e-4


class Erased(NamedTuple):
    """`values` has every utterance. `share` is how much of the training variance went with length."""

    values: np.ndarray
    share: float


def length_basis(lengths: np.ndarray, training: np.ndarray, *, fine: bool = True) -> np.ndarray:
    """[utterances, measures] -> [utterances, knots]: weights that interpolate between bins of each measure.

    A word count that fills a bin is a knot of its own, so a fit on this basis is the plain mean for that count.
    """
    logs = np.log(lengths)
    blocks = [_hats(logs[:, i], training, *(_FINE if fine and not i else _COARSE)) for i in range(logs.shape[1])]
    return np.hstack(blocks, dtype=np.float32)


def _hats(values: np.ndarray, training: np.ndarray, fewest: int, most_bins: int) -> np.ndarray:
    seen, counts = np.unique(values[training], return_counts=True)
    below, size = np.cumsum(counts), max(fewest, len(training) // most_bins)
    knots = [0]
    while (step := np.searchsorted(below, below[knots[-1]] + size)) < len(seen) - 1:
        knots.append(int(step))
    places = seen[np.unique([*knots, len(seen) - 1])]
    return np.column_stack([np.interp(values, places, peak) for peak in np.eye(len(places))])


def erase_length(space: Space, sizes: np.ndarray, durations_s: np.ndarray, training: np.ndarray) -> Erased:
    """Standardise the columns, and remove what `sizes` (words, syllables) say of each one's mean and spread.

    A space of frames loses duration too. The table's own space keeps it: given the syllables, duration is tempo.
    """
    lengths = np.column_stack([sizes, durations_s]) if space.over_frames else sizes
    is_training = np.isin(np.arange(len(lengths)), training)
    values = np.nan_to_num(standardise(space.values.astype(np.float32), None, is_training), copy=False)
    before = values[training].var(0, dtype=np.float64) @ space.weights**2
    values -= _expected(values, length_basis(lengths, training), training)
    deviations = values[training].std(0, dtype=np.float64)
    values[:, deviations < _ROUNDING] = 0
    typical = np.maximum(np.abs(values[training]).mean(0), _ROUNDING)
    spread = _expected(np.abs(values), length_basis(lengths, training, fine=False), training)
    values /= np.maximum(spread / typical, _MIN_SPREAD)
    values = values.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=values) * space.weights.astype(np.float32)
    return Erased(values, float(1 - deviations**2 @ space.weights**2 / before) if before else 0.0)


def _expected(values: np.ndarray, basis: np.ndarray, training: np.ndarray) -> np.ndarray:
    """The least-squares fit of `values` on `basis`. Measures of length overlap, hence the pseudo-inverse."""
    fitted = basis[training].astype(np.float64)
    solve = np.linalg.pinv(fitted.T @ fitted, rtol=1e-7, hermitian=True)
    return basis @ (solve @ (fitted.T @ values[training])).astype(np.float32)
