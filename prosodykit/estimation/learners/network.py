"""The default estimator's training loop. It fits a network that serves a real arm and its control, and scores both."""

import copy
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import optimize
from torch import Tensor, nn

from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.layers import Dropout
from prosodykit.errors import ProsodyError
from prosodykit.reading.learned import DAMAGED

_CHECKS = 10
_PATIENCE = 3
_SCORING_WORDS = 2048
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_INITIALISING = threading.Lock()  # Torch initialises weights from one generator that all threads share.


class Decisions(NamedTuple):
    """What a network decided for some utterances. An item may take many decisions, as a tree does."""

    items: np.ndarray  # [decisions]
    logits: Tensor  # [decisions, classes]
    answers: Tensor  # [decisions]

    def losses(self, sharpness: float = 1.0) -> Tensor:
        return nn.functional.cross_entropy(self.logits * sharpness, self.answers, reduction="none")


@dataclass(frozen=True)
class Task:
    """A network, and how it decides a batch: `decide(network, utterances, is_control, dropout)`."""

    build: Callable[[], nn.Module]
    decide: Callable[[nn.Module, np.ndarray, bool, Dropout], Decisions]
    lengths: np.ndarray  # of every utterance, in words


def train(
    task: Task, fit: np.ndarray, dev: np.ndarray, *, effort: float, seed: int, tick: Callable[[float], None]
) -> nn.Module:
    """Fit on the utterances `fit`, and return the averaged weights that did best on `dev` over both arms.

    Steps alternate between the arms. Their number follows the corpus's size and `effort`, never the clock, so a
    seed fixes the result. `tick` is told each further share of the work that is done.
    """
    words = int(task.lengths[fit].sum())
    batch_words = int(np.clip(words / 50, 160, 600))
    epochs = effort * min(12 * (150_000 / words) ** 0.4, 25)
    per_check = 2 * max(math.ceil(epochs * words / batch_words / _CHECKS / 2), 8)
    total = per_check * _CHECKS
    rng = np.random.default_rng(seed)
    dropout = Dropout(0.15 if words > 50_000 else 0.25, rng)
    with _INITIALISING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = task.build().to(best_device())
    average = copy.deepcopy(model)
    weights: list[Tensor] = list(model.parameters())
    averaged: list[Tensor] = list(average.parameters())
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    stream = _endless(fit, task.lengths, batch_words, rng)
    best, best_loss, best_step = average.state_dict(), math.inf, 0
    for step in range(1, total + 1):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(step / (0.04 * total), 1.05 - step / total)
        with fast_math(best_device()):
            decisions = task.decide(model, next(stream), step % 2 == 0, dropout)
        decisions.losses().mean().backward()
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        tick(1 / total)
        if step % 2 == 0:
            with torch.no_grad():
                torch._foreach_lerp_(averaged, weights, min(1.0, 20 / step))
        if step % per_check == 0:
            with fast_math(best_device()):
                loss = sum(
                    predict(task, average, dev, is_control).losses().mean().item() for is_control in (False, True)
                )
            if loss < best_loss:
                best, best_loss, best_step = copy.deepcopy(average.state_dict()), loss, step
            elif step - best_step >= _PATIENCE * per_check:
                break
    average.load_state_dict(best)
    return average


@torch.no_grad()
def predict(task: Task, model: nn.Module, utterances: np.ndarray, is_control: bool) -> Decisions:
    batches = scoring_batches(utterances, task.lengths)
    items, logits, answers = zip(*(task.decide(model, batch, is_control, Dropout()) for batch in batches), strict=True)
    return Decisions(np.concatenate(items), torch.cat(logits).cpu(), torch.cat(answers).cpu())


def calibrate(dev: Decisions) -> float:
    """The factor on the logits that does best on development data."""
    found = optimize.minimize_scalar(
        lambda s: dev.losses(s).double().mean().item(), bounds=(0.5, 1.5), options={"xatol": 2e-3}
    )
    return float(found.x)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}


def with_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> nn.Module:
    if odd := set(weights) ^ set(network.state_dict()):
        raise ProsodyError(f"The stored network lacks, or has no use for, the weight '{min(odd)}'. {DAMAGED}")
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in weights.items()})
    return network.to(best_device())


def scoring_batches(utterances: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    return _batches(utterances, lengths, _SCORING_WORDS, None)


def _batches(
    utterances: np.ndarray, lengths: np.ndarray, words: int, rng: np.random.Generator | None
) -> list[np.ndarray]:
    """Batches of about so many `words`, from utterances of like length. With `rng`, members and order are random."""
    jitter = rng.uniform(0.6, 1.4, len(utterances)) if rng else 1
    ordered = utterances[np.argsort(lengths[utterances] * jitter, kind="stable")]
    filled = np.cumsum(lengths[ordered])
    count = max(1, round(filled[-1] / words))
    parts = np.split(ordered, np.searchsorted(filled, np.arange(1, count) * filled[-1] / count))
    return [parts[i] for i in (rng.permutation(count) if rng else range(count)) if len(parts[i])]


def _endless(fit: np.ndarray, lengths: np.ndarray, words: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from _batches(fit, lengths, words, rng)
