"""Stand-ins for prosody: for an arm that must not see it, and for the values that could not be measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prosodykit.reading.prosody import Prosody
from prosodykit.reading.ragged import is_last, positions


def control_donors(
    offsets: np.ndarray, training: np.ndarray, likenesses: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """For each word, a random `training` word of another utterance whose prosody stands in for its own.

    The donor shares the word's value in the first of `likenesses` that can be met. It ends its utterance exactly
    when the word does, so the control has the real prosody's shape.
    """
    last = is_last(offsets)
    rows = np.arange(len(last))
    utterance_start = rows - positions(offsets)
    utterance_end = np.repeat(offsets[1:], np.diff(offsets))
    donors = np.full(len(last), -1)
    for likeness in [*likenesses, np.zeros_like(rows)]:
        # Sorted by kind and then row, the word's own utterance is one run inside its kind, and the draw skips it.
        kind = (2 * likeness.astype(np.int64) + last) * (len(rows) + 1)
        pool = np.sort((kind + rows)[training])
        low, own, after, high = (
            np.searchsorted(pool, kind + at) for at in (0, utterance_start, utterance_end, len(rows))
        )
        count = (high - low) - (after - own)
        drawn = low + (rng.random(len(rows)) * count).astype(np.int64)
        drawn += np.where(drawn >= own, after - own, 0)
        found = (donors < 0) & (count > 0)
        donors[found] = pool[drawn[found]] % (len(rows) + 1)
    return np.where(donors < 0, rng.choice(rows[training], len(rows)), donors)


def without_gaps(prosody: Prosody, offsets: np.ndarray, training: np.ndarray, rng: np.random.Generator) -> Prosody:
    """Gaps filled from random `training` words. Where an aligner failed can tell much, but it is not prosody."""
    values = prosody.values.copy()
    for feature in dict.fromkeys(prosody.features):
        channels = np.array(prosody.features) == feature
        gaps = prosody.gaps[:, channels].all(1)
        if gaps.any() and (training & ~gaps).any():
            donors = control_donors(offsets, training & ~gaps, [], rng)
            values[np.ix_(gaps, channels)] = values[np.ix_(donors[gaps], channels)]
    return replace(prosody, values=values)
