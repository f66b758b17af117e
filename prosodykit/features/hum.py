"""Frames that hold only mains hum: a dull, steady sound whose true period is that of 50 or 60 Hz.

The voicing network learns most hum. This rule catches the kind whose second harmonic dominates, which otherwise passes
for a voice at 100 or 120 Hz.
"""

import math

import numpy as np

from prosodykit.features.bands import PITCH_RATE_HZ
from prosodykit.features.candidates import (
    ABOVE_SHORTER,
    DULLNESS,
    HEIGHT,
    LOW_DB,
    MIDDLE_OCTAVE,
    OCTAVE,
    Candidates,
)
from prosodykit.features.compiler import MATRIX, helper, kernel
from prosodykit.features.lanes import LANES, Lanes, larger, load, load_within, smaller, spread, store
from prosodykit.features.memory import empty

_MAINS_OCTAVES = tuple(math.log2(PITCH_RATE_HZ / hertz) - MIDDLE_OCTAVE for hertz in (50, 60))
_TOLERANCE_OCTAVES = 0.012
# The correlation at a lag of 0.5 ms, of a sound whose power centres under 220 Hz. No vowel's first formant is so low.
_DULL = 0.77
_PERIODIC = 0.9
_REACH = 30
_ENOUGH = 12
_LOUDER_DB = 5


def find_hum(found: Candidates) -> np.ndarray:
    """One row: 1 where there is only hum, else 0."""
    columns = found.summary.shape[1]
    hum = empty(1, columns)
    _find_hum(found.evidence, found.summary, empty(1, columns), hum)
    return hum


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
