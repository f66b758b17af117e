"""From samples to frames."""

from collections.abc import Iterable

import numpy as np

from prosodykit.errors import import_extra, unknown_choice
from prosodykit.features.frames import F0, POWER, REFERENCE_POWER, TRACKS, Frames, Pitch, frame_times_s
from prosodykit.features.reference import REFERENCE_TRACKERS

PITCH_TRACKERS = ("native", *REFERENCE_TRACKERS)


def analyse(blocks: Iterable[np.ndarray], sample_rate: int, *, pitch: str = "native") -> Frames:
    """Every frame track of a mono signal. For now Praat measures them, and the timbre tracks are NaN."""
    if pitch not in PITCH_TRACKERS:
        raise unknown_choice("pitch tracker", pitch, PITCH_TRACKERS)
    samples = np.concatenate(list(blocks))
    count = -(-len(samples) * 100 // sample_rate)
    tracks = np.full((TRACKS, count), np.nan, np.float32)
    tracks[F0] = REFERENCE_TRACKERS.get(pitch, REFERENCE_TRACKERS["praat"])(samples, sample_rate, count)
    sound = import_extra("parselmouth", "reference").Sound(np.pad(samples, (0, sample_rate // 10)), sample_rate)
    intensity = sound.to_intensity()
    tracks[POWER] = REFERENCE_POWER * 10 ** (np.interp(frame_times_s(count), intensity.xs(), intensity.values[0]) / 10)
    return Frames(tracks, len(samples) / sample_rate)


def track_pitch(samples: np.ndarray, sample_rate: int) -> Pitch:
    """F0 every 10 ms."""
    frames = analyse([samples], sample_rate)
    return Pitch(frames.times_s, frames.f0_hz)
