"""Training the encoder, and scoring it on held-out speech beside two baselines that need no network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from prosodykit import __version__
from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.prosody import ProsodyEncoder
from prosodykit.encoders.training import WARM_UP, ResumableTraining
from prosodykit.pretraining.objective import (
    LEVELS_AND_RANGES,
    Objective,
    draw_masks,
    draw_windows,
    is_speech,
    summaries,
)
from prosodykit.pretraining.sizes import Size
from prosodykit.pretraining.speech import Speech
from prosodykit.progress import Progress
from prosodykit.reading.labels import IGNORED

_WEIGHT_DECAY = 0.05
# Noise on the mean state makes each statistic take up a direction that stands out, which a linear probe can find.
_STATE_NOISE = 0.2
_SCORED_FRAMES = 1 << 16
_COUNTED_FRAMES = 1 << 19
_FRAMES_AT_ONCE = 1 << 12
_FAR = 3
_PRIOR_COUNT = 20


def new_encoder(size: Size, seed: int) -> ProsodyEncoder:
    """The untrained encoder that a run with this seed starts from."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return ProsodyEncoder(size.config())


def train(
    speech: Speech, objective: Objective, seed: int, progress: Progress
) -> tuple[ProsodyEncoder, ResumableTraining]:
    size, device = objective.size, best_device()
    encoder = new_encoder(size, seed).to(device)
    statistics = len(objective.summary_scale.centre) if objective.summary_scale else 0
    readout = torch.zeros(size.width + 1, statistics, device=device, requires_grad=True)
    emphasis = np.where(np.arange(statistics) < LEVELS_AND_RANGES, 2, 1).astype(np.float32)
    weights = [*encoder.parameters(), *([readout] if statistics else [])]
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    content = (speech.tracks.view(np.uint8).ravel().data, speech.firsts.tobytes(), speech.lengths.tobytes())
    training = ResumableTraining((__version__, repr(size), str(seed), *content), weights, optimiser)

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step])
        windows = draw_windows(speech, size, size.batch, rng, varied=size.varied)
        batch = objective.batch(windows, draw_masks(windows, size, rng), device)
        with fast_math(device):
            output = encoder(**batch)
        if not objective.summary_scale:
            return output.loss
        masked, wanted = batch["labels"] != IGNORED, objective.summary_scale(summaries(windows)) * emphasis
        return output.loss + size.summary_weight * _summary_loss(output.last_hidden_state, masked, readout, wanted, rng)

    if training.done:
        progress.say(f"Resuming at step {training.done:,} of {size.steps:,}.")
    progress.start("Training", size.steps - training.done)
    for _ in training.steps(size.steps, loss_at, lambda done: size.learning_rate * min(done / WARM_UP, 1 - done)):
        progress.advance()
    return encoder.eval(), training


def _summary_loss(
    states: Tensor, masked: Tensor, readout: Tensor, wanted: np.ndarray, rng: np.random.Generator
) -> Tensor:
    """The squared error of a linear reading of the masked frames' mean state. An unknown statistic costs nothing."""
    means = (states.float() * masked[..., None]).sum(1) / masked.sum(1, keepdim=True).clamp(min=1)
    means = means + _STATE_NOISE * torch.from_numpy(rng.standard_normal(means.shape, np.float32)).to(means.device)
    target = torch.from_numpy(wanted).to(means)
    return ((means @ readout[:-1] + readout[-1] - target.nan_to_num()) ** 2 * ~target.isnan()).mean()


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
