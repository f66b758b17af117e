"""Making a high or shouted voice more like those that the English acoustic model was trained on."""

from collections.abc import Iterator

import numpy as np
import soxr

from prosodykit.corpus.align.loudness import SAMPLE_RATE

_HIGH_VOICE_HZ = 260
_SLOWINGS = (1.15, 1.3)
_WINDOW = 640
_LOUDEST_WINDOWS = 15
_SHORTEST_PERIOD, _LONGEST_PERIOD = 20, 240


def lowered_voices(samples: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Versions of a high voice, each with the factor by which it is slower. None for a voice of ordinary pitch."""
    f0_hz = _loud_pitch_hz(samples)
    if f0_hz < _HIGH_VOICE_HZ:
        return
    # Modulating at half the pitch puts a partial between each pair of harmonics, and keeps the spectral envelope.
    denser = samples * (1 + 1.4 * np.cos(np.pi * f0_hz * np.arange(len(samples)) / SAMPLE_RATE)).astype(np.float32)
    for version in (samples, denser):
        # Slowing lowers the formants.
        for slowing in _SLOWINGS:
            yield soxr.resample(version, SAMPLE_RATE, SAMPLE_RATE * slowing), slowing


def _loud_pitch_hz(samples: np.ndarray) -> float:
    windows = np.pad(samples, (0, -len(samples) % _WINDOW)).reshape(-1, _WINDOW)
    loudest = windows[np.argsort(windows.var(axis=1))[-_LOUDEST_WINDOWS:]]
    correlation = np.fft.irfft(np.abs(np.fft.rfft(loudest, 2 * _WINDOW)) ** 2)[:, _SHORTEST_PERIOD:_LONGEST_PERIOD]
    return float(SAMPLE_RATE / (_SHORTEST_PERIOD + np.median(correlation.argmax(axis=1))))
