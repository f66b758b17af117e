"""The test for one speaker in one speech space.

Each fold erases length and finds clusters on its own training sources, so test utterances shape neither the labels'
meaning nor the probes.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from prosodykit.progress import Progress
from prosodykit.results.style import Partition, Score
from prosodykit.style.clusters import TOP, cluster, describe
from prosodykit.style.inputs.erasure import erase_length
from prosodykit.style.inputs.folds import Split, tested_items
from prosodykit.style.inputs.spaces import Space
from prosodykit.style.inputs.texts import Texts
from prosodykit.style.inputs.utterances import Utterances
from prosodykit.style.metrics import geometry
from prosodykit.style.options import StyleOptions
from prosodykit.style.probes import ProbeOutcome, floor_outcome, joined, probe_outcomes
from prosodykit.style.scores import arm_scores

# Below this many utterances, starting threads for each small product costs more than it saves.
_THREADED_UTTERANCES = 5000


class Finding(NamedTuple):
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
    texts = Texts(utterances, vectors, options.punctuation)
    with limited_threads(len(utterances)):
        return [_in_space(utterances, space, texts, split, options, progress) for space in spaces]


def _in_space(
    utterances: Utterances, space: Space, texts: Texts, split: Split, options: StyleOptions, progress: Progress
) -> Finding:
    count, seed = split.clusters, options.seed
    trainings = [*(fold.train for fold in split.folds), *split.refits]
    erasures = (erase_length(space, utterances.sizes, utterances.durations_s, training) for training in trainings)
    erased = next(erasures)
    clusterings = [cluster(erased.values, trainings[0], count, seed)]
    clusterings += [cluster(e.values, train, count, seed) for e, train in zip(erasures, trainings[1:], strict=True)]
    stability = np.mean([adjusted_rand_score(clusterings[0].labels, other.labels) for other in clusterings[1:]])
    partition, assignments = describe(utterances, space.name, split, erased, clusterings[0], float(stability))
    del erased

    floors, shapes = [], {}
    outcomes: dict[str, dict[str, list[ProbeOutcome]]] = defaultdict(lambda: defaultdict(list))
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
                outcomes[arm][family].append(_in_fold(outcome, index, count))
            progress.advance(len(fold.train))
    floor, tested = joined(floors), tested_items(split.design, split.folds)
    scores: list[Score] = []
    for arm, shape in shapes.items():
        scores += arm_scores(arm, outcomes, floor, tested, speaker=partition.speaker, speech=space.name, **shape)
    return Finding(partition, scores, assignments, texts.is_english)


def _in_fold(outcome: ProbeOutcome, index: int, count: int) -> ProbeOutcome:
    """Each fold's clusters are classes of their own."""
    hits = outcome.hits if count > TOP else np.ones_like(outcome.hits)
    return outcome._replace(truth=outcome.truth + index * count, guesses=outcome.guesses + index * count, hits=hits)
