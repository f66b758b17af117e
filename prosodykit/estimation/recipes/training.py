"""One fit of a large model, through accelerate. A seed fixes it, and an interrupted one resumes where it was."""

import hashlib
import math
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit import __version__
from prosodykit.encoders.devices import accelerator
from prosodykit.encoders.examples import Examples, pad
from prosodykit.encoders.training import WARM_UP, ResumableTraining
from prosodykit.errors import import_extra
from prosodykit.estimation.learners.base import Tick
from prosodykit.estimation.learners.network import Decisions, weights_of, with_weights
from prosodykit.estimation.recipes.settings import Hyperparameters, Recipe
from prosodykit.reading.clips import clips_digest

_SCORING_BATCH = 32
_ONE_AT_A_TIME = threading.Lock()  # Dropout draws from one generator that all threads share.


@dataclass(frozen=True)
class Tuned:
    """The decisions of the weights that did best on `dev`, which were reached at `step`; and those, if asked for."""

    settings: Hyperparameters
    dev: Decisions
    test: Decisions
    step: int
    weights: dict[str, np.ndarray]


@dataclass(frozen=True)
class TuningJob:
    """A model to fit and score. `origin` must change whenever what `build` makes does. `parts` are the examples to
    fit, develop and test on. `keeps` says that its weights are wanted afterwards."""

    name: str
    build: Callable[[], Any]
    origin: str
    parts: Sequence[Examples]
    seed: int
    recipe: Recipe
    keeps: bool

    @cached_property
    def key(self) -> str:
        digest = hashlib.sha256(repr((__version__, self.origin, self.seed)).encode())
        for part in self.parts:
            for column, arrays in sorted(part.columns.items()):
                digest.update(repr((column, [np.shape(array) for array in arrays])).encode())
                digest.update(np.concatenate(arrays, axis=None).astype(np.int32).tobytes())
            digest.update(clips_digest(part.clips or []))
        return digest.hexdigest()

    def rebuilt(self, tuned: Tuned) -> Any:
        return with_weights(self.build(), tuned.weights)


def tune(job: TuningJob, settings: Hyperparameters, keep: bool, tick: Tick = lambda _: None) -> Tuned:
    machine = accelerator()
    with _ONE_AT_A_TIME, torch.random.fork_rng():
        torch.manual_seed(job.seed)
        model = job.build()
        if settings.lora_rank:
            _add_adapters(model.encoders["text"], settings)
        training = _train(machine, model.to(machine.device), job, settings, tick)
        with machine.autocast():
            dev, test = (decide(model, part) for part in job.parts[1:])
    if keep:
        _merge_adapters(model)
    machine.free_memory()
    training.forget()
    return Tuned(settings, dev, test, int(training.marks["best_step"]), weights_of(model) if keep else {})


def _train(machine: Any, model: nn.Module, job: TuningJob, settings: Hyperparameters, tick: Tick) -> ResumableTraining:
    fit, dev, _ = job.parts
    per_epoch = math.ceil(len(fit) / settings.batch_size)
    total = settings.steps or math.ceil(settings.epochs * per_epoch)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    best = [weight.detach().cpu().clone() for weight in weights]
    training = ResumableTraining((job.key, repr(settings)), weights, torch.optim.AdamW(groups, fused=True), best)
    marks = training.marks = {"best_step": 0, "best_loss": math.inf} | training.marks
    tick(training.done / total)
    # A batch of short utterances has few labels, and each must count as much as one in a long batch.
    labels_a_batch = sum(int((labels >= 0).sum()) for labels in fit.columns["labels"]) / per_epoch
    batches = lru_cache(1)(lambda epoch: _batches(fit.lengths, per_epoch, np.random.default_rng([job.seed, epoch])))

    def loss_at(step: int) -> Tensor:
        torch.manual_seed(job.seed * 1_000_003 + step)
        epoch, place = divmod(step - 1, per_epoch)
        batch = pad([fit[index] for index in batches(epoch)[place]]).to(machine.device)
        with machine.autocast():
            loss = model.train()(**batch).loss
        return loss * (batch["labels"] >= 0).sum() / labels_a_batch

    for step in training.steps(total, loss_at, lambda done: settings.learning_rate * _rate(settings.schedule, done)):
        tick(1 / total)
        if step % per_epoch == 0 or step == total:
            with machine.autocast():
                dev_loss = decide(model, dev).mean_loss()
            if dev_loss < marks["best_loss"]:
                marks |= {"best_step": step, "best_loss": dev_loss}
                _copy(weights, best)
            elif settings.patience and step - marks["best_step"] >= settings.patience * per_epoch:
                break
    _copy(best, weights)
    return training


@torch.no_grad()
def _copy(sources: list[Any], targets: list[Any]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _rate(schedule: str, done: float) -> float:
    decay = 1 - done if schedule == "linear" else (1 + math.cos(math.pi * done)) / 2
    return min(done / WARM_UP, 1) * decay


def _batches(lengths: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Utterances of like length go together, which spares padding."""
    parts = np.array_split(np.argsort(lengths * rng.uniform(0.6, 1.4, len(lengths))), count)
    return [parts[index] for index in rng.permutation(count)]


def scoring_batches(examples: Examples) -> list[np.ndarray]:
    return np.array_split(np.argsort(examples.lengths, kind="stable"), math.ceil(len(examples) / _SCORING_BATCH))


@torch.no_grad()
def decide(model: Any, examples: Examples) -> Decisions:
    """One decision for each label, in the examples' order. Its item is its example's index."""
    items, logits, answers = [], [], []
    for indices in scoring_batches(examples):
        batch = pad([examples[index] for index in indices]).to(model.device)
        labelled: Tensor = batch["labels"] >= 0
        items.append(indices[labelled.nonzero()[:, 0].cpu().numpy()])
        logits.append(model.eval()(**batch).logits[labelled].cpu())
        answers.append(batch["labels"][labelled].cpu())
    order = np.argsort(np.concatenate(items), kind="stable")
    return Decisions(np.concatenate(items)[order], torch.cat(logits)[order], torch.cat(answers)[order])


def _add_adapters(encoder: nn.Module, settings: Hyperparameters) -> None:
    peft = import_extra("peft", "recipes")
    lora = peft.LoraConfig(r=settings.lora_rank, lora_alpha=settings.lora_alpha, target_modules="all-linear")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        peft.inject_adapter_in_model(lora, encoder)


def _merge_adapters(model: nn.Module) -> None:
    """Fold LoRA's weights into the layers that they adapt, so that the saved model needs no peft."""
    for name, layer in list(model.named_modules()):
        if hasattr(layer, "base_layer"):
            adapted: Any = layer
            adapted.merge()
            model.set_submodule(name, adapted.base_layer)
