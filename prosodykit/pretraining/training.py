"""The training loop. Each step's batch follows from the seed and the step's number, so a resumed run repeats no step
and ends with the same weights."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit import __version__
from prosodykit.cache import cache_entry
from prosodykit.encoders.bins import MISSING_BIN, Bins
from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.examples import IGNORED
from prosodykit.encoders.prosody import ProsodyEncoder
from prosodykit.encoders.training import Checkpoint
from prosodykit.pretraining.sizes import Size
from prosodykit.pretraining.speech import Speech
from prosodykit.pretraining.targets import Scale, Tokens, summaries, summary_weights
from prosodykit.pretraining.windows import draw_masks, draw_windows, is_speech
from prosodykit.progress import Progress

_FITTED_FRAMES = 1 << 16
_WARM_UP = 0.05
_WEIGHT_DECAY = 0.05
# Noise on the mean state makes each statistic take up a direction that stands out, which a linear probe can find.
_STATE_NOISE = 0.2


@dataclass(frozen=True)
class Task:
    """All that turns windows into inputs and targets. It comes from training speech alone."""

    size: Size
    bins: Bins
    tokens: Tokens
    summary_scale: Scale | None

    @classmethod
    def fit(cls, speech: Speech, size: Size, seed: int) -> "Task":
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


def checkpoint_for(speech: Speech, size: Size, seed: int) -> Checkpoint:
    content = (speech.tracks.view(np.uint8).ravel().data, speech.firsts.tobytes(), speech.lengths.tobytes())
    key = (__version__, repr(size), str(seed), *content)
    return Checkpoint(cache_entry("checkpoints", *key, suffix=".safetensors"))


def train(speech: Speech, task: Task, seed: int, checkpoint: Checkpoint, progress: Progress) -> ProsodyEncoder:
    size, device = task.size, best_device()
    encoder = new_encoder(size, seed).to(device)
    statistics = len(task.summary_scale.centre) if task.summary_scale else 0
    readout = torch.zeros(size.width + 1, statistics, device=device, requires_grad=True)
    weights = [*encoder.parameters(), *([readout] if statistics else [])]
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    done = int((checkpoint.restore(weights, optimiser) or {"step": 0})["step"])
    if done:
        progress.say(f"Resuming at step {done:,} of {size.steps:,}.")
    progress.start("Training", size.steps - done)
    for step in range(done, size.steps):
        rng = np.random.default_rng([seed, step + 1])
        windows = draw_windows(speech, size, size.batch, rng, varied=size.varied)
        batch = task.batch(windows, draw_masks(windows, size, rng), device)
        with fast_math(device):
            output = encoder(**batch)
        loss = output.loss
        if task.summary_scale:
            masked = batch["labels"] != IGNORED
            wanted = task.summary_scale(summaries(windows)) * summary_weights(statistics)
            loss = loss + size.summary_weight * _summary_loss(output.last_hidden_state, masked, readout, wanted, rng)
        share = (step + 0.5) / size.steps
        optimiser.param_groups[0]["lr"] = size.learning_rate * min(share / _WARM_UP, 1 - share)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimiser.step()
        checkpoint.save_if_due(weights, optimiser, {"step": step + 1})
        progress.advance()
    return encoder.eval()


def _summary_loss(
    states: Tensor, masked: Tensor, readout: Tensor, wanted: np.ndarray, rng: np.random.Generator
) -> Tensor:
    """The squared error of a linear reading of the masked frames' mean state. An unknown statistic costs nothing."""
    means = (states.float() * masked[..., None]).sum(1) / masked.sum(1, keepdim=True).clamp(min=1)
    means = means + _STATE_NOISE * torch.from_numpy(rng.standard_normal(means.shape, np.float32)).to(means.device)
    target = torch.from_numpy(wanted).to(means)
    return ((means @ readout[:-1] + readout[-1] - target.nan_to_num()) ** 2 * ~target.isnan()).mean()
