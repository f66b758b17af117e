"""What the encoder is trained to do. Each step's batch follows from the seed and the step's number."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from prosodykit import __version__
from prosodykit.encoders.bins import MISSING_BIN, Bins
from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.layers import IGNORED
from prosodykit.encoders.prosody import ProsodyEncoder
from prosodykit.encoders.training import WARM_UP, ResumableTraining
from prosodykit.pretraining.sizes import Size
from prosodykit.pretraining.speech import Speech
from prosodykit.pretraining.targets import Scale, Tokens, summaries, summary_weights
from prosodykit.pretraining.windows import draw_masks, draw_windows, is_speech
from prosodykit.progress import Progress

_FITTED_FRAMES = 1 << 16
_WEIGHT_DECAY = 0.05
# Noise on the mean state makes each statistic take up a direction that stands out, which a linear probe can find.
_STATE_NOISE = 0.2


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
        return cls(
            size, bins, Tokens.fit(windows, size, seed), Scale.fit(summaries(windows)) if size.summary_weight else None
        )

    def batch(self, windows: np.ndarray, masked: np.ndarray, device: torch.device) -> dict[str, Tensor]:
        """The encoder's arguments. Masked frames are hidden, and only they have labels."""
        bins, labels = self.bins(windows), np.full(masked.shape, IGNORED)
        bins[masked], labels[masked] = MISSING_BIN, self.tokens(windows[masked])
        arrays = {"bins": bins, "attention_mask": is_speech(windows), "labels": labels}
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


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
        masked, wanted = (
            batch["labels"] != IGNORED,
            objective.summary_scale(summaries(windows)) * summary_weights(statistics),
        )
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
