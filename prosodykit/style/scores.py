"""From the probes' outcomes to a speaker's scores, with their lifts and intervals; and their means across speakers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from prosodykit.results.statistics import Losses, Quantity, signed_rank_p, student
from prosodykit.results.style import BEST, CONTENT_WORDS, COUNTING_ARMS, FUNCTION_WORDS, LENGTH, TFIDF, Across, Score
from prosodykit.style.metrics import chance_f1, f1_terms, interval, mean_of
from prosodykit.style.probes import LINEAR, ProbeOutcome, headline_probe, joined

_CONTRASTS = ("over_length", "over_tfidf", "over_function_words")


def arm_scores(
    arm: str, outcomes: dict[str, dict[str, list[ProbeOutcome]]], floor: ProbeOutcome, tested: Losses, **shared: Any
) -> Iterator[Score]:
    """One for each probe. `outcomes` is by arm, probe and fold, and `shared` has the fields that no probe changes."""
    floor_terms, losses = f1_terms(floor.truth, floor.guesses), replace(tested, arms={"Y": floor.losses})
    for family, folds in outcomes[arm].items():
        own = joined(folds)
        length, tfidf, function = (joined(outcomes[rival][family]) for rival in (LENGTH, TFIDF, FUNCTION_WORDS))
        terms, linear = f1_terms(own.truth, own.guesses), family == LINEAR
        top3, f1 = mean_of(own.hits, tested), mean_of(terms, tested)
        yield Score(
            text=arm,
            probe=family,
            headline=family == headline_probe(list(outcomes[arm])),
            chosen=own.probes.tolist() if family == BEST else [],
            items=len(own.truth),
            sources=len(np.unique(tested.groups)),
            top3=top3.value,
            top3_interval=interval(top3),
            floor_top3=float(floor.hits.mean()),
            lift=mean_of(own.hits - floor.hits, tested),
            f1=f1.value,
            f1_interval=interval(f1),
            floor_f1=float(floor_terms.mean()),
            chance_f1=sum(chance_f1(fold.truth, fold.guesses) * len(fold.truth) for fold in folds) / len(own.truth),
            f1_lift=mean_of(terms - floor_terms, tested),
            over_length=mean_of(own.hits - length.hits, tested) if arm != LENGTH else None,
            over_tfidf=mean_of(own.hits - tfidf.hits, tested) if arm not in COUNTING_ARMS else None,
            over_function_words=mean_of(own.hits - function.hits, tested) if arm == CONTENT_WORDS else None,
            bits=losses.mean(floor.losses - own.losses, (), "bits") if linear else None,
            bits_over_length=losses.mean(length.losses - own.losses, (), "bits") if linear and arm != LENGTH else None,
            **shared,
        )


def across_speakers(scores: Sequence[Score]) -> Iterator[Across]:
    """One entry for each speech space and text arm, given two speakers or more. A speaker is one observation,
    however much they said."""
    cells: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        cells[score.speech, score.text].append(score)
    for (speech, text), cell in cells.items():
        quoted = [score for score in cell if score.headline]
        if len(quoted) < 2:
            continue
        contrasts = {name: [getattr(score, name) for score in quoted] for name in _CONTRASTS}
        contrasts["bits"] = [score.bits for score in cell if score.probe == LINEAR]
        yield Across(
            speech=speech,
            text=text,
            speakers=len(quoted),
            above_floor=sum(score.lift.low > 0 for score in quoted),
            top3=float(np.mean([score.top3 for score in quoted])),
            floor_top3=float(np.mean([score.floor_top3 for score in quoted])),
            lift=speakers_mean([score.lift for score in quoted]),
            **{name: speakers_mean(found) for name, found in contrasts.items() if found[0]},
        )


def speakers_mean(found: Sequence[Quantity]) -> Quantity:
    """A few speakers may agree by luck, so the error is never less than their own intervals imply."""
    values, freedom = np.array([quantity.value for quantity in found]), len(found) - 1
    own = np.linalg.norm([quantity.high - quantity.value for quantity in found]) / stats.norm.ppf(0.975) / len(found)
    mean = student(values.mean(), max(stats.sem(values), own), freedom)
    return replace(mean, wilcoxon_p=signed_rank_p(values))
