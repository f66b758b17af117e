"""The front end: from samples at any rate to intensity and the narrow bands that the other kernels read.

Every result has one column for each 10 ms hop. Column `LEAD` is frame 0; the columns before it and after the last
frame continue the first and last sample, so that a DC offset makes no step at either end.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.features.frames import FRAME_RATE_HZ
from prosodykit.features.simd.compiler import INDICES, INT, MATRIX, READ_ONLY, VECTOR, helper, kernel
from prosodykit.features.simd.filters import (
    BLOCK,
    Filter,
    cut_window,
    filter_block,
    filter_pair,
    kaiser,
    resampler,
    store_block,
)
from prosodykit.features.simd.lanes import LANES, any_lane, assume_width, load, prefetch, spread, store, transpose
from prosodykit.features.simd.memory import empty

LEAD = 4
PITCH_RATE_HZ = 4000
PITCH_HOP = PITCH_RATE_HZ // FRAME_RATE_HZ
# At most this many hops make a whole number of samples: 4 at 11,025 Hz.
LONGEST_GROUP = 4

_PARTS = 4
# Praat's intensity window at its default 100 Hz floor: Kaiser, 64 ms long, here in quarters of a hop.
_INTENSITY_PARTS = 26
_INTENSITY_WINDOW = kaiser((np.arange(_INTENSITY_PARTS) - 12.5) * 2.5 / 32, 2 * np.pi**2 + 0.5)
_INTENSITY_WINDOW = (_INTENSITY_WINDOW / _INTENSITY_WINDOW.sum()).astype(np.float32)


class Bands(NamedTuple):
    """Hop matrices of one stretch of audio."""

    frames: int
    power: np.ndarray
    """One row: the mean square under Praat's intensity window."""
    wide: np.ndarray
    """The formant band: 11 kHz sampling, or 8 kHz for telephone audio."""
    low: np.ndarray
    """Up to 1.2 kHz, at 4 kHz sampling."""
    envelope: np.ndarray
    """The rectified slope of the formant band, at 4 kHz. It beats at F0 even where the low harmonics are missing."""


def has_whole_groups(sample_rate: int) -> bool:
    """Whether `split_bands` takes this rate. Every standard one from 8 to 384 kHz passes."""
    return sample_rate * LONGEST_GROUP % FRAME_RATE_HZ == 0 and 8000 <= sample_rate <= 384_000


@cache
def _design(sample_rate: int) -> tuple[int, int, Filter, Filter]:
    hops = FRAME_RATE_HZ // math.gcd(sample_rate, FRAME_RATE_HZ)
    wide_rate = 11000 if sample_rate >= 11000 else 8000
    rows, ratio = wide_rate // FRAME_RATE_HZ, sample_rate / wide_rate
    to_wide = resampler(hops * sample_rate // FRAME_RATE_HZ, hops * rows, 0.5 / ratio, 7 * ratio)
    return hops, rows, to_wide, resampler(rows, PITCH_HOP, 1200 / wide_rate, 0.0015 * wide_rate)


def split_bands(samples: np.ndarray, sample_rate: int) -> Bands:
    """Of contiguous float32 samples, at least one."""
    hops, rows, to_wide, to_low = _design(sample_rate)
    frames = -(-len(samples) * FRAME_RATE_HZ // sample_rate)
    groups = -(-(frames + 2 * LEAD) // (hops * LANES)) * LANES
    group = hops * sample_rate // FRAME_RATE_HZ
    wide, moments = empty(hops * rows, groups), empty(hops * 2 * _PARTS, groups)
    window = empty(to_wide.length + LANES)
    edge = empty(1, (LANES - 1) * group + to_wide.length + LANES)[0]
    _split(samples, -LEAD // hops * group, *to_wide, edge, window, wide, moments)
    wide, moments = _one_hop_a_column(wide, hops), _one_hop_a_column(moments, hops)
    narrow = empty(2 * PITCH_HOP + 1, hops * groups)
    bands = Bands(frames, narrow[-1:], wide, narrow[:PITCH_HOP], narrow[PITCH_HOP:-1])
    # Every sample counts in some frame's power, so this finds them at a hundredth of the cost.
    if not _intensity(moments, _INTENSITY_WINDOW, window, bands.power):
        raise ProsodyError("The samples include NaN, infinite or absurdly large values. Check how they were made.")
    _narrow(wide, *to_low, empty(to_low.length + 1, 2 * LANES), bands.low, bands.envelope)
    return bands


def _one_hop_a_column(grouped: np.ndarray, hops: int) -> np.ndarray:
    if hops == 1:
        return grouped
    rows = len(grouped) // hops
    matrix = empty(rows, grouped.shape[1] * hops)
    for hop in range(hops):
        matrix[:, hop::hops] = grouped[hop * rows : (hop + 1) * rows]
    return matrix


@helper
def _moments(window: np.ndarray, first: int, length: int, out: np.ndarray, column: int) -> None:
    """The mean and variance of each part of a hop, about its first sample so that a DC offset costs no precision."""
    parts = len(out) // 2
    for part in range(parts):
        begin, end = first + (part * length + parts // 2) // parts, first + ((part + 1) * length + parts // 2) // parts
        origin = load(window, begin, 0)
        total = squares = spread(0)
        for index in range(begin + 1, end):
            value = load(window, index, 0) - origin
            total += value
            squares += value * value
        mean = total / (end - begin)
        store(out, 2 * part, column, origin + mean)
        store(out, 2 * part + 1, column, squares / (end - begin) - mean * mean)


@helper
def _copy_padded(samples: np.ndarray, first: int, out: np.ndarray) -> None:
    """Fill `out` from sample `first` on. The first and last samples stand for those outside."""
    before, after = samples[0], samples[-1]
    for index in range(len(out)):
        out[index] = before if index < -first else after
    skipped, left = (-first if first < 0 else 0), len(samples) - first
    for index in range(skipped, left if left < len(out) else len(out)):
        out[np.uint64(index)] = samples[np.uint64(first + index)]


@kernel(READ_ONLY, INT, MATRIX, INDICES, INT, INT, VECTOR, MATRIX, MATRIX, MATRIX)
def _split(
    samples: np.ndarray,
    origin: int,
    weights: np.ndarray,
    starts: np.ndarray,
    halo: int,
    length: int,
    edge: np.ndarray,
    window: np.ndarray,
    wide: np.ndarray,
    moments: np.ndarray,
) -> None:
    assume_width(window, LANES)
    group = length - 2 * halo
    share = group // len(weights) + 1
    for column in range(0, wide.shape[1], LANES):
        source, first = samples, origin + column * group - halo
        if first < 0 or first + len(edge) > len(samples):
            _copy_padded(samples, first, edge)
            source, first = edge, 0
        for row in range(0, length, LANES):
            transpose(window, row, 0, source, first + row, group)
        # The next tile's samples arrive from memory, a few at a time, while this one's are filtered.
        ahead = origin + (column + LANES) * group + halo
        for block in range(len(weights)):
            for line in range(block * share, (block + 1) * share):
                prefetch(samples, ahead + LANES * line)
            store_block(wide, BLOCK * block, column, filter_block(weights, block, window, starts[block], 0))
        _moments(window, halo, group, moments, column)


@kernel(MATRIX, VECTOR, MATRIX, MATRIX)
def _intensity(moments: np.ndarray, weights: np.ndarray, window: np.ndarray, power: np.ndarray) -> bool:
    """Returns whether every power is a reasonable number."""
    assume_width(window, LANES)
    reasonable = spread(1)
    for column in range(0, power.shape[1], LANES):
        cut_window(moments, column, _PARTS - _INTENSITY_PARTS, 2 * _INTENSITY_PARTS, window)
        origin = load(window, _INTENSITY_PARTS, 0)
        offset = total = spread(0)
        for part in range(_INTENSITY_PARTS):
            offset += load(window, 2 * part, 0) - origin
        for part in range(_INTENSITY_PARTS):
            deviation = load(window, 2 * part, 0) - origin - offset * (1 / _INTENSITY_PARTS)
            total += weights[part] * (load(window, 2 * part + 1, 0) + deviation * deviation)
        store(power, 0, column, total)
        reasonable *= total < 1e30
    return not any_lane(1 - reasonable)


@kernel(MATRIX, MATRIX, INDICES, INT, INT, MATRIX, MATRIX, MATRIX)
def _narrow(
    wide: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    halo: int,
    length: int,
    window: np.ndarray,
    low: np.ndarray,
    envelope: np.ndarray,
) -> None:
    assume_width(window, 2 * LANES)
    for column in range(0, wide.shape[1], LANES):
        cut_window(wide, column, -halo, length + 1, window)
        for row in range(length):
            store(window, row, LANES, abs(load(window, row + 1, 0) - load(window, row, 0)))
        for block in range(len(weights)):
            sound, slope = filter_pair(weights, block, window, starts[block])
            store_block(low, BLOCK * block, column, sound)
            store_block(envelope, BLOCK * block, column, slope)
