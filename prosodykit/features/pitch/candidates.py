"""Pitch candidates: the peaks of each frame's normalised cross-correlation, and the evidence for each.

Lags are in samples at 4 kHz. Correlations are taken over single hops, and a frame is a weighted sum of three.
"""

from typing import NamedTuple

import numpy as np

from prosodykit.features.bands import PITCH_HOP, Bands
from prosodykit.features.simd.compiler import MATRIX, VECTOR, helper, kernel
from prosodykit.features.simd.filters import BLOCK, cut_window, lagged_products, store_block
from prosodykit.features.simd.lanes import (
    LANES,
    Lanes,
    assume_width,
    clip,
    decibels,
    floor,
    gather,
    gather_run,
    larger,
    load,
    log2,
    smaller,
    spread,
    sqrt,
    store,
    straddling,
    where,
)
from prosodykit.features.simd.memory import empty

CANDIDATES = 6
# The rows of `Candidates.evidence`. HOPS begins five rows: the correlation in each hop from two before to two after.
(
    OCTAVE,
    HEIGHT,
    BELOW_BEST,
    ABOVE_SHORTER,
    ROUNDING,
    SHARPNESS,
    MEAN_BELOW,
    AT_HALF,
    AT_THIRD,
    AT_DOUBLE,
    ENVELOPE,
    ENVELOPE_AT_HALF,
    ENVELOPE_AT_DOUBLE,
    ENVELOPE_BELOW_BEST,
    FLATTENED,
    FLATTENED_BELOW_BEST,
    HOPS,
) = range(17)
EVIDENCE = HOPS + 5
# The rows of `Candidates.summary`.
LOW_DB, HIGH_DB, BEST, DULLNESS, MAINS = range(5)
# The height of a slot that no peak fills.
ABSENT = -1.0
MIDDLE_OCTAVE = 4.5

_LAGS = 85
_SHORTEST_LAG = 4
_HALO = _LAGS // 2 + BLOCK
_WINDOW = PITCH_HOP + 2 * _HALO
_MEAN = PITCH_HOP + 1
# The row of `window` from which it holds running sums of energy.
_ENERGY = _WINDOW + _MEAN + 2
_CLEAR = 0.85
_FAINTEST_BEAT = 0.06
_DAMPING = 0.96
_SIDE_WEIGHT = 0.6
# A high voice peaks at every multiple of its period, and the first must stay among the candidates.
_PREFERENCE = (-0.06 * np.log2(np.maximum(np.arange(_LAGS), 1))).astype(np.float32)
# `hops` holds two tiles of single-hop results, and the tile of frames lies in their middle.
_MIDDLE = LANES // 2
_hop_before, _own_hop, _hop_after = map(straddling, range(_MIDDLE - 1, _MIDDLE + 2))
# The sections of `curves`, each one row a lag.
_LOW, _ENVELOPE, _FLATTENED, _RUNNING, _CURVE_ROWS = range(0, 5 * _LAGS, _LAGS)


class Candidates(NamedTuple):
    lags: np.ndarray
    """(candidate, column)"""
    evidence: np.ndarray
    """(kind of evidence, candidate × column)"""
    summary: np.ndarray
    """(measure, column): what describes the frame as a whole."""


def find_candidates(bands: Bands) -> Candidates:
    columns = bands.low.shape[1]
    found = Candidates(empty(CANDIDATES, columns), empty(EVIDENCE, CANDIDATES * columns), empty(MAINS + 1, columns))
    scratch = empty(_ENERGY + _WINDOW), empty(4 * _LAGS, 2 * LANES), empty(_CURVE_ROWS)
    _search(bands.low, bands.envelope, _PREFERENCE, *scratch, *found)
    return found


@helper
def _cut_emphasised(band: np.ndarray, column: int, window: np.ndarray) -> tuple:
    """Less its running 10 ms mean, a band loses DC and most rumble and hum. Smoothing keeps F1 from outweighing F0.

    Returns the last of those means, and the energy of what is left.
    """
    cut_window(band, column, -_HALO - _MEAN // 2 - 1, _ENERGY, window)
    origin = load(window, _MEAN // 2, 0)
    total = before = here = energy = spread(0)
    for index in range(_MEAN):
        total += load(window, index, 0) - origin
    for index in range(_WINDOW + 2):
        after = load(window, index + _MEAN // 2, 0) - origin - total * (1 / _MEAN)
        total += load(window, index + _MEAN, 0) - load(window, index, 0)
        if index >= 2:
            value = 0.6 * here + 0.2 * (before + after)
            store(window, index - 2, 0, value)
            store(window, _ENERGY + index - 2, 0, energy)
            energy += value * value
        before, here = here, after
    return origin + total * (1 / _MEAN), energy


@helper
def _correlate(
    band: np.ndarray, column: int, window: np.ndarray, hops: np.ndarray, row: int, curves: np.ndarray
) -> None:
    """Move `hops` on by a tile, and write the frames' correlations from `row` of `curves`.

    From `2 * row`, `hops` has each lag's sum of products, then each lag's geometric mean of the two energies.
    """
    mean, energy = _cut_emphasised(band, column + _MIDDLE, window)
    # The floor covers the rounding of the running sum, which shows where silence meets sound.
    least = energy * 1e-6 + 1e-36
    if row == _ENVELOPE:
        # A pure tone's envelope is flat but for the aliases of rectifying it, which must not count as beats.
        least += mean * mean * (PITCH_HOP * _FAINTEST_BEAT**2)
    for index in range(_ENERGY, _ENERGY + _WINDOW - PITCH_HOP):
        store(window, index, 0, sqrt(load(window, index + PITCH_HOP, 0) - load(window, index, 0) + least))
    for block in range(0, _LAGS, BLOCK):
        # The two stretches lie either side of the hop's centre, so long lags are not late.
        first = _HALO - (block + BLOCK // 2) // 2
        products = lagged_products(window, first, PITCH_HOP, block)
        for index in range(BLOCK):
            lag = block + index
            norm = load(window, _ENERGY + first, 0) * load(window, _ENERGY + first + lag, 0)
            summed = _move_on(hops, 2 * row + lag, products[index], column < 0)
            store(curves, row + lag, 0, summed / _move_on(hops, 2 * row + _LAGS + lag, norm, column < 0))


@helper
def _move_on(hops: np.ndarray, row: int, new: Lanes, is_first: bool) -> Lanes:
    """Add a tile of hops to a row, and return each frame's sum of three."""
    old = new if is_first else load(hops, row, LANES)
    store(hops, row, 0, old)
    store(hops, row, LANES, new)
    return _own_hop(old, new) + _SIDE_WEIGHT * (_hop_before(old, new) + _hop_after(old, new))


@helper
def _flatten(curves: np.ndarray) -> None:
    """The correlation that the low band would have with its strongest resonance damped, by a two-pole predictor.

    One harmonic on a formant can outweigh all the others, and then the plain curve peaks at that harmonic's period.
    """
    one, two = load(curves, 1, 0) * _DAMPING, load(curves, 2, 0) * _DAMPING
    second = (one * one - two) / (1 - one * one)
    first = -one * (1 + second)
    centre, near = 1 + first * first + second * second, first * (1 + second)
    scale = 1 / larger(centre + 2 * (near * load(curves, 1, 0) + second * load(curves, 2, 0)), 0.01)
    for lag in range(2, _LAGS - 2):
        value = centre * load(curves, lag, 0) + near * (load(curves, lag - 1, 0) + load(curves, lag + 1, 0))
        value += second * (load(curves, lag - 2, 0) + load(curves, lag + 2, 0))
        store(curves, _FLATTENED + lag, 0, clip(value * scale, -1, 1.2))
    for lag in range(_LAGS - 2, _LAGS):
        store(curves, _FLATTENED + lag, 0, load(curves, lag, 0))


@helper
def _keep(held: tuple, offered: tuple) -> tuple:
    """The better and the worse of two (merit, lag) pairs."""
    better = offered[0] > held[0]
    return (
        (where(better, offered[0], held[0]), where(better, offered[1], held[1])),
        (where(better, held[0], offered[0]), where(better, held[1], offered[1])),
    )


@helper
def _support(curves: np.ndarray, preference: np.ndarray, lag: int) -> Lanes:
    return 0.3 * load(curves, _FLATTENED + lag, 0) + 0.15 * load(curves, _ENVELOPE + lag, 0) + preference[lag]


@helper
def _pick_peaks(curves: np.ndarray, preference: np.ndarray, lags: np.ndarray, column: int) -> None:
    """Write the whole lags of the best peaks, best first, and 0 where there are too few."""
    a = b = c = d = e = f = (spread(-9), spread(0))
    bonus = spread(2)
    for even in range(_SHORTEST_LAG, _LAGS - 1, 2):
        # Of two neighbouring lags only the higher can be a peak, so they share one turn.
        left, right = load(curves, even, 0), load(curves, even + 1, 0)
        odd, here = right > left, larger(right, left)
        before, after = where(odd, left, load(curves, even - 1, 0)), where(odd, load(curves, even + 2, 0), right)
        height = here + (after - before) * (after - before) / (8 * (2 * here - before - after))
        support = where(odd, _support(curves, preference, even + 1), _support(curves, preference, even))
        is_peak = here > larger(larger(before, after), 0)
        # The first clear peak always stays: in a pure tone the support is only noise.
        is_clear = is_peak * (height > _CLEAR)
        rest = (where(is_peak, height + support + is_clear * bonus, -10), even + odd)
        bonus = where(is_clear, 0, bonus)
        a, rest = _keep(a, rest)
        b, rest = _keep(b, rest)
        c, rest = _keep(c, rest)
        d, rest = _keep(d, rest)
        e, rest = _keep(e, rest)
        f, rest = _keep(f, rest)
    store_block(lags, 0, column, (a[1], b[1], c[1], d[1], e[1]))
    store(lags, BLOCK, column, f[1])


@helper
def _between(curves: np.ndarray, section: int, whole: Lanes, shift: Lanes) -> Lanes:
    before, after = gather(curves, section - 1, 0, whole), gather(curves, section + 1, 0, whole)
    here = gather(curves, section, 0, whole)
    return here + 0.5 * shift * (after - before + shift * (after + before - 2 * here))


@helper
def _describe(peak: Lanes, hops: np.ndarray, curves: np.ndarray, evidence: np.ndarray, at: int) -> Lanes:
    """Write one candidate's own evidence to column `at`, and return its exact lag."""
    whole = larger(peak, _SHORTEST_LAG)
    before, here, after = gather(curves, -1, 0, whole), gather(curves, 0, 0, whole), gather(curves, 1, 0, whole)
    bend = larger(2 * here - before - after, 1e-6)
    shift = clip(0.5 * (after - before) / bend, -0.5, 0.5)
    sharpness = smaller(bend / larger(here, 0.1), 2)
    # A peak is nearer a cosine than a parabola, which matters at a few samples a period.
    shift *= 1 + sharpness * (1 + 0.3 * sharpness) * (1 - 4 * shift * shift) * (1 / 12)
    rounding = 0.25 * (after - before) * shift * (1 + 0.2 * sharpness)
    lag = whole + shift
    store(evidence, OCTAVE, at, log2(lag) - MIDDLE_OCTAVE)
    store(evidence, HEIGHT, at, where(peak, smaller(here + rounding, 1), ABSENT))
    store(evidence, ROUNDING, at, rounding)
    store(evidence, SHARPNESS, at, sharpness)
    store(evidence, MEAN_BELOW, at, gather(curves, _RUNNING, 0, whole) / whole)
    store(evidence, AT_THIRD, at, gather(curves, _LOW, 0, lag * (1 / 3) + 0.5))
    store(evidence, ENVELOPE, at, where(peak, _between(curves, _ENVELOPE, whole, shift), ABSENT))
    store(evidence, FLATTENED, at, where(peak, _between(curves, _FLATTENED, whole, shift), ABSENT))
    double = floor(2 * lag + 0.5)
    for band in range(2):
        half_row, double_row = (ENVELOPE_AT_HALF, ENVELOPE_AT_DOUBLE) if band else (AT_HALF, AT_DOUBLE)
        store(evidence, half_row, at, gather(curves, band * _LAGS, 0, 0.5 * lag + 0.5))
        at_double = gather(curves, band * _LAGS, 0, smaller(double, _LAGS - 1))
        store(evidence, double_row, at, where(double < _LAGS, at_double, 0))
    products, norms = gather_run(hops, 0, _MIDDLE - 2, whole), gather_run(hops, _LAGS, _MIDDLE - 2, whole)
    for hop in range(5):
        store(evidence, HOPS + hop, at, products[hop] / norms[hop])
    return lag


@helper
def _compare(lags: np.ndarray, evidence: np.ndarray, column: int) -> Lanes:
    """Write how each candidate stands among its rivals, and return the greatest height."""
    columns, best = lags.shape[1], spread(0)
    for kind, gap in ((ENVELOPE, ENVELOPE_BELOW_BEST), (FLATTENED, FLATTENED_BELOW_BEST), (HEIGHT, BELOW_BEST)):
        best = spread(0)
        for at in range(column, CANDIDATES * columns, columns):
            best = larger(best, load(evidence, kind, at))
        for at in range(column, CANDIDATES * columns, columns):
            store(evidence, gap, at, sqrt(best - load(evidence, kind, at)))
    for slot in range(CANDIDATES):
        at, shorter = slot * columns + column, spread(0)
        for rival in range(CANDIDATES):
            is_shorter = load(lags, rival, column) < load(lags, slot, column)
            shorter = larger(shorter, is_shorter * load(evidence, HEIGHT, rival * columns + column))
        store(evidence, ABOVE_SHORTER, at, load(evidence, HEIGHT, at) - shorter)
    return best


@kernel(MATRIX, MATRIX, VECTOR, MATRIX, MATRIX, MATRIX, MATRIX, MATRIX, MATRIX)
def _search(
    low: np.ndarray,
    envelope: np.ndarray,
    preference: np.ndarray,
    window: np.ndarray,
    hops: np.ndarray,
    curves: np.ndarray,
    lags: np.ndarray,
    evidence: np.ndarray,
    summary: np.ndarray,
) -> None:
    assume_width(window, LANES)
    assume_width(curves, LANES)
    assume_width(hops, 2 * LANES)
    columns = low.shape[1]
    for column in range(-LANES, columns, LANES):
        for band in range(2):
            _correlate(envelope if band else low, column, window, hops, band * _LAGS, curves)
        if column < 0:
            continue
        running = slope = spread(0)
        for lag in range(_LAGS):
            running += load(curves, lag, 0)
            store(curves, _RUNNING + lag, 0, running)
        _flatten(curves)
        _pick_peaks(curves, preference, lags, column)
        for slot in range(CANDIDATES):
            exact = _describe(load(lags, slot, column), hops, curves, evidence, slot * columns + column)
            store(lags, slot, column, exact)
        for row in range(PITCH_HOP):
            slope += load(envelope, row, column)
        store(summary, BEST, column, _compare(lags, evidence, column))
        store(summary, LOW_DB, column, decibels(load(hops, _LAGS, _MIDDLE) * (1 / PITCH_HOP)))
        store(summary, HIGH_DB, column, 2 * decibels(larger(slope * (1 / PITCH_HOP), 1e-18)))
        store(summary, DULLNESS, column, load(curves, 2, 0))
        # The periods of 50 Hz and 60 Hz.
        store(summary, MAINS, column, larger(load(curves, 80, 0), larger(load(curves, 66, 0), load(curves, 67, 0))))
