"""K-means as the paper runs it (canonical order, float64, ten starts), and describing a speaker's clusters: what else
they follow, whether they are fit for the test, and what to listen to."""

import warnings
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from prosodykit.estimation.design.groups import agreement
from prosodykit.reading.ragged import positions, run_offsets
from prosodykit.results.style import Cluster, Example, Partition
from prosodykit.style.inputs.erasure import Erased
from prosodykit.style.inputs.folds import Split, are_clips
from prosodykit.style.inputs.utterances import Utterances
from prosodykit.style.metrics import chance_eta_squared, eta_squared

TOP = 3

_NEAREST = 5
_STARTS = 10
# The starts compete on this many utterances, and the winner is refined on all.
_SAMPLE = 20_000
# The three largest clusters are too large if they hold both this share, and this many times their even share.
_CROWDED_SHARE, _CROWDED_TIMES = 0.4, 2.5
# A wide space has collapsed if a few directions hold nearly all of it, as XLSR-53's last layer does in the paper.
_WIDE, _FEW_DIRECTIONS, _COLLAPSED_SHARE = 256, 10, 0.9


class Clustering(NamedTuple):
    """Every utterance's cluster, and its distance to the centre. Cluster 0 is the largest."""

    labels: np.ndarray
    distances: np.ndarray


def cluster(values: np.ndarray, training: np.ndarray, count: int, seed: int) -> Clustering:
    """Centres from the `training` rows; every row goes to the nearest."""
    sample = np.sort(np.random.default_rng(seed).permutation(training)[:_SAMPLE])
    with warnings.catch_warnings():
        # Too few distinct points leave clusters empty, which the result reports as a degenerate partition.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = KMeans(count, n_init=_STARTS, random_state=seed, copy_x=False).fit(values[sample].astype(np.float64))
        if len(sample) < len(training):
            model = KMeans(count, init=model.cluster_centers_, n_init=1, copy_x=False)
            model.fit(values[training].astype(np.float64))
    parts = np.array_split(values, -(-len(values) // _SAMPLE))
    distances = np.vstack([model.transform(part.astype(np.float64)) for part in parts])
    labels = distances.argmin(1)
    by_size = np.argsort(-np.bincount(labels, minlength=count), kind="stable")
    return Clustering(np.argsort(by_size)[labels], distances.min(1))


def describe(
    utterances: Utterances, speech: str, split: Split, erased: Erased, clustering: Clustering, stability: float
) -> tuple[Partition, pa.Table]:
    """The partition, and its rows of `StyleResult.assignments`."""
    labels, sources, speaker = clustering.labels, split.design.groups, str(utterances.speakers[0])
    sizes = np.bincount(labels, minlength=split.clusters)
    variances, plane = _principal_components(erased.values)
    order = np.lexsort((clustering.distances, labels))
    columns = {
        "speaker": pa.repeat(speaker, len(labels)),
        "speech": pa.repeat(speech, len(labels)),
        "utterance": utterances.rows["utterance"].cast(pa.string()),
        "source": split.names,
        "cluster": labels,
        "distance": clustering.distances,
        "rank": positions(run_offsets(labels[order]))[np.argsort(order)],
        "x": plane[:, 0],
        "y": plane[:, 1],
        "text": utterances.rows["text"],
        "audio_path": utterances.rows["audio_path"].cast(pa.string()),
        **{name: utterances.rows[name] for name in ("channel", "start_s", "end_s")},
    }
    assignments = pa.table(columns)
    members = np.split(order, np.cumsum(sizes)[:-1])
    length_eta2, duration_eta2 = eta_squared(np.log([utterances.sizes[:, 0], utterances.durations_s]).T, labels)
    effective = float(np.exp(stats.entropy(sizes)))
    partition = Partition(
        speaker=speaker,
        speech=speech,
        utterances=len(labels),
        group=split.group,
        sources=len(np.unique(sources)),
        single_clips=are_clips(sources),
        folds=len(split.folds),
        erased_share=erased.share,
        length_eta2=float(length_eta2),
        duration_eta2=float(duration_eta2),
        chance_eta2=chance_eta_squared(labels),
        stability=stability,
        source_agreement=None if are_clips(sources) else agreement(labels, sources),
        effective_clusters=effective,
        degenerate=_fault(sizes, effective, variances),
        clusters=[_described(number, items, utterances, assignments) for number, items in enumerate(members)],
    )
    return partition, assignments.take(order)


def _principal_components(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance along each, largest first, and [utterances, 2] on the first two."""
    centred = values - values.mean(0)
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return variances[::-1], centred @ directions[:, [-1, -2]].astype(np.float32)


def _fault(sizes: np.ndarray, effective: float, variances: np.ndarray) -> str | None:
    count, largest = len(sizes), sizes[:TOP].sum() / sizes.sum()
    if (filled := int(np.count_nonzero(sizes))) <= TOP:
        return f"with {filled} {'clusters' if filled > 1 else 'cluster'} in use, top-3 accuracy cannot miss"
    if largest > max(_CROWDED_SHARE, _CROWDED_TIMES * TOP / count):
        return f"3 of its {count} clusters hold {largest:.0%} of the utterances"
    if effective < count / 2:
        return f"its {count} clusters are so unequal that they count as {effective:.1f}"
    if len(variances) >= _WIDE and (share := variances[:_FEW_DIRECTIONS].sum() / variances.sum()) > _COLLAPSED_SHARE:
        return f"{_FEW_DIRECTIONS} of the space's {len(variances)} directions hold {share:.0%} of its variance"
    return None


def _described(number: int, items: np.ndarray, utterances: Utterances, assignments: pa.Table) -> Cluster:
    known = {name: values[items][np.isfinite(values[items])] for name, values in utterances.profile.items()}
    nearest = assignments.select(list(Example.__annotations__)).take(items[:_NEAREST]).to_pylist()
    profile = {name: float(np.median(values)) for name, values in known.items() if len(values)}
    return Cluster(number, len(items), profile, [Example(**row) for row in nearest])
