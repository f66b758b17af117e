"""What the encoder sees and must give: masked windows of speech, each masked frame's token, and a window's summary.

Windows are float32 [windows, frames, channels] of tracks. Padding is NaN in every channel.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from torch import Tensor

from prosodykit.encoders.bins import MISSING_BIN, Bins
from prosodykit.encoders.space import F0_LEVEL, POWER_LEVEL
from prosodykit.features.frames import F0, F1, F2, FRAME_RATE_HZ, PEAK_POWER, PEAK_WIDTH, SNR
from prosodykit.pretraining.sizes import Size
from prosodykit.pretraining.speech import Speech
from prosodykit.reading.labels import IGNORED

# The most that a varied window differs by: in each channel's level, in the log of its range, and in the log of tempo.
# A few calm voices then stand for many. Without this, the encoder cannot tell apart the levels that it has not heard.
_SHIFTS = {PEAK_WIDTH: 0.33, F1: 4.0, F2: 4.0, SNR: 3.0, F0_LEVEL: 10.0, POWER_LEVEL: 25.0}
_RANGES = {F0: 0.6, PEAK_WIDTH: 0.5, PEAK_POWER: 0.4, SNR: 0.3}
_TEMPO = 0.2
# The channels that smoothing leaves free to move. A running mean could be copied from any other frame.
_MOVING = [F0, PEAK_WIDTH, PEAK_POWER, SNR]
LEVELS_AND_RANGES = 2 * len(_MOVING)  # They come first in a summary, and count double.
_UNVOICED_SD = 3.0
_LIMIT_SD = 5.0
_LEAST_FRAMES = 3
_FITTED_FRAMES = 1 << 16


def draw_windows(speech: Speech, size: Size, count: int, rng: np.random.Generator, *, varied: bool) -> np.ndarray:
    """Windows at random places. A stretch is drawn in proportion to its length."""
    drawn = np.searchsorted(speech.ends, rng.integers(speech.ends[-1], size=(count, 1)), side="right")
    lengths = speech.lengths[drawn]
    step = size.step_s * FRAME_RATE_HZ * np.exp(rng.uniform(-_TEMPO, _TEMPO, (count, 1)) * varied)
    first = rng.random((count, 1)) * np.maximum(lengths - step * size.window, 0)
    frames = (first + step * np.arange(size.window)).astype(int)
    windows = speech.tracks[speech.firsts[drawn] + np.minimum(frames, lengths - 1)].astype(np.float32)
    windows[frames >= lengths] = np.nan
    if not varied:
        return windows
    shifts, ranges = (
        rng.uniform(-1, 1, (count, 1, size.channels)) * [most.get(channel, 0) for channel in range(size.channels)]
        for most in (_SHIFTS, _RANGES)
    )
    centre = known_mean(windows)[:, None]
    return (centre + (windows - centre) * np.exp(ranges) + shifts).astype(np.float32)


def known_mean(values: np.ndarray, least: int = 1) -> np.ndarray:
    """Over frames, of the values that are not NaN. It is NaN with fewer than `least` of them."""
    known = ~np.isnan(values)
    counts = known.sum(1, dtype=np.float32)
    return np.where(known, values, 0).sum(1) / np.where(counts >= least, counts, np.nan)


def is_speech(windows: np.ndarray) -> np.ndarray:
    """[windows, frames]: False for padding."""
    return ~np.isnan(windows[..., SNR])


def draw_masks(windows: np.ndarray, size: Size, rng: np.random.Generator) -> np.ndarray:
    """[windows, frames]: spans of 1 to `longest_mask` frames that never touch, and cover `masked_share` on average."""
    shape, mean_span = (len(windows), size.window + 1), (1 + size.longest_mask) / 2
    gaps = rng.geometric(size.masked_share / (1 - size.masked_share) / mean_span, shape)
    spans = rng.integers(1, size.longest_mask + 1, shape)
    # The runs start before the window does, so that its first frames are masked as often as any.
    edges = np.stack([gaps, spans], -1).reshape(len(windows), -1).cumsum(1) - size.window
    toggles = np.zeros((len(windows), size.window + 1), int)
    np.add.at(toggles, (np.arange(len(windows))[:, None], edges.clip(0, size.window)), 1)
    return (toggles[:, :-1].cumsum(1) % 2 == 1) & is_speech(windows)


@dataclass(frozen=True)
class Scale:
    """Standard scores, kept within bounds. NaN stays."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> "Scale":
        centre = known_mean(values[None])[0]
        spread = np.sqrt(known_mean((values[None] - centre) ** 2)[0])
        return cls(centre, np.where(spread > 1e-3, spread, 1))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.centre) / self.spread).clip(-_LIMIT_SD, _LIMIT_SD)


@dataclass(frozen=True)
class Tokens:
    """A frame's token is the nearest of the K-means `centres`, over its `channels`."""

    channels: list[int]
    scale: Scale
    centres: np.ndarray

    @classmethod
    def fit(cls, windows: np.ndarray, size: Size, seed: int) -> "Tokens":
        channels = _MOVING if size.smoothing_s else list(range(size.channels))
        frames = windows[is_speech(windows)][:, channels]
        scale = Scale.fit(frames)
        # Threads would sum in an order that changes from run to run. Spare clusters, in plain audio, do no harm.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            means = KMeans(size.clusters, n_init=1, max_iter=30, random_state=seed % 2**32).fit(_points(scale(frames)))
        return cls(channels, scale, means.cluster_centers_)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        points = _points(self.scale(frames[..., self.channels]))
        # Not a matrix product: the threads that BLAS would wake go on spinning, and slow torch's down.
        return (np.einsum("...c,kc->...k", points, self.centres) - (self.centres**2).sum(1) / 2).argmax(-1)


def _points(scores: np.ndarray) -> np.ndarray:
    return np.concatenate([np.nan_to_num(scores), _UNVOICED_SD * np.isnan(scores[..., :1])], -1, dtype=np.float32)


def summaries(windows: np.ndarray) -> np.ndarray:
    """[windows, statistics] of smoothed tracks: how high, wide, lively and lopsided each moving channel is, and how
    they move together. Formants and the pattern of voicing are left out, since they tell which words were said."""
    moving = windows[..., _MOVING]
    whole = moving.copy()
    whole[..., [0, 2]] += windows[..., [F0_LEVEL, POWER_LEVEL]]

    def mean(values: np.ndarray) -> np.ndarray:
        return known_mean(values, _LEAST_FRAMES)

    deviations = moving - mean(moving)[:, None]
    scores = deviations / (np.sqrt(mean(deviations**2))[:, None] + 1e-3)
    first, second = np.triu_indices(len(_MOVING), 1)
    ranks = (~np.isnan(whole)).sum(1, keepdims=True) * np.array([[0.1], [0.5], [0.9]])
    deciles = np.take_along_axis(np.sort(whole, 1), ranks.astype(int), 1)
    return np.hstack(
        [
            mean(whole),
            np.log(mean(np.abs(deviations)) + 0.1),
            *(np.log(mean(np.abs(moving[:, lag:] - moving[:, :-lag])) + 0.05) for lag in (1, 3)),
            mean(np.sign(np.diff(moving[..., [0, 2]], axis=1))),
            mean(scores[..., first] * scores[..., second]),
            np.diff(deciles, axis=1).reshape(len(windows), -1),
        ]
    )


@dataclass(frozen=True)
class Objective:
    """All that turns windows into inputs and targets. It comes from training speech alone."""

    size: Size
    bins: Bins
    tokens: Tokens
    summary_scale: Scale | None

    @classmethod
    def fit(cls, speech: Speech, size: Size, seed: int) -> "Objective":
        rng = np.random.default_rng(seed)
        windows = draw_windows(speech, size, _FITTED_FRAMES // size.window, rng, varied=size.varied)
        bins = Bins.fit(windows[is_speech(windows)], [False] * size.channels)
        summary_scale = Scale.fit(summaries(windows)) if size.summary_weight else None
        return cls(size, bins, Tokens.fit(windows, size, seed), summary_scale)

    def batch(self, windows: np.ndarray, masked: np.ndarray, device: torch.device) -> dict[str, Tensor]:
        """The encoder's arguments. Masked frames are hidden, and only they have labels."""
        bins, labels = self.bins(windows), np.full(masked.shape, IGNORED)
        bins[masked], labels[masked] = MISSING_BIN, self.tokens(windows[masked])
        arrays = {"bins": bins, "attention_mask": is_speech(windows), "labels": labels}
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
