"""Cross-fitting, written once: every pair of arms on every fold, side by side on this machine or a cluster."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, Protocol

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from prosodykit.encoders.devices import thread_pool
from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.evidence.arms import Evidence, Scores
from prosodykit.pools import available_cores
from prosodykit.progress import Progress


class Learner(Protocol):
    """What a kind of target supplies: its models, and their loss on test items."""

    @property
    def evidence(self) -> Evidence: ...

    def fit(self, context: str, fold: Fold, seed: int, tick: Callable[[float], None]) -> Any:
        """Fit the pair of arms that share `context`. `tick` takes each further share of the work done."""

    def score(self, fold: Fold, fitted: dict[str, Any]) -> dict[str, Scores]:
        """Every arm's scores on the fold's test items, from what `fit` returned for each context."""


def fold_seeds(seed: int, folds: list[Fold]) -> list[int]:
    return np.random.default_rng(seed).integers(2**31, size=len(folds)).tolist()


def cross_fit(
    learner: Learner,
    folds: list[Fold],
    seed: int,
    step: str,
    progress: Progress,
    cluster: Executor | None = None,
    already: list[dict[str, Any]] | None = None,
) -> dict[str, Scores]:
    """Every arm's scores on the folds' test items, end to end. `already` has, for each fold, what was fitted before."""
    contexts, seeds = learner.evidence.contexts, fold_seeds(seed, folds)
    stopped = threading.Event()
    progress.start(step, len(folds) * len(contexts))

    def fit(index: int, context: str) -> Any:
        done = 0.0

        def tick(share: float) -> None:
            nonlocal done
            if stopped.is_set():
                raise CancelledError
            done += share
            progress.advance(share)

        tick(0)
        fitted = learner.fit(context, folds[index], seeds[index], tick)
        tick(1 - done)
        return fitted

    def submit(index: int, context: str) -> Future[Any]:
        if cluster is None:
            return pool.submit(fit, index, context)
        job = cluster.submit(_fit_on_worker, learner, context, folds[index], seeds[index])
        job.add_done_callback(lambda _: progress.advance())
        return job

    # Each fit computes on one thread, so the number of cores changes the time and not the result.
    with thread_pool(available_cores(), 1) as pool:
        try:
            # The richest contexts take longest, so they start first.
            jobs = {(i, context): submit(i, context) for context in contexts[::-1] for i in range(len(folds))}
            scored = [
                learner.score(fold, {c: jobs.pop((i, c)).result() for c in contexts} | (already[i] if already else {}))
                for i, fold in enumerate(folds)
            ]
        finally:
            stopped.set()
    return join_folds(scored)


def join_folds(scored: list[dict[str, Scores]]) -> dict[str, Scores]:
    return {arm: Scores.join([scores[arm] for scores in scored]) for arm in scored[0]}


def _fit_on_worker(learner: Learner, context: str, fold: Fold, seed: int) -> Any:
    # Other fits may be running in the worker's other threads, so the limits are not lifted afterwards.
    threadpool_limits(1)
    torch.set_num_threads(1)
    return learner.fit(context, fold, seed, lambda _: None)
