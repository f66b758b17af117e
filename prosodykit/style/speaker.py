"""The test for one speaker in one speech space.

Each fold erases length and finds clusters on its own training sources, so test utterances shape neither the labels'
meaning nor the probes.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from prosodykit.progress import Progress
from prosodykit.results.statistics import Losses, Quantity
from prosodykit.results.style import BEST, CONTENT_WORDS, COUNTING_ARMS, FUNCTION_WORDS, LENGTH, TFIDF, Partition, Score
from prosodykit.style.clusters import TOP, cluster, describe
from prosodykit.style.inputs.erasure import erase_length
from prosodykit.style.inputs.folds import Split
from prosodykit.style.inputs.spaces import Space
from prosodykit.style.inputs.texts import Texts
from prosodykit.style.inputs.utterances import Utterances
from prosodykit.style.metrics import chance_f1, f1_terms, geometry, interval, mean_of
from prosodykit.style.options import StyleOptions
from prosodykit.style.probes import LINEAR
from prosodykit.style.scores import ProbeOutcome, floor_outcome, headline_probe, probe_outcomes

# Below this many utterances, starting threads for each small product costs more than it saves.
_THREADED_UTTERANCES = 5000


@dataclass(frozen=True)
class Finding:
    partition: Partition
    scores: list[Score]
    assignments: pa.Table
    is_english: bool


def limited_threads(utterances: int) -> threadpool_limits:
    return threadpool_limits(1 if utterances < _THREADED_UTTERANCES else None)


def analyse_speaker(
    utterances: Utterances,
    spaces: list[Space],
    vectors: dict[str, np.ndarray],
    split: Split,
    options: StyleOptions,
    progress: Progress,
) -> list[Finding]:
    """One finding for each space. `progress` advances by a fold's training utterances for each arm and space."""
    texts = Texts.of(utterances, vectors)
    with limited_threads(len(utterances)):
        return [_in_space(utterances, space, texts, split, options, progress) for space in spaces]


def _in_space(
    utterances: Utterances, space: Space, texts: Texts, split: Split, options: StyleOptions, progress: Progress
) -> Finding:
    count, seed = split.clusters(options.clusters), options.seed
    trainings = [*(fold.train for fold in split.folds), *split.refits]
    erasures = (erase_length(space, utterances.sizes, utterances.durations_s, training) for training in trainings)
    erased = next(erasures)
    clusterings = [cluster(erased.values, trainings[0], count, seed)]
    clusterings += [cluster(e.values, train, count, seed) for e, train in zip(erasures, trainings[1:], strict=True)]
    stability = np.mean([adjusted_rand_score(clusterings[0].labels, other.labels) for other in clusterings[1:]])
    partition, assignments = describe(utterances, space.name, split, erased, clusterings[0], float(stability))
    del erased

    floors, outcomes, shapes = [], defaultdict(list), {}
    # With three clusters top-3 cannot miss, and would choose a probe blindly.
    top = TOP if count > TOP else 1
    for index, (fold, clustering) in enumerate(zip(split.folds, clusterings, strict=False)):
        labels = clustering.labels
        floors.append(_in_fold(floor_outcome(labels, count, fold, top), index, count))
        for arm, features in texts.arms(fold.train):
            if not index:
                shapes[arm] = geometry(features, labels, seed)
            found = probe_outcomes(options.probe, features, labels, count, fold, top=top, seed=seed)
            for family, outcome in found.items():
                outcomes[arm, family].append(_in_fold(outcome, index, count))
            progress.advance(len(fold.train))
    floor, tested, headline = ProbeOutcome.joined(floors), split.tested(), headline_probe(options.probe)
    scores = [
        _score(partition, arm, family, outcomes, floor, tested, headline, shapes[arm]) for arm, family in outcomes
    ]
    return Finding(partition, scores, assignments, texts.is_english)


def _in_fold(outcome: ProbeOutcome, index: int, count: int) -> ProbeOutcome:
    """Each fold's clusters are classes of their own."""
    hits = outcome.hits if count > TOP else np.ones_like(outcome.hits)
    return replace(outcome, truth=outcome.truth + index * count, guesses=outcome.guesses + index * count, hits=hits)


def _score(
    partition: Partition,
    arm: str,
    family: str,
    outcomes: dict[tuple[str, str], list[ProbeOutcome]],
    floor: ProbeOutcome,
    tested: Losses,
    headline: str,
    shape: dict[str, Any],
) -> Score:
    folds = outcomes[arm, family]
    own = ProbeOutcome.joined(folds)

    def over(other: str, applies: bool) -> Quantity | None:
        return mean_of(own.hits - ProbeOutcome.joined(outcomes[other, family]).hits, tested) if applies else None

    def bits(baseline: ProbeOutcome, applies: bool) -> Quantity | None:
        losses = replace(tested, arms={"Y": floor.losses})
        return losses.mean(baseline.losses - own.losses, (), "bits") if applies and family == LINEAR else None

    terms, floor_terms = f1_terms(own.truth, own.guesses), f1_terms(floor.truth, floor.guesses)
    top3, f1 = mean_of(own.hits, tested), mean_of(terms, tested)
    return Score(
        speaker=partition.speaker,
        speech=partition.speech,
        text=arm,
        probe=family,
        headline=family == headline,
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
        over_length=over(LENGTH, arm != LENGTH),
        over_tfidf=over(TFIDF, arm not in COUNTING_ARMS),
        over_function_words=over(FUNCTION_WORDS, arm == CONTENT_WORDS),
        bits=bits(floor, True),
        bits_over_length=bits(ProbeOutcome.joined(outcomes[LENGTH, LINEAR]), arm != LENGTH),
        **shape,
    )
