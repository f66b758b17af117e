"""The loss on masked frames of held-out speech, beside two baselines that need no network."""

from dataclasses import dataclass

import numpy as np
import torch

from prosodykit.encoders.devices import fast_math
from prosodykit.encoders.prosody import ProsodyEncoder
from prosodykit.pretraining.speech import Speech
from prosodykit.pretraining.training import Objective
from prosodykit.pretraining.windows import draw_masks, draw_windows, is_speech

_SCORED_FRAMES = 1 << 16
_COUNTED_FRAMES = 1 << 19
_FRAMES_AT_ONCE = 1 << 12
_FAR = 3
_PRIOR_COUNT = 20


@dataclass(frozen=True)
class MaskedLoss:
    """Bits for a masked frame's token: from the tokens' frequencies; from counts given the nearest shown frame's token
    and its distance; and from the encoder."""

    frequency_bits: float
    neighbour_bits: float
    encoder_bits: float


def masked_loss(
    encoder: ProsodyEncoder, objective: Objective, training: Speech, held_out: Speech, seed: int
) -> MaskedLoss:
    """All three on the same frames, which are not varied. The baselines are counted on training speech."""
    size, rng = objective.size, np.random.default_rng([seed, 0, 1])
    at_once = max(_FRAMES_AT_ONCE // size.window, 1)

    def draw(speech: Speech) -> tuple[np.ndarray, np.ndarray]:
        windows = draw_windows(speech, size, at_once, rng, varied=False)
        return windows, draw_masks(windows, size, rng)

    counts = np.zeros((_FAR, size.clusters, size.clusters))
    for _ in range(_COUNTED_FRAMES // _FRAMES_AT_ONCE):
        np.add.at(counts, _cases(objective, *draw(training)), 1)
    frequency = (counts.sum((0, 1)) + 0.5) / (counts.sum() + size.clusters / 2)
    given = (counts + _PRIOR_COUNT * frequency) / (counts.sum(2, keepdims=True) + _PRIOR_COUNT)
    nats, frames = np.zeros(3), 0
    for _ in range(_SCORED_FRAMES // _FRAMES_AT_ONCE):
        windows, masked = draw(held_out)
        cases = _cases(objective, windows, masked)
        with torch.no_grad(), fast_math(encoder.device):
            loss = encoder(**objective.batch(windows, masked, encoder.device)).loss.item()
        nats += -np.log(frequency[cases[2]]).sum(), -np.log(given[cases]).sum(), loss * masked.sum()
        frames += masked.sum()
    return MaskedLoss(*(nats / frames / np.log(2)).tolist())


def _cases(objective: Objective, windows: np.ndarray, masked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each masked frame: the distance to the nearest shown one, less 1; that frame's token; and its own."""
    window, frame = np.nonzero(masked)
    shown = (is_speech(windows) & ~masked)[window]
    distances = np.where(shown, np.abs(np.arange(masked.shape[1]) - frame[:, None]), masked.shape[1])
    # Where nothing is shown, the answer must not stand in for a neighbour.
    neighbours = objective.tokens(windows[window, distances.argmin(1)]) * shown.any(1)
    return distances.min(1).clip(max=_FAR) - 1, neighbours, objective.tokens(windows[masked])
