"""The default learners' networks, each of which serves a real arm and its control: their input and their training."""

import copy
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from scipy import optimize
from torch import Tensor, nn

from prosodykit.encoders.bins import binned
from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.layers import DROPOUT_MASKS, Dropout
from prosodykit.encoders.paired.words import WordBatch, WordDimensions
from prosodykit.errors import ProsodyError
from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.reading.learned import DAMAGED, Learned
from prosodykit.reading.ragged import packed_rows, padded_rows

ROW_MULTIPLE = 4 * DROPOUT_MASKS

_CHECKS = 10
_PATIENCE = 3
_SCORING_WORDS = 2048
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_INITIALISING = threading.Lock()  # Torch initialises weights from one generator that all threads share.


class Batcher:
    """Turns utterances into the input of a pair's network. Bins and vocabulary come from `training` alone."""

    def __init__(
        self,
        evidence: Evidence,
        context: str,
        training: np.ndarray,
        seed: int,
        learned: Learned,
        classes: np.ndarray | None = None,
    ) -> None:
        self._offsets = evidence.offsets
        self._device = best_device()
        rows = evidence.rows_of(training)
        pair = evidence.pair(context, rows, seed)
        self._bins = {False: binned(pair[False], evidence.row_speakers, rows, learned, classes)}
        self._bins[True] = binned(pair[True], evidence.row_speakers, rows, Learned({"bins": learned["bins"]}))
        text = evidence.text if "T" in context else None
        self._tokens: np.ndarray | None
        self._tokens, vocabulary = text.tokens(rows, learned) if text else (None, 0)
        frozen = [text.states[0] if text and text.states else None, evidence.audio_words if "A" in context else None]
        self._frozen = [states for states in frozen if states is not None]
        frozen_width = sum(states.vectors.shape[1] for states in self._frozen)
        self._given = evidence.given.encoding(rows, learned) if evidence.given else None
        given_width = self._given(np.arange(1)).shape[1] if self._given else 0
        self.dimensions = WordDimensions(len(evidence.prosody.features), vocabulary, frozen_width, given_width)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def __call__(self, utterances: np.ndarray, is_control: bool, dropout: Dropout) -> WordBatch:
        rows, owner, _ = packed_rows(self._offsets, utterances, ROW_MULTIPLE)
        frozen = [self.tensor(states[rows]).float() for states in self._frozen]
        return WordBatch(
            utterance=self.tensor(owner),
            position=self.tensor(rows - self._offsets[utterances][owner]),
            lengths=self.tensor(self._offsets[utterances + 1] - self._offsets[utterances]),
            bins=self.tensor(self._bins[is_control][padded_rows(self._offsets, utterances)]),
            is_control=is_control,
            tokens=None if self._tokens is None else self.tensor(self._tokens[rows]),
            frozen=torch.cat(frozen, dim=1) if frozen else None,
            dropout=dropout,
            given=self.tensor(self._given(rows)) if self._given else None,
        )


class Decisions(NamedTuple):
    """What a network decided for some utterances. An item may take many decisions, as a tree does."""

    items: np.ndarray  # [decisions]
    logits: Tensor  # [decisions, classes]
    answers: Tensor  # [decisions]

    def losses(self, sharpness: float = 1.0) -> Tensor:
        return nn.functional.cross_entropy(self.logits * sharpness, self.answers, reduction="none")

    def mean_loss(self, sharpness: float = 1.0) -> float:
        """Infinite for a fit that diverged."""
        return float(np.nan_to_num(self.losses(sharpness).double().mean().item(), nan=math.inf, posinf=math.inf))


@dataclass(frozen=True)
class Decider:
    """A network, and how it decides a batch: `decide(network, utterances, is_control, dropout)`."""

    build: Callable[[], nn.Module]
    decide: Callable[[nn.Module, np.ndarray, bool, Dropout], Decisions]
    lengths: np.ndarray  # of every utterance, in words

    def scoring_batches(self, utterances: np.ndarray) -> list[np.ndarray]:
        return _batches(utterances, self.lengths, _SCORING_WORDS, None)

    @torch.no_grad()
    def predict(self, model: nn.Module, utterances: np.ndarray, is_control: bool) -> Decisions:
        decided = (self.decide(model, batch, is_control, Dropout()) for batch in self.scoring_batches(utterances))
        items, logits, answers = zip(*decided, strict=True)
        return Decisions(np.concatenate(items), torch.cat(logits).cpu(), torch.cat(answers).cpu())


def train(
    decider: Decider, fit: np.ndarray, dev: np.ndarray, *, effort: float, seed: int, tick: Callable[[float], None]
) -> nn.Module:
    """Fit on the utterances `fit`, and return the averaged weights that did best on `dev` over both arms.

    Steps alternate between the arms. Their number follows the corpus's size and `effort`, never the clock, so a
    seed fixes the result. `tick` is told each further share of the work that is done.
    """
    words = int(decider.lengths[fit].sum())
    batch_words = int(np.clip(words / 50, 160, 600))
    epochs = effort * min(12 * (150_000 / words) ** 0.4, 25)
    per_check = 2 * max(math.ceil(epochs * words / batch_words / _CHECKS / 2), 8)
    total = per_check * _CHECKS
    rng = np.random.default_rng(seed)
    dropout = Dropout(0.15 if words > 50_000 else 0.25, rng)
    with _INITIALISING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = decider.build().to(best_device())
    average = copy.deepcopy(model)
    weights: list[Tensor] = list(model.parameters())
    averaged: list[Tensor] = list(average.parameters())
    optimiser = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    stream = chain.from_iterable(_batches(fit, decider.lengths, batch_words, rng) for _ in repeat(None))
    best, best_loss, best_step = average.state_dict(), math.inf, 0
    for step in range(1, total + 1):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(step / (0.04 * total), 1.05 - step / total)
        with fast_math(best_device()):
            decisions = decider.decide(model, next(stream), step % 2 == 0, dropout)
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
                loss = sum(decider.predict(average, dev, control).losses().mean().item() for control in (False, True))
            if loss < best_loss:
                best, best_loss, best_step = copy.deepcopy(average.state_dict()), loss, step
            elif step - best_step >= _PATIENCE * per_check:
                break
    average.load_state_dict(best)
    return average


def calibrate(dev: Decisions) -> float:
    """The factor on the logits that does best on development data."""
    return float(optimize.minimize_scalar(dev.mean_loss, bounds=(0.5, 1.5), options={"xatol": 2e-3}).x)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: weight.cpu().numpy() for name, weight in network.state_dict().items()}


def with_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> nn.Module:
    if odd := set(weights) ^ set(network.state_dict()):
        raise ProsodyError(f"The stored network lacks, or has no use for, the weight '{min(odd)}'. {DAMAGED}")
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in weights.items()})
    return network.to(best_device())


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
