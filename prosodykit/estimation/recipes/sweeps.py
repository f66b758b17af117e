"""Running a recipe's fits, here or on a cluster, with a sweep if asked. Finished fits are cached."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch

from prosodykit import __version__
from prosodykit.cache import cache_entry
from prosodykit.encoders.examples import Examples
from prosodykit.errors import ProsodyError, import_extra
from prosodykit.estimation.learners.network import Decisions
from prosodykit.estimation.recipes.settings import Recipe, Settings
from prosodykit.estimation.recipes.training import Job, Outcome, tune
from prosodykit.files import atomic
from prosodykit.hub import fingerprint, load_config
from prosodykit.progress import Progress
from prosodykit.reading.clips import clips_digest
from prosodykit.reading.learned import Learned

# Trials are drawn this many at a time, with or without a cluster, so that it changes the time and not the draws.
_ROUND = 4


@dataclass(frozen=True)
class Plan:
    """A job, how to train it, and whether its weights are wanted afterwards."""

    job: Job
    recipe: Recipe
    keep: bool = False


def make_job(name: str, build: Callable[[Settings], Any], origin: str, parts: Sequence[Examples], seed: int) -> Job:
    """`parts` are the examples to fit, develop and test on. `origin` must change whenever what `build` makes does."""
    digest = hashlib.sha256(repr((__version__, origin, seed)).encode())
    for part in parts:
        for column, arrays in sorted(part.columns.items()):
            digest.update(repr((column, [np.shape(array) for array in arrays])).encode())
            digest.update(np.concatenate(arrays, axis=None).astype(np.int32).tobytes())
        digest.update(clips_digest(part.clips or []))
    fit, dev, test = parts
    return Job(name, build, fit, dev, test, seed, digest.hexdigest())


def checkpoint_origin(name: str, remedy: str) -> str:
    load_config(name, remedy)
    return fingerprint(name)


def run_plans(plans: Sequence[Plan], step: str, progress: Progress, cluster: Executor | None) -> list[Outcome]:
    """Each plan's outcome: of its one fit, or of the trial with the least development loss."""
    trials = plans[0].recipe.trials
    progress.start(step, len(plans) * (trials or 1) + sum(plan.keep for plan in plans) * bool(trials))
    if trials:
        best = _sweep(plans, trials, progress, cluster)
        # Keeping every trial's weights would fill the disk, so the winner is fitted again.
        again = _fit_all(
            [(p.job, o.settings, True) for p, o in zip(plans, best, strict=True) if p.keep], progress, cluster
        )
        best = [next(again) if plan.keep else outcome for plan, outcome in zip(plans, best, strict=True)]
    else:
        best = list(_fit_all([(plan.job, plan.recipe.settings, plan.keep) for plan in plans], progress, cluster))
    for plan, outcome in zip(plans, best, strict=True):
        if not outcome.step:
            raise ProsodyError(f"The fit of {plan.job.name} diverged: its loss is not finite. Lower --learning-rate.")
    return best


def _sweep(plans: Sequence[Plan], trials: int, progress: Progress, cluster: Executor | None) -> list[Outcome]:
    """Every arm and fold has a study of its own, so no test item has a say in the settings that score it."""
    optuna = import_extra("optuna", "recipes")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    studies = []
    for plan in plans:
        sampler = optuna.samplers.TPESampler(n_startup_trials=2 * _ROUND, seed=plan.job.seed)
        studies.append(optuna.create_study(sampler=sampler))
        studies[-1].enqueue_trial(asdict(plan.recipe.settings))
    best: dict[int, Outcome] = {}
    for done in range(0, trials, _ROUND):
        asked = [(i, study.ask()) for i, study in enumerate(studies) for _ in range(min(_ROUND, trials - done))]
        fits = [(plans[i].job, plans[i].recipe.suggest(trial), False) for i, trial in asked]
        for (i, trial), outcome in zip(asked, _fit_all(fits, progress, cluster), strict=True):
            studies[i].tell(trial, outcome.loss)
            best[i] = min(best.get(i, outcome), outcome, key=lambda each: each.loss if each.step else np.inf)
    return [best[i] for i in range(len(plans))]


def _fit_all(fits: list[tuple[Job, Settings, bool]], progress: Progress, cluster: Executor | None) -> Iterator[Outcome]:
    paths = [cache_entry("fits", job.key, repr(settings), suffix=".npz") for job, settings, _ in fits]
    sent = {}
    for index, (path, (job, settings, keep)) in enumerate(zip(paths, fits, strict=True)):
        if cluster and not _stored(path, settings, keep):
            sent[index] = cluster.submit(tune, job, settings, keep)
    for index, (path, (job, settings, keep)) in enumerate(zip(paths, fits, strict=True)):
        done = 0.0

        def tick(share: float) -> None:
            nonlocal done
            done += share
            progress.advance(share)

        if (outcome := _stored(path, settings, keep)) is None:
            outcome = sent.pop(index).result() if index in sent else tune(job, settings, keep, tick)
            _store(path, outcome)
        tick(1 - done)
        yield outcome


def _store(path: Path, outcome: Outcome) -> None:
    arrays = Learned()
    arrays["step"] = outcome.step
    (arrays / "weights").update(outcome.weights)
    for name, decided in (("dev", outcome.dev), ("test", outcome.test)):
        (arrays / name).update({field: np.asarray(values) for field, values in decided._asdict().items()})
    with atomic(path, through_link=False) as draft:
        arrays.save(draft)


def _stored(path: Path, settings: Settings, keep: bool) -> Outcome | None:
    try:
        arrays = Learned.load(path, but=None if keep else "weights/")
    except (OSError, ValueError, EOFError, BadZipFile):
        return None
    dev, test = (
        Decisions(part["items"], torch.from_numpy(part["logits"]), torch.from_numpy(part["answers"]))
        for part in (arrays / "dev", arrays / "test")
    )
    outcome = Outcome(settings, dev, test, int(arrays["step"]), (arrays / "weights").contents())
    return outcome if outcome.weights or not keep else None


def describe(plan: Plan, outcome: Outcome) -> dict[str, Any]:
    """A fit's settings and development loss, for the result."""
    used = replace(outcome.settings, epochs=0) if outcome.settings.steps else outcome.settings
    unused = {"lora_alpha"} if not used.lora_rank else set()
    settings = {
        name: value for name, value in asdict(used).items() if name not in unused and (value or name == "weight_decay")
    }
    return {"fit": plan.job.name, **settings, "best_step": outcome.step, "dev_loss_nats": outcome.loss}
