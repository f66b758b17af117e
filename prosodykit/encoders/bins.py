"""Prosodic values to the integer bins that `ProsodyEncoder` reads. NaN is a missing value, with a bin of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from prosodykit.reading.learned import Learned
from prosodykit.reading.normalisation import standardise
from prosodykit.reading.prosody import Prosody

BIN_COUNT = 256
MISSING_BIN = BIN_COUNT
TIME_STEP_S = 0.01
_BINS_PER_SD = 12


@dataclass(frozen=True)
class Bins:
    """Evenly spaced bins: channel `c` has bin 0 centred on `origins[c]`, and the last bin takes all above it."""

    origins: tuple[float, ...]
    steps: tuple[float, ...]

    @classmethod
    def of(cls, origins: Iterable[float], steps: Iterable[float]) -> "Bins":
        """From stored numbers."""
        return cls(tuple(map(float, origins)), tuple(map(float, steps)))

    @classmethod
    def fit(cls, values: np.ndarray, in_seconds: Sequence[bool]) -> "Bins":
        """Bins for the columns of `values`: 10 ms wide for times, else a twelfth of a standard deviation."""
        origins, steps = [], []
        for column, timed in zip(values.T, in_seconds, strict=True):
            known = column[~np.isnan(column)].astype(np.float64)
            if timed or not len(known):
                origins.append(0.0)
                steps.append(TIME_STEP_S)
                continue
            # One wild value must not squeeze all others into one bin; a rare value must not be trimmed away.
            spread = np.clip(known, *np.quantile(known, [0.002, 0.998])).std() or known.std() or 1.0
            steps.append(float(spread) / _BINS_PER_SD)
            origins.append(float(np.median(known)) - steps[-1] * (BIN_COUNT // 2))
        return cls(tuple(origins), tuple(steps))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = (values - np.array(self.origins, np.float32)) / np.array(self.steps, np.float32)
        return np.nan_to_num(np.rint(scaled).clip(0, BIN_COUNT - 1), nan=MISSING_BIN).astype(np.int16)


def binned(
    prosody: Prosody,
    speakers: np.ndarray | None,
    training: np.ndarray,
    learned: Learned,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """[words, channels] bins, fitted on the `training` rows. Given each row's speaker, values are standardised, as
    far as `standardise` does with these `classes`."""
    values, in_seconds = prosody.values, prosody.in_seconds
    if speakers is not None:
        values = standardise(prosody.compressed(), speakers, training, learned, classes=classes)
        in_seconds = np.zeros_like(in_seconds)
    return Bins.of(*learned("bins", lambda: astuple(Bins.fit(values[training], in_seconds.tolist()))))(values)
