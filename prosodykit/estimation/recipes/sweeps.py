"""Running a recipe's fits, here or on a cluster, with a sweep if asked. Finished fits are cached."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from prosodykit.cache import cache_entry
from prosodykit.errors import ProsodyError, import_extra
from prosodykit.estimation.learners.base import ProgressShare, Run
from prosodykit.estimation.learners.network import Decisions
from prosodykit.estimation.recipes.settings import Hyperparameters
from prosodykit.estimation.recipes.training import Tuned, TuningJob, tune
from prosodykit.files import atomic
from prosodykit.hub import fingerprint, load_config
from prosodykit.reading.learned import Learned

# Trials are drawn this many at a time, with or without a cluster, so that it changes the time and not the draws.
_ROUND = 4

_Key = TypeVar("_Key")


def checkpoint_origin(name: str, remedy: str) -> str:
    load_config(name, remedy)
    return fingerprint(name)


def run_jobs(jobs: Mapping[_Key, TuningJob], step: str, run: Run) -> tuple[dict[_Key, Tuned], list[dict[str, Any]]]:
    """Each job's one fit, or its trial with the least development loss; and a record of each, for the result."""
    ordered, trials = list(jobs.values()), run.options.sweep
    fits = len(ordered) * trials + sum(job.keeps for job in ordered) if trials else len(ordered)
    run.options.progress.start(step, fits)
    if trials:
        best = _sweep(ordered, trials, run)
        # Keeping every trial's weights would fill the disk, so the winner is fitted again.
        again = _fit_all([(job, won.settings, True) for job, won in zip(ordered, best, strict=True) if job.keeps], run)
        best = [next(again) if job.keeps else won for job, won in zip(ordered, best, strict=True)]
    else:
        best = list(_fit_all([(job, job.recipe.settings, job.keeps) for job in ordered], run))
    for job, tuned in zip(ordered, best, strict=True):
        if not tuned.step:
            raise ProsodyError(f"The fit of {job.name} diverged: its loss is not finite. Lower --learning-rate.")
    return dict(zip(jobs, best, strict=True)), list(map(_record, ordered, best))


def _sweep(jobs: Sequence[TuningJob], trials: int, run: Run) -> list[Tuned]:
    """Every arm and fold has a study of its own, so no test item has a say in the settings that score it."""
    optuna = import_extra("optuna", "recipes")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    studies = []
    for job in jobs:
        sampler = optuna.samplers.TPESampler(n_startup_trials=2 * _ROUND, seed=job.seed)
        studies.append(optuna.create_study(sampler=sampler))
        studies[-1].enqueue_trial(asdict(job.recipe.settings))
    best: dict[int, Tuned] = {}
    for done in range(0, trials, _ROUND):
        asked = [(i, study.ask()) for i, study in enumerate(studies) for _ in range(min(_ROUND, trials - done))]
        fits = [(jobs[i], jobs[i].recipe.suggest(trial), False) for i, trial in asked]
        for (i, trial), tuned in zip(asked, _fit_all(fits, run), strict=True):
            studies[i].tell(trial, tuned.dev.mean_loss())
            best[i] = min(best.get(i, tuned), tuned, key=lambda each: each.dev.mean_loss() if each.step else np.inf)
    return [best[i] for i in range(len(jobs))]


def _fit_all(fits: list[tuple[TuningJob, Hyperparameters, bool]], run: Run) -> Iterator[Tuned]:
    paths = [cache_entry("fits", job.key, repr(settings), suffix=".npz") for job, settings, _ in fits]
    sent = {}
    for index, (path, (job, settings, keep)) in enumerate(zip(paths, fits, strict=True)):
        if run.cluster and not _stored(path, settings, keep):
            sent[index] = run.cluster.submit(tune, job, settings, keep)
    for index, (path, (job, settings, keep)) in enumerate(zip(paths, fits, strict=True)):
        share = ProgressShare(run.options.progress)
        if (tuned := _stored(path, settings, keep)) is None:
            tuned = sent.pop(index).result() if index in sent else tune(job, settings, keep, share)
            _store(path, tuned)
        share.finish()
        yield tuned


def _store(path: Path, tuned: Tuned) -> None:
    arrays = Learned()
    arrays["step"] = tuned.step
    (arrays / "weights").update(tuned.weights)
    for name, decided in (("dev", tuned.dev), ("test", tuned.test)):
        (arrays / name).update({field: np.asarray(values) for field, values in decided._asdict().items()})
    with atomic(path, through_link=False) as draft:
        arrays.save(draft)


def _stored(path: Path, settings: Hyperparameters, keep: bool) -> Tuned | None:
    if not path.exists():
        return None
    arrays = Learned.load(path, but=None if keep else "weights/")
    dev, test = (
        Decisions(part["items"], torch.from_numpy(part["logits"]), torch.from_numpy(part["answers"]))
        for part in (arrays / "dev", arrays / "test")
    )
    tuned = Tuned(settings, dev, test, int(arrays["step"]), (arrays / "weights").contents())
    return tuned if tuned.weights or not keep else None


def _record(job: TuningJob, tuned: Tuned) -> dict[str, Any]:
    is_unused = {"epochs": tuned.settings.steps, "lora_alpha": not tuned.settings.lora_rank}
    used = {name: value for name, value in asdict(tuned.settings).items() if not is_unused.get(name)}
    settings = {name: value for name, value in used.items() if value or name == "weight_decay"}
    return {"fit": job.name, **settings, "best_step": tuned.step, "dev_loss_nats": tuned.dev.mean_loss()}
