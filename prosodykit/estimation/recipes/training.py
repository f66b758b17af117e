"""One fit of a large model, through accelerate. A seed fixes it, and an interrupted one resumes where it was."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit.cache import cache_entry
from prosodykit.encoders.devices import accelerator
from prosodykit.encoders.examples import Examples, pad
from prosodykit.encoders.training import Checkpoint
from prosodykit.estimation.learners.network import Decisions, weights_of
from prosodykit.estimation.recipes.settings import Settings

_SCORING_BATCH = 32
_WARM_UP = 0.05
_ONE_AT_A_TIME = threading.Lock()  # Dropout draws from one generator that all threads share.


@dataclass(frozen=True)
class Job:
    """A model to fit and score. `key` is a digest of the model's origin and of all the examples."""

    name: str
    build: Callable[[Settings], Any]
    fit: Examples
    dev: Examples
    test: Examples
    seed: int
    key: str


@dataclass(frozen=True)
class Outcome:
    """The decisions of the weights that did best on `dev`, which were reached at `step`; and those, if asked for."""

    settings: Settings
    dev: Decisions
    test: Decisions
    step: int
    weights: dict[str, np.ndarray]

    @property
    def loss(self) -> float:
        return _mean_loss(self.dev)


def tune(job: Job, settings: Settings, keep: bool, tick: Callable[[float], None] = lambda _: None) -> Outcome:
    """`tick` is told each further share of the steps that is done."""
    machine = accelerator()
    checkpoint = Checkpoint(cache_entry("checkpoints", job.key, repr(settings), suffix=".safetensors"))
    with _ONE_AT_A_TIME, torch.random.fork_rng():
        torch.manual_seed(job.seed)
        model = job.build(settings).to(machine.device)
        step = _train(machine, model, job, settings, checkpoint, tick)
        with machine.autocast():
            dev, test = decide(model, job.dev), decide(model, job.test)
    for part in [part for part in model.modules() if "peft_config" in vars(part)] * keep:
        _merge_adapters(part)
    machine.free_memory()
    checkpoint.clear()
    return Outcome(settings, dev, test, step, weights_of(model) if keep else {})


def _train(
    machine: Any, model: nn.Module, job: Job, settings: Settings, checkpoint: Checkpoint, tick: Callable[[float], None]
) -> int:
    per_epoch = math.ceil(len(job.fit) / settings.batch_size)
    total = settings.steps or math.ceil(settings.epochs * per_epoch)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [w for w in weights if (w.ndim > 1) == decays], "weight_decay": settings.weight_decay * decays}
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    best = [weight.detach().cpu().clone() for weight in weights]
    marks = checkpoint.restore([*weights, *best], optimiser) or {"step": 0, "best_step": 0, "best_loss": math.inf}
    tick(marks["step"] / total)
    # A batch of short utterances has few labels, and each must count as much as one in a long batch.
    labels_a_batch = sum(int((labels >= 0).sum()) for labels in job.fit.columns["labels"]) / per_epoch
    batches = lru_cache(1)(lambda epoch: _batches(job.fit.lengths, per_epoch, np.random.default_rng([job.seed, epoch])))
    for step in range(int(marks["step"]) + 1, total + 1):
        torch.manual_seed(job.seed * 1_000_003 + step)
        epoch, place = divmod(step - 1, per_epoch)
        batch = pad([job.fit[index] for index in batches(epoch)[place]]).to(machine.device)
        for group in optimiser.param_groups:
            group["lr"] = settings.learning_rate * _rate(settings.schedule, (step - 0.5) / total)
        with machine.autocast():
            loss = model.train()(**batch).loss
        machine.backward(loss * (batch["labels"] >= 0).sum() / labels_a_batch)
        machine.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        tick(1 / total)
        if step % per_epoch == 0 or step == total:
            with machine.autocast():
                dev_loss = _mean_loss(decide(model, job.dev))
            if dev_loss < marks["best_loss"]:
                marks |= {"best_step": step, "best_loss": dev_loss}
                _copy(weights, best)
            elif settings.patience and step - marks["best_step"] >= settings.patience * per_epoch:
                break
        checkpoint.save_if_due([*weights, *best], optimiser, marks | {"step": step})
    _copy(best, weights)
    return int(marks["best_step"])


def _mean_loss(decided: Decisions) -> float:
    return float(np.nan_to_num(decided.losses().double().mean().item(), nan=math.inf, posinf=math.inf))


@torch.no_grad()
def _copy(sources: list[Any], targets: list[Any]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _rate(schedule: str, done: float) -> float:
    decay = 1 - done if schedule == "linear" else (1 + math.cos(math.pi * done)) / 2
    return min(done / _WARM_UP, 1) * decay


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


def _merge_adapters(encoder: nn.Module) -> None:
    """Fold LoRA's weights into the layers that they adapt, so that the saved model needs no peft."""
    for name, layer in list(encoder.named_modules()):
        if hasattr(layer, "base_layer"):
            adapted: Any = layer
            adapted.merge()
            encoder.set_submodule(name, adapted.base_layer)
