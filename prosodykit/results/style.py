"""What a style analysis returns, and its JSON. Accuracies are shares from 0 to 1, and intervals are 95%."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit.files import atomic, write_json
from prosodykit.results.statistics import Quantity

# The text arms that every run has. Any other arm is named for its sentence model.
LENGTH, TFIDF, FUNCTION_WORDS, CONTENT_WORDS = "length", "tfidf", "tfidf_function", "tfidf_content"
COUNTING_ARMS = (LENGTH, TFIDF, FUNCTION_WORDS, CONTENT_WORDS)
# The probe of a `Score` that takes, in each fold, whichever probe did best on development data.
BEST = "best"
# The speech space that is made from the table's own columns, and what goes into it unless features are named.
# Raw duration is left out: it tells more of which word was said than of how.
PROSODY = "prosody"
DEFAULT_FEATURES = ("f0", "energy", "timbre", "pause", "duration_per_syllable")


@dataclass(frozen=True, kw_only=True)
class Score:
    """How well one text arm, through one probe, predicts one speaker's held-out clusters in one speech space.

    Attributes:
        headline: The score to quote for this arm: the only probe's, or else `best`.
        chosen: For `best`, the probe that each fold took.
        items: Utterances tested, from `sources` sources.
        top3: How often the true cluster is among the three likeliest. Tied clusters share the credit.
        floor_top3: The same for always naming the three clusters that are largest in training.
        lift: `top3` less `floor_top3`.
        f1: Weighted F1. `floor_f1` is that of always naming the largest cluster, and `f1_lift` the difference.
        chance_f1: The F1 of these same guesses dealt out at random, which is well above `floor_f1`.
        over_length: `top3` less the length arm's, through the same probe. Likewise `over_tfidf` for a sentence
            model, and `over_function_words` for content words.
        bits: I(cluster; text) per utterance, from the linear probe's held-out loss. `share` is of the clusters'
            entropy. `bits_over_length` is that less the length arm's.
        silhouette: Of the clusters in this arm's space, by cosine distance. Compact clusters score above 0.
        separation: The mean distance between centroids over that of an utterance to its own. `chance_separation` is
            the same for shuffled clusters.
    """

    speaker: str
    speech: str
    text: str
    probe: str
    headline: bool
    chosen: list[str] = field(default_factory=list)
    items: int
    sources: int
    top3: float
    top3_interval: tuple[float, float]
    floor_top3: float
    lift: Quantity
    f1: float
    f1_interval: tuple[float, float]
    floor_f1: float
    chance_f1: float
    f1_lift: Quantity
    over_length: Quantity | None = None
    over_tfidf: Quantity | None = None
    over_function_words: Quantity | None = None
    bits: Quantity | None = None
    bits_over_length: Quantity | None = None
    silhouette: float | None = None
    separation: float | None = None
    chance_separation: float | None = None


@dataclass(frozen=True)
class Example:
    """An utterance to listen to. The times are in `audio_path`."""

    utterance: str
    text: str
    audio_path: str | None
    channel: int | None
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Cluster:
    """Clusters are numbered from 0, largest first. `profile` has its utterances' median `words`, `f0_rel_st`,
    `energy_rel_db` and `syllables_per_s`, where known. `nearest` are those nearest its centre, in order."""

    number: int
    size: int
    profile: dict[str, float]
    nearest: list[Example]


@dataclass(frozen=True, kw_only=True)
class Partition:
    """One speaker's clusters in one speech space: fitted on the first fold's training data, applied to everything.

    Attributes:
        group: What the `sources` are: a column, "folder" or "stretch of speech".
        single_clips: Each source is one utterance, so clips of one sitting may lie on both sides of the split.
        folds: How many fifths of the sources were tested, each with clusters of its own.
        erased_share: The share of the space's variance that went with length.
        length_eta2: The share of the variance of log word count that the clusters still explain; `duration_eta2` is
            that of log duration. Clusters unrelated to either would show `chance_eta2`.
        stability: The mean adjusted Rand index between these clusters and those of other training sets, which
            share about three quarters of their sources with this one.
        source_agreement: 0 if two utterances of one source share a cluster only by chance, 1 if they always do.
        effective_clusters: How many clusters of equal size would have the same entropy.
        degenerate: Why the partition is unfit for the test, or None.
    """

    speaker: str
    speech: str
    utterances: int
    group: str
    sources: int
    single_clips: bool
    folds: int
    erased_share: float
    length_eta2: float
    duration_eta2: float
    chance_eta2: float
    stability: float
    source_agreement: float | None
    effective_clusters: float
    degenerate: str | None
    clusters: list[Cluster] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Across:
    """An arm's headline scores over speakers, each counted once. `above_floor` of the `speakers` have a lift whose own
    interval lies above 0. Intervals and `p` are Student's t, and `wilcoxon_p` is the two-sided signed-rank test."""

    speech: str
    text: str
    speakers: int
    above_floor: int
    top3: float
    floor_top3: float
    lift: Quantity
    over_length: Quantity | None = None
    over_tfidf: Quantity | None = None
    over_function_words: Quantity | None = None
    bits: Quantity | None = None


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How far a speech space, with length erased, holds one axis: the label, or the speaker.

    Attributes:
        f1: Held-out weighted F1 of `probe`, in folds that keep each `group` apart. The floor and chance are as in
            `Score`.
        eta2: The share of a dimension's variance that the classes explain: the mean, and the most in `max_eta2`.
        purity: Of K-means with as many clusters as `classes`. `chance_purity` is its mean with the classes shuffled.
        ari: The adjusted Rand index of the same clusters.
    """

    speech: str
    against: str
    items: int
    classes: int
    group: str
    probe: str
    f1: float
    f1_interval: tuple[float, float]
    floor_f1: float
    chance_f1: float
    eta2: float
    max_eta2: float
    chance_eta2: float
    purity: float
    chance_purity: float
    ari: float


@dataclass(frozen=True, kw_only=True)
class StyleResult:
    """A style analysis. A run with `validate` fills `validation` alone; any other leaves it empty.

    `assignments` is not in the JSON. It has one row for each utterance and speech space: `speaker`, `speech`,
    `utterance`, `source`, `cluster`, `distance` to the centre, `rank` by that distance from 0, `x` and `y` (the space's
    first two principal components), `text`, `audio_path`, `channel`, `start_s` and `end_s`.
    """

    summary: str
    results: list[Score] = field(default_factory=list, repr=False)
    partitions: list[Partition] = field(default_factory=list, repr=False)
    across_speakers: list[Across] = field(default_factory=list, repr=False)
    validation: list[Validation] = field(default_factory=list, repr=False)
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    assignments: pa.Table | None = field(default=None, repr=False, compare=False)

    def scores(self, partition: Partition) -> list[Score]:
        """One for each text arm and probe."""
        key = (partition.speaker, partition.speech)
        return [score for score in self.results if (score.speaker, score.speech) == key]

    def headlines(self, partition: Partition) -> list[Score]:
        """The score to quote for each text arm."""
        return [score for score in self.scores(partition) if score.headline]

    def to_dict(self) -> dict[str, Any]:
        lists = ("results", "partitions", "across_speakers", "validation")
        return {
            "summary": self.summary,
            **{name: [asdict(entry) for entry in getattr(self, name)] for name in lists},
            **{name: getattr(self, name) for name in ("left_out", "notes", "settings")},
        }

    def save_json(self, path: str | Path) -> None:
        write_json(path, self.to_dict())

    def save_assignments(self, path: str | Path) -> None:
        """Write `assignments` as Parquet."""
        with atomic(Path(path)) as draft:
            pq.write_table(self.assignments, draft)
