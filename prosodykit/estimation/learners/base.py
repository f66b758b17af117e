"""What a learner supplies, and cross-fitting, written once: every pair of arms on every fold, here or on a cluster."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from prosodykit.encoders.devices import thread_pool
from prosodykit.encoders.frozen.text import DEFAULT_TEXT_MODEL, MULTILINGUAL_TEXT_MODEL
from prosodykit.errors import UsageError
from prosodykit.estimation.design.folds import Design, Fold
from prosodykit.estimation.evidence.arms import Evidence, Scores
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.options import DEFAULT, EstimateOptions
from prosodykit.pools import available_cores
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned
from prosodykit.reading.words import Words, in_english, sentences
from prosodykit.results.estimate import Part

Tick = Callable[[float], None]  # It takes each further share of one fit that is done.

_Answers = TypeVar("_Answers")


@dataclass(frozen=True)
class Run:
    """What a learner may need that is never sent to a worker. `keeps` says that the first fold's model is saved."""

    words: Words
    channels: Channels
    learned: Learned
    options: EstimateOptions
    cluster: Executor | None
    keeps: bool

    def seeds(self, folds: list[Fold]) -> list[int]:
        return np.random.default_rng(self.options.seed).integers(2**31, size=len(folds)).tolist()


@dataclass(frozen=True)
class CrossFit:
    """For each fold, every arm's scores on its test items. Large models also give a record of each fit, and the
    networks to save, built on demand, by their subfolders."""

    scores: list[dict[str, Scores]]
    records: list[dict[str, Any]] = field(default_factory=list)
    networks: dict[str, Callable[[], Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Learner(ABC, Generic[_Answers]):
    """Fits the arms to a target's `answers`, and scores them with its `loss`."""

    evidence: Evidence
    answers: _Answers
    design: Design
    loss: Callable[..., Scores]
    effort: float

    english_text_model: ClassVar[str] = DEFAULT_TEXT_MODEL
    reads_frozen_text: ClassVar[bool] = True  # Otherwise the evidence holds the words, and no model's states.
    most_words: ClassVar[int | None] = None  # in an utterance
    is_quick: ClassVar[bool] = False  # enough for extra fits, such as those on half the training items
    bare_networks: ClassVar[bool] = False  # as in `Losses`
    scored_alone: ClassVar[Sequence[str]] = ()  # Models that have arms of their own, named "MODEL ARM".

    @classmethod
    def check(cls, options: EstimateOptions) -> None:
        if options.sweep or options.steps is not None or options.learning_rate is not None:
            raise UsageError(
                "--sweep, --steps and --learning-rate need --model t5 or --finetune. The default models take --effort."
            )

    @classmethod
    def with_models(cls, options: EstimateOptions, words: Words) -> EstimateOptions:
        """With a checkpoint's name wherever the options leave it to the learner."""
        if options.text_model != DEFAULT:
            return options
        is_english = in_english(sentences(words))
        return replace(options, text_model=cls.english_text_model if is_english else MULTILINGUAL_TEXT_MODEL)

    def prepared(self, folds: list[Fold], run: Run) -> Self:
        """After any work that all of an estimate's cross-fits share."""
        return self

    @abstractmethod
    def cross_fit(self, folds: list[Fold], step: str, run: Run) -> CrossFit:
        """`step` names the work, for progress."""

    @abstractmethod
    def method(self, options: EstimateOptions, channels: Channels, model: Learned) -> str:
        """The models, for a paper's methods."""

    def cautions(self, found: Part, trained_on: int | None) -> list[str]:
        """`trained_on` counts the training items, unless they are so few that the result says so already."""
        return []


class PairedLearner(Learner[_Answers]):
    """Fits each arm that reads prosody together with one that reads its control."""

    @abstractmethod
    def fit(self, context: str, fold: Fold, seed: int, tick: Tick) -> Any:
        """Fit the pair of arms that share `context`."""

    def score(self, fold: Fold, fitted: dict[str, Any]) -> dict[str, Scores]:
        """Every arm's scores, from what `fit` returned for each context: by default, the scores of its two arms."""
        return {arm: scores for pair in fitted.values() for arm, scores in pair.items()}

    @abstractmethod
    def models(self, model: Learned) -> str:
        """What was fitted, as a noun phrase."""

    def method(self, options: EstimateOptions, channels: Channels, model: Learned) -> str:
        text = (
            f"Each entropy is the loss of {self.models(model)}, and an arm without prosody reads a control of the "
            "same shape."
        )
        return f"{text} The frozen encoders were {' and '.join(channels.frozen.values())}." if channels.frozen else text

    def cross_fit(self, folds: list[Fold], step: str, run: Run, already: Sequence[dict[str, Any]] = ()) -> CrossFit:
        """`already` has, for each fold, what was fitted before."""
        contexts, seeds, progress = self.evidence.contexts, run.seeds(folds), run.options.progress
        stopped = threading.Event()
        progress.start(step, len(folds) * len(contexts))

        def fit(index: int, context: str) -> Any:
            share = ProgressShare(progress, stopped)
            share(0)
            fitted = self.fit(context, folds[index], seeds[index], share)
            share.finish()
            return fitted

        def submit(index: int, context: str) -> Future[Any]:
            if run.cluster is None:
                return pool.submit(fit, index, context)
            job = run.cluster.submit(_fit_on_worker, self, context, folds[index], seeds[index])
            job.add_done_callback(lambda _: progress.advance())
            return job

        # Each fit computes on one thread, so the number of cores changes the time and not the result.
        with thread_pool(available_cores(), 1) as pool:
            try:
                # The richest contexts take longest, so they start first.
                jobs = {(i, context): submit(i, context) for context in contexts[::-1] for i in range(len(folds))}
                scores = [
                    self.score(fold, {c: jobs.pop((i, c)).result() for c in contexts} | (already[i] if already else {}))
                    for i, fold in enumerate(folds)
                ]
            finally:
                stopped.set()
        return CrossFit(scores)


@dataclass
class ProgressShare:
    """The `Tick` of a fit that counts as one unit of progress. It ends the fit once the run has `stopped`."""

    progress: Progress
    stopped: threading.Event = field(default_factory=threading.Event)
    done: float = 0.0

    def __call__(self, share: float) -> None:
        if self.stopped.is_set():
            raise CancelledError
        self.done += share
        self.progress.advance(share)

    def finish(self) -> None:
        self(1 - self.done)


def _fit_on_worker(learner: PairedLearner, context: str, fold: Fold, seed: int) -> Any:
    # Other fits may be running in the worker's other threads, so the limits are not lifted afterwards.
    threadpool_limits(1)
    torch.set_num_threads(1)
    return learner.fit(context, fold, seed, lambda _: None)
