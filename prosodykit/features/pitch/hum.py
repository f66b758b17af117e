"""Frames that hold only mains hum: a dull, steady sound whose true period is that of 50 or 60 Hz.

The voicing network learns most hum. This rule catches the kind whose second harmonic dominates, which otherwise passes
for a voice at 100 or 120 Hz. A bright buzz, or hum with no odd harmonics, sounds like a monotone voice, so a second
rule knows it by its place: it is the steady floor that louder sound rises from.
"""

import math

import numpy as np

from prosodykit.features.bands import LEAD, PITCH_RATE_HZ
from prosodykit.features.pitch.candidates import ABOVE_SHORTER, DULLNESS, HEIGHT, LOW_DB, MIDDLE_OCTAVE, OCTAVE
from prosodykit.features.simd.compiler import INT, MATRIX, VECTOR, helper, kernel
from prosodykit.features.simd.lanes import LANES, Lanes, larger, load, load_within, smaller, spread, store
from prosodykit.features.simd.memory import empty

_MAINS_OCTAVES = tuple(math.log2(PITCH_RATE_HZ / hertz) - MIDDLE_OCTAVE for hertz in (50, 60))
_TOLERANCE_OCTAVES = 0.012
# The correlation at a lag of 0.5 ms, of a sound whose power centres under 220 Hz. No vowel's first formant is so low.
_DULL = 0.77
_PERIODIC = 0.9
_REACH = 30
_ENOUGH = 12
_LOUDER_DB = 5
# For the floor. Lengths are in frames, and levels are ratios of power.
_SHORTEST_PAUSE = 12
_AROUND = 40
_STEADY = 10 ** (1.5 / 10)
_NEAR_FLOOR = 10 ** (4 / 10)
_SPEECH = 10 ** (10 / 10)
_TOLERANCE = 0.02


def find_hum(evidence: np.ndarray, summary: np.ndarray) -> np.ndarray:
    """One row: 1 where there is only hum, else 0."""
    columns = summary.shape[1]
    hum = empty(1, columns)
    _find_hum(evidence, summary, empty(1, columns), hum)
    return hum


@helper
def _is_mains(f0_hz: float) -> bool:
    folded = 0.5 * f0_hz if f0_hz > 80 else f0_hz
    return (abs(folded - 50) < 50 * _TOLERANCE) | (abs(folded - 60) < 60 * _TOLERANCE)


@kernel(MATRIX, INT, VECTOR)
def drop_buzz(power: np.ndarray, stop: int, f0_hz: np.ndarray) -> None:
    """Unvoice the pauses whose F0 is that of the mains, or twice it. The frames end before column `stop`."""
    # The intensity window of the outermost frames is partly padding.
    low, high = LEAD + 2, stop - 2
    first = low
    while first < high:
        if not _is_mains(f0_hz[first]):
            first += 1
            continue
        level, end, mains, voiced = power[0, first], first, 0, 0
        while end < high and level < _STEADY * power[0, end] and power[0, end] < _STEADY * level:
            mains, voiced, end = mains + _is_mains(f0_hz[end]), voiced + (f0_hz[end] > 0), end + 1
        if end - first >= _SHORTEST_PAUSE and 2 * mains > voiced:
            quieter = louder = False
            for frame in range(first - _AROUND, end + _AROUND):
                if low <= frame < high:
                    quieter |= _NEAR_FLOOR * power[0, frame] < level
                    louder |= power[0, frame] > _SPEECH * level
            if louder and not quieter:
                for frame in range(first - _AROUND, end + _AROUND):
                    if LEAD <= frame < stop and _is_mains(f0_hz[frame]) and power[0, frame] < _NEAR_FLOOR * level:
                        f0_hz[frame] = np.nan
        first = end if end > first else first + 1


@helper
def octaves_from_mains(octave: Lanes) -> Lanes:
    return smaller(abs(octave - _MAINS_OCTAVES[0]), abs(octave - _MAINS_OCTAVES[1]))


@kernel(MATRIX, MATRIX, MATRIX, MATRIX)
def _find_hum(evidence: np.ndarray, summary: np.ndarray, suspect: np.ndarray, hum: np.ndarray) -> None:
    columns = summary.shape[1]
    for column in range(0, columns, LANES):
        locked = spread(0)
        for at in range(column, evidence.shape[1], columns):
            near = octaves_from_mains(load(evidence, OCTAVE, at)) < _TOLERANCE_OCTAVES
            # A voice at 100 Hz repeats at 50 Hz too, but no better.
            true_period = (load(evidence, HEIGHT, at) > _PERIODIC) * (load(evidence, ABOVE_SHORTER, at) > 0.005)
            locked = larger(locked, near * true_period)
        store(suspect, 0, column, locked * (load(summary, DULLNESS, column) > _DULL))
    for column in range(0, columns, LANES):
        count, level = spread(0), load(summary, LOW_DB, column)
        for other in range(column - _REACH, column + _REACH + 1):
            as_loud = load_within(summary, LOW_DB, other, 0, columns, level) > level - _LOUDER_DB
            count += as_loud * load_within(suspect, 0, other, 0, columns, spread(0))
        store(hum, 0, column, count >= _ENOUGH)
