"""The evidence that a frame is voiced: its best candidate, and levels, over the frames around it.

Every level is a difference between nearby frames or bands, so gain changes nothing.
"""

import numpy as np

from prosodykit.features.bands import LEAD, Bands
from prosodykit.features.pitch import candidates
from prosodykit.features.pitch.candidates import BEST, CANDIDATES, DULLNESS, HIGH_DB, LOW_DB, MAINS, Candidates
from prosodykit.features.pitch.hum import octaves_from_mains
from prosodykit.features.simd.compiler import INT, MATRIX, helper, kernel
from prosodykit.features.simd.lanes import (
    LANES,
    Lanes,
    clip,
    decibels,
    larger,
    load,
    load_within,
    smaller,
    spread,
    sqrt,
    store,
    where,
)
from prosodykit.features.simd.memory import empty

# No decision looks further than this many frames either way.
CONTEXT = 60
_NEAR = 12
_LOUD_DB = 15
_OFFSETS = (-5, -3, -2, -1, 1, 2, 3, 5)
_OWN_INPUTS = 18
VOICING_INPUTS = _OWN_INPUTS + 4 * len(_OFFSETS)
# The rows of `winners`.
_SCORE, _OCTAVE, _HEIGHT, _ENVELOPE, _CENTRE = range(5)
_NO_SCORE = -10.0


def voicing_evidence(bands: Bands, found: Candidates, scores: np.ndarray) -> np.ndarray:
    """(input, column) for the voicing network, from the candidates' (candidate, column) scores."""
    columns = scores.shape[1]
    winners, inputs = empty(_CENTRE + 1, columns), empty(VOICING_INPUTS, columns)
    _choose_winners(scores, found.evidence, winners)
    _collect(winners, found.summary, bands.power, LEAD + bands.frames, inputs)
    return inputs


@kernel(MATRIX, MATRIX, MATRIX)
def _choose_winners(scores: np.ndarray, evidence: np.ndarray, winners: np.ndarray) -> None:
    columns = scores.shape[1]
    for column in range(0, columns, LANES):
        top = spread(_NO_SCORE)
        octave = height = envelope = centre = spread(0)
        for slot in range(CANDIDATES):
            at, score = slot * columns + column, load(scores, slot, column)
            wins = (score > top) * (load(evidence, candidates.HEIGHT, at) > candidates.ABSENT)
            top = where(wins, score, top)
            octave = where(wins, load(evidence, candidates.OCTAVE, at), octave)
            height = where(wins, load(evidence, candidates.HEIGHT, at), height)
            envelope = where(wins, load(evidence, candidates.ENVELOPE, at), envelope)
            centre = where(wins, load(evidence, candidates.HOPS + 2, at), centre)
        store(winners, _SCORE, column, top)
        store(winners, _OCTAVE, column, octave)
        store(winners, _HEIGHT, column, height)
        store(winners, _ENVELOPE, column, envelope)
        store(winners, _CENTRE, column, centre)


@helper
def _gap(difference_db: Lanes) -> Lanes:
    return clip(difference_db, -40, 40)


@helper
def _surroundings(summary: np.ndarray, column: int, stop: int, step: int) -> tuple:
    """On one side: the highest level nearby, and the highest and lowest within `CONTEXT`."""
    near = highest = lowest = level = load(summary, LOW_DB, column)
    for distance in range(1, CONTEXT + 1):
        # The first and last hops are partly padding, which would pass for a quiet floor.
        other = load_within(summary, LOW_DB, column + step * distance, LEAD + 1, stop - 1, level)
        highest, lowest = larger(highest, other), smaller(lowest, other)
        if distance == _NEAR:
            near = highest
    return near, highest, lowest


@helper
def _dullest(summary: np.ndarray, column: int, stop: int, least_db: Lanes) -> Lanes:
    """Of the loud frames around. On a telephone none is dull, and there a faint frame may well be a voiced one."""
    dullest = spread(-1)
    for other in range(column - CONTEXT, column + CONTEXT + 1):
        loud = load_within(summary, LOW_DB, other, LEAD, stop, least_db) > least_db
        dullest = larger(where(loud, load_within(summary, DULLNESS, other, LEAD, stop, dullest), -1), dullest)
    return dullest


@kernel(MATRIX, MATRIX, MATRIX, INT, MATRIX)
def _collect(winners: np.ndarray, summary: np.ndarray, power: np.ndarray, stop: int, inputs: np.ndarray) -> None:
    for column in range(0, winners.shape[1], LANES):
        level, high = load(summary, LOW_DB, column), load(summary, HIGH_DB, column)
        octave, best = load(winners, _OCTAVE, column), load(summary, BEST, column)
        near_before, before, floor_before = _surroundings(summary, column, stop, -1)
        near_after, after, floor_after = _surroundings(summary, column, stop, 1)
        high_before = load_within(summary, HIGH_DB, column - 2, LEAD, stop, high)
        high_after = load_within(summary, HIGH_DB, column + 2, LEAD, stop, high)
        for row in range(_CENTRE + 1):
            store(inputs, row, column, load(winners, row, column))
        own = (
            sqrt(1 - best),
            _dullest(summary, column, stop, larger(before, after) - _LOUD_DB),
            smaller(octaves_from_mains(octave), 0.06),
            load(summary, DULLNESS, column),
            sqrt(larger(best - load(summary, MAINS, column), 0)),
            _gap(high - level),
            _gap(decibels(load(power, 0, column)) - level),
            _gap(high_before - high),
            _gap(high_after - high),
            _gap(near_before - level),
            _gap(near_after - level),
            # The quieter side is the reference, so that one laugh or slammed door does not devoice its neighbours.
            _gap(smaller(before, after) - level),
            _gap(level - smaller(floor_before, floor_after)),
        )
        for index in range(len(own)):
            store(inputs, _CENTRE + 1 + index, column, own[index])
        for index in range(len(_OFFSETS)):
            row, other = _OWN_INPUTS + 4 * index, column + _OFFSETS[index]
            leap = abs(load_within(winners, _OCTAVE, other, LEAD, stop, octave) - octave)
            store(inputs, row, column, load_within(winners, _SCORE, other, LEAD, stop, load(winners, _SCORE, column)))
            store(inputs, row + 1, column, load_within(winners, _CENTRE, other, LEAD, stop, spread(0)))
            store(inputs, row + 2, column, sqrt(smaller(leap, 0.5)))
            store(inputs, row + 3, column, _gap(load_within(summary, LOW_DB, other, LEAD, stop, level) - level))
