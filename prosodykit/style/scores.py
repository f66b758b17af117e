"""What the probes get right on each test item, fold by fold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.learners.logistic import log_prior
from prosodykit.results.style import BEST
from prosodykit.style.metrics import top_hits
from prosodykit.style.probes import LINEAR, probe


@dataclass(frozen=True)
class Outcome:
    """One entry a test item, but for `probes`, which has one a fold. `losses` are in nats, and mean something only
    for the floor and the linear probe."""

    truth: np.ndarray
    guesses: np.ndarray
    hits: np.ndarray
    losses: np.ndarray
    probes: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, truth: np.ndarray, top: int, family: str) -> "Outcome":
        losses = -scores[np.arange(len(truth)), truth]
        return cls(truth, scores.argmax(1), top_hits(scores, truth, top), losses, np.array([family]))

    @classmethod
    def joined(cls, folds: Sequence["Outcome"]) -> "Outcome":
        return cls(*(np.concatenate([getattr(fold, field.name) for fold in folds]) for field in fields(cls)))


def floor_outcome(labels: np.ndarray, count: int, fold: Fold, top: int) -> Outcome:
    """Naming the classes that are largest in training, whatever the item."""
    prior = log_prior(labels[fold.train], count)
    return Outcome.of(np.tile(prior, (len(fold.test), 1)), labels[fold.test], top, "floor")


def probe_outcomes(
    families: Sequence[str], features: Any, labels: np.ndarray, count: int, fold: Fold, *, top: int, seed: int
) -> dict[str, Outcome]:
    """Each family's outcome; and with several, under `BEST`, that of the one that development data prefers."""
    guesses = {family: probe(family, features, labels, count, fold, top=top, seed=seed) for family in families}
    outcomes = {family: Outcome.of(guess.scores, labels[fold.test], top, family) for family, guess in guesses.items()}
    if len(families) > 1:
        outcomes[BEST] = outcomes[max(families, key=lambda family: guesses[family].merit)]
    return outcomes


def headline_probe(families: Sequence[str]) -> str:
    return BEST if len(families) > 1 else LINEAR
