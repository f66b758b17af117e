"""Praat's and WORLD's F0 on our frames, for users who must match earlier studies. Both run at their own defaults."""

import warnings

import numpy as np

from prosodykit.errors import import_extra
from prosodykit.features.frames import FRAME_RATE_HZ, frame_times_s

# Praat's window: three periods of its 75 Hz floor.
_PRAAT_WINDOW_S = 0.04


def on_times(times_s: np.ndarray, f0_hz: np.ndarray, wanted_s: np.ndarray) -> np.ndarray:
    """A track's F0 at other times, as Praat reads one: the nearest frame decides voicing, and F0 is interpolated
    where both neighbours are voiced. Unvoiced is 0 or NaN going in, and NaN coming out."""
    if len(times_s) == 0:
        return np.full(len(wanted_s), np.nan)
    step_s = times_s[1] - times_s[0] if len(times_s) > 1 else 1 / FRAME_RATE_HZ
    values = np.pad(np.where(f0_hz > 0, f0_hz, np.nan), 1, constant_values=np.nan)
    position = np.clip((wanted_s - times_s[0]) / step_s + 1, 0, len(values) - 1)
    between = np.interp(position, np.arange(len(values)), values)
    return np.where(np.isnan(between), values[np.floor(position + 0.5).astype(int)], between)


def praat_f0(samples: np.ndarray, sample_rate: int, frames: int) -> np.ndarray:
    """Praat's `To Pitch`: raw autocorrelation, 75 to 600 Hz."""
    parselmouth = import_extra("parselmouth", "reference")
    if len(samples) <= _PRAAT_WINDOW_S * sample_rate:
        return np.full(frames, np.nan)
    pitch = parselmouth.Sound(samples.astype(np.float64), sample_rate).to_pitch(time_step=1 / FRAME_RATE_HZ)
    return on_times(pitch.xs(), pitch.selected_array["frequency"], frame_times_s(frames))


def world_f0(samples: np.ndarray, sample_rate: int, frames: int) -> np.ndarray:
    """WORLD's DIO refined by StoneMask, as in `pyworld.wav2world`: 71 to 800 Hz, every 5 ms."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pkg_resources")
        pyworld = import_extra("pyworld", "reference")
    signal = samples.astype(np.float64)
    f0_hz, times_s = pyworld.dio(signal, sample_rate)
    return on_times(times_s, pyworld.stonemask(signal, f0_hz, times_s, sample_rate), frame_times_s(frames))


REFERENCE_TRACKERS = {"praat": praat_f0, "world": world_f0}
