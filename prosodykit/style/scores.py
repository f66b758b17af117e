"""What the probes get right on each test item, fold by fold; and the scores' means across speakers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy import stats

from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.learners.logistic import log_prior
from prosodykit.results.statistics import Quantity, signed_rank_p, student
from prosodykit.results.style import BEST, Across, Score
from prosodykit.style.metrics import top_hits
from prosodykit.style.probes import LINEAR, probe

_CONTRASTS = ("over_length", "over_tfidf", "over_function_words")


@dataclass(frozen=True)
class ProbeOutcome:
    """One entry a test item, but for `probes`, which has one a fold. `losses` are in nats, and mean something only
    for the floor and the linear probe."""

    truth: np.ndarray
    guesses: np.ndarray
    hits: np.ndarray
    losses: np.ndarray
    probes: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, truth: np.ndarray, top: int, family: str) -> "ProbeOutcome":
        losses = -scores[np.arange(len(truth)), truth]
        return cls(truth, scores.argmax(1), top_hits(scores, truth, top), losses, np.array([family]))

    @classmethod
    def joined(cls, folds: Sequence["ProbeOutcome"]) -> "ProbeOutcome":
        return cls(*(np.concatenate([getattr(fold, field.name) for fold in folds]) for field in fields(cls)))


def floor_outcome(labels: np.ndarray, count: int, fold: Fold, top: int) -> ProbeOutcome:
    """Naming the classes that are largest in training, whatever the item."""
    prior = log_prior(labels[fold.train], count)
    return ProbeOutcome.of(np.tile(prior, (len(fold.test), 1)), labels[fold.test], top, "floor")


def probe_outcomes(
    families: Sequence[str], features: Any, labels: np.ndarray, count: int, fold: Fold, *, top: int, seed: int
) -> dict[str, ProbeOutcome]:
    """Each family's outcome; and with several, under `BEST`, that of the one that development data prefers."""
    guesses = {family: probe(family, features, labels, count, fold, top=top, seed=seed) for family in families}
    outcomes = {
        family: ProbeOutcome.of(guess.scores, labels[fold.test], top, family) for family, guess in guesses.items()
    }
    if len(families) > 1:
        outcomes[BEST] = outcomes[max(families, key=lambda family: guesses[family].merit)]
    return outcomes


def headline_probe(families: Sequence[str]) -> str:
    return BEST if len(families) > 1 else LINEAR


def across_speakers(scores: Sequence[Score]) -> list[Across]:
    """One entry for each speech space and text arm, given two speakers or more. A speaker is one observation,
    however much they said."""
    cells: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        cells[score.speech, score.text].append(score)
    entries = []
    for (speech, text), cell in cells.items():
        quoted = [score for score in cell if score.headline]
        if len(quoted) > 1:
            contrasts = {name: [getattr(score, name) for score in quoted] for name in _CONTRASTS}
            contrasts["bits"] = [score.bits for score in cell if score.probe == LINEAR]
            entries.append(
                Across(
                    speech=speech,
                    text=text,
                    speakers=len(quoted),
                    above_floor=sum(score.lift.low > 0 for score in quoted),
                    top3=float(np.mean([score.top3 for score in quoted])),
                    floor_top3=float(np.mean([score.floor_top3 for score in quoted])),
                    lift=speakers_mean([score.lift for score in quoted]),
                    **{name: speakers_mean(found) for name, found in contrasts.items() if found[0]},
                )
            )
    return entries


def speakers_mean(found: Sequence[Quantity]) -> Quantity:
    """A few speakers may agree by luck, so the error is never less than their own intervals imply."""
    values, freedom = np.array([quantity.value for quantity in found]), len(found) - 1
    own = np.linalg.norm([quantity.high - quantity.value for quantity in found]) / stats.norm.ppf(0.975) / len(found)
    mean = student(values.mean(), max(stats.sem(values), own), freedom)
    return replace(mean, wilcoxon_p=signed_rank_p(values))
