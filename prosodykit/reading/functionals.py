"""An utterance's prosody as a fixed number of statistics."""

import numpy as np

from prosodykit.reading.ragged import is_last, owners, positions

_FEW_CHANNELS = 4


def functionals(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[words, channels] -> [utterances, columns]: level, spread, extremes, movement, trend and edges of the known
    values, and the share that is known."""
    starts, lengths, owner = offsets[:-1], np.diff(offsets), owners(offsets)
    known = ~np.isnan(values)
    rows = np.arange(len(values))[:, None]

    def mean(of: np.ndarray) -> np.ndarray:
        counts = np.add.reduceat(~np.isnan(of), starts, dtype=np.float32)
        return np.add.reduceat(np.nan_to_num(of), starts) / np.where(counts > 0, counts, np.nan)

    def at(row: np.ndarray) -> np.ndarray:
        inside = (row >= starts[:, None]) & (row < offsets[1:, None])
        return np.where(inside, np.take_along_axis(values, row.clip(0, len(values) - 1), 0), np.nan)

    level = mean(values)
    deviation = values - level[owner]
    time = ((positions(offsets) + 0.5) / lengths[owner] - 0.5).astype(np.float32)[:, None]
    change = np.where(is_last(offsets)[:, None], np.nan, np.abs(np.roll(values, -1, 0) - values))
    first = np.minimum.reduceat(np.where(known, rows, len(values)), starts)
    last = np.maximum.reduceat(np.where(known, rows, -1), starts)
    edges = [first, last] if values.shape[1] > _FEW_CHANNELS else [first, last - 1, last]
    extremes = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    moments = [level, np.sqrt(mean(deviation**2)), mean(change), mean(deviation * time), mean(known.astype(np.float32))]
    return np.hstack([*moments, *extremes, *map(at, edges)], dtype=np.float32)
