"""From frames to one row a word. NaN means unknown or unvoiced.

A word owns the frames whose centres lie in it. One too short to hold a centre takes the frame under its middle.
"""

import math
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from prosodykit.errors import ProsodyError
from prosodykit.features.frames import F0, F1, F2, FRAME_RATE_HZ, POWER, REFERENCE_POWER, SNR, Frames
from prosodykit.features.simd.compiler import FLOAT, MATRIX, TIMES, VECTOR, helper, kernel

# The table's CONTOUR_POINTS and TIMBRE_SIZE. Importing them would load Arrow for those who only track pitch.
_POINTS = 5
_TIMBRE_FEATURES = 6

_WIDTHS = {
    **dict.fromkeys(("f0_mean_hz", "f0_min_hz", "f0_max_hz", "f0_sd_st", "f0_slope_st_per_s", "voiced_fraction"), 1),
    **dict.fromkeys(("energy_mean_db", "energy_max_db", "f1_hz", "f2_hz"), 1),
    "f0_contour_st": _POINTS,
    "energy_contour_db": _POINTS,
    "timbre": 2 * _TIMBRE_FEATURES,
}
_STARTS = (0, *accumulate(_WIDTHS.values()))
POOLED = {name: slice(start, start + width) for (name, width), start in zip(_WIDTHS.items(), _STARTS, strict=False)}
_MEAN, _MIN, _MAX, _SD, _SLOPE, _VOICED, _ENERGY, _ENERGY_MAX, _F1, _F2 = _STARTS[:10]
_F0_CONTOUR, _ENERGY_CONTOUR, _TIMBRE, _COLUMNS = _STARTS[10:]

# Aligners round the last word's end up, by a frame or a few.
_OVERHANG_S = 0.05


def spans(starts_s: ArrayLike, ends_s: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Start and end times as the kernels take them."""
    starts, ends = np.array(starts_s, np.float64), np.array(ends_s, np.float64)
    if starts.ndim != 1 or starts.shape != ends.shape:
        raise ProsodyError(f"Starts and ends must be two lists of one length, not {starts.shape} and {ends.shape}.")
    return starts, ends


def pool_words(frames: Frames, starts_s: ArrayLike, ends_s: ArrayLike) -> np.ndarray:
    """A float32 row for each span, with the columns of `POOLED`. Contours are in semitones re 1 Hz, and in dB.

    A span with NaN times, or one that reaches outside the audio, gives a row of NaN.
    """
    starts, ends = spans(starts_s, ends_s)
    rows = np.empty((len(starts), _COLUMNS), np.float32)
    _pool(frames.tracks, frames.duration_s, starts, ends, np.empty(frames.tracks.shape[1], np.float32), rows)
    return rows


@helper
def _decibels(power: float) -> float:
    return 10 * math.log10(power / REFERENCE_POWER) if power > 0 else math.nan


@helper
def _mean_and_sd(values: np.ndarray, first: int, stop: int) -> tuple[float, float]:
    """Of the values that are not NaN."""
    count = total = squares = 0.0
    for frame in range(first, stop):
        known = values[frame] == values[frame]
        value = np.float64(values[frame]) if known else 0.0
        count += known
        total += value
        squares += value * value
    variance = squares / count - (total / count) ** 2
    return total / count, math.sqrt(0.0 if variance < 0 else variance)


@helper
def _median(values: np.ndarray, first: int, stop: int, scratch: np.ndarray) -> float:
    """Of the values that are not NaN, by Hoare's selection."""
    count = 0
    for frame in range(first, stop):
        scratch[count] = values[frame]
        count += values[frame] == values[frame]
    if count == 0:
        return math.nan
    middle, low, high = count // 2, 0, count - 1
    while low < high:
        pivot, left, right = scratch[middle], low, high
        while left <= right:
            while scratch[left] < pivot:
                left += 1
            while scratch[right] > pivot:
                right -= 1
            if left <= right:
                scratch[left], scratch[right] = scratch[right], scratch[left]
                left, right = left + 1, right - 1
        low, high = (left if right < middle else low), (right if middle < left else high)
    below = scratch[(count - 1) // 2]
    for index in range((count + 1) // 2):
        below = scratch[index] if scratch[index] > below else below
    return 0.5 * (below + scratch[middle])


@helper
def _part(first: int, stop: int, point: int) -> tuple[int, int]:
    """The frames of one of a contour's equal parts: at least one."""
    begin = first + ((stop - first) * 2 * point + _POINTS) // (2 * _POINTS)
    end = first + ((stop - first) * 2 * (point + 1) + _POINTS) // (2 * _POINTS)
    under = first + (stop - first) * (2 * point + 1) // (2 * _POINTS)
    return (begin, end) if end > begin else (under, under + 1)


@helper
def _pool_f0(f0_hz: np.ndarray, first: int, stop: int, semitones: np.ndarray, row: np.ndarray) -> None:
    count = hertz = times = time_squares = products = 0.0
    lowest, highest = math.inf, 0.0
    for frame in range(first, stop):
        value, time = f0_hz[frame], frame - first
        semitones[frame] = value
        if value == value:
            semitones[frame] = 12 * math.log2(value)
            count, hertz = count + 1, hertz + value
            times, time_squares = times + time, time_squares + time * time
            products += time * np.float64(semitones[frame])
            lowest, highest = (value if value < lowest else lowest), (value if value > highest else highest)
    row[_VOICED] = count / (stop - first)
    if count == 0:
        return
    mean, sd = _mean_and_sd(semitones, first, stop)
    row[_MEAN], row[_MIN], row[_MAX] = hertz / count, lowest, highest
    row[_TIMBRE], row[_TIMBRE + _TIMBRE_FEATURES] = mean, sd
    if count > 1:
        row[_SD] = sd
        row[_SLOPE] = FRAME_RATE_HZ * (products - times * mean) / (time_squares - times * times / count)
    for point in range(_POINTS):
        begin, end = _part(first, stop, point)
        row[_F0_CONTOUR + point] = _mean_and_sd(semitones, begin, end)[0]


@helper
def _pool_energy(power: np.ndarray, first: int, stop: int, row: np.ndarray) -> None:
    highest = 0.0
    for frame in range(first, stop):
        highest = power[frame] if power[frame] > highest else highest
    row[_ENERGY], row[_ENERGY_MAX] = _decibels(_mean_and_sd(power, first, stop)[0]), _decibels(highest)
    for point in range(_POINTS):
        begin, end = _part(first, stop, point)
        row[_ENERGY_CONTOUR + point] = _decibels(_mean_and_sd(power, begin, end)[0])


@kernel(MATRIX, FLOAT, TIMES, TIMES, VECTOR, MATRIX)
def _pool(
    tracks: np.ndarray, duration_s: float, starts: np.ndarray, ends: np.ndarray, scratch: np.ndarray, rows: np.ndarray
) -> None:
    frames = tracks.shape[1]
    for word in range(len(starts)):
        row, start, end = rows[word], starts[word], ends[word]
        for column in range(_COLUMNS):
            row[column] = math.nan
        if not (
            frames and -_OVERHANG_S <= start <= end <= duration_s + _OVERHANG_S and start < duration_s and end >= 0
        ):
            continue
        # The nudge keeps a boundary that lies on a frame's centre from falling either way by rounding.
        first, stop = math.ceil(start * FRAME_RATE_HZ - 0.500001), math.ceil(end * FRAME_RATE_HZ - 0.500001)
        first, stop = (first if first > 0 else 0), (stop if stop < frames else frames)
        if stop <= first:
            first = int(0.5 * (start + end) * FRAME_RATE_HZ)
            first = 0 if first < 0 else first if first < frames else frames - 1
            stop = first + 1
        _pool_f0(tracks[F0], first, stop, scratch, row)
        _pool_energy(tracks[POWER], first, stop, row)
        for formant in range(F1, F2 + 1):
            row[_F1 + formant - F1] = _median(tracks[formant], first, stop, scratch)
        for feature in range(F0 + 1, SNR + 1):
            mean, sd = _mean_and_sd(tracks[feature], first, stop)
            row[_TIMBRE + feature], row[_TIMBRE + _TIMBRE_FEATURES + feature] = mean, sd
