"""What a kind of target supplies: its items and strata, prior, learner, loss and predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from prosodykit.encoders.frozen.text import SYNTAX_DEPTH
from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.folds import SCRIPTED_WORDS, Design, Fold
from prosodykit.estimation.design.groups import Grouping
from prosodykit.estimation.evidence.arms import Evidence, Scores
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.learners.base import Learner
from prosodykit.estimation.options import DEFAULT, EstimateOptions
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.progress import Progress
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.words import Words

MIN_ITEMS = 50

_Answers = TypeVar("_Answers")


class FoldPlan(NamedTuple):
    """How much cross-fitting the target's learner can afford, as in `make_folds`."""

    cross_fit: bool = True
    inner_cross_fit: bool = False
    whole_script: bool = False


class Scaling(NamedTuple):
    """Whether features are standardised within speakers, and why. `voices_only` is as in `Evidence`."""

    by_speaker: bool
    why: str
    voices_only: bool = False


class Predictions(NamedTuple):
    """`columns` have a row for each utterance, or for each word. The first is `prediction`."""

    columns: dict[str, pa.Array]
    are_of_words: bool = False
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Target(ABC, Generic[_Answers]):
    """A table's items for one target. `utterances` has each item's utterance in `words`, and `word_rows` its word,
    where the items are words. `answers` is what the learner fits, and `design` has the items' groups and strata.

    A kind defines `kind` and the abstract methods. All else has a default.
    """

    name: str
    words: Words
    answers: _Answers
    utterances: np.ndarray
    grouping: Grouping
    design: Design
    word_rows: np.ndarray | None = None
    classes: list[str] = field(default_factory=list)  # The names that a saved model needs for its predictions.
    item_columns: dict[str, np.ndarray] = field(default_factory=dict)  # Its own columns of `Result.losses`.

    kind: ClassVar[str]  # Saved models know it by this name.
    derived: ClassVar[Sequence[str]] = ()  # Targets that need no column of their name.
    needing_words: ClassVar[Sequence[str]] = ()  # Targets that acoustic segments cannot have.
    own_options: ClassVar[Sequence[str]] = ()  # Those in `mistakes` that it serves.
    own_columns: ClassVar[Sequence[str]] = ()  # What `read` and `predict` need, beyond the evidence.
    reads_each_word: ClassVar[bool] = False  # Its learner needs a frozen state for every word, whatever the items.
    # Where a frozen text model is read, as shares of its depth. The last layer holds the meaning best.
    text_depths: ClassVar[list[float]] = [SYNTAX_DEPTH, 1.0]
    few_items: ClassVar[int] = 200
    stratified_by: ClassVar[str] = "value"
    repeats: ClassVar[str] = f"texts of {SCRIPTED_WORDS} words or more occur again"

    @classmethod
    def takes(cls, name: str, schema: pa.Schema) -> bool:
        return name in cls.derived

    @classmethod
    def mistakes(cls, options: EstimateOptions) -> dict[str, object]:
        """Messages, each with whether it applies."""
        special = {
            "balance": f"--balance needs classes, and '{options.target}' has none.",
            "parser": "--parser applies to the targets syntax and brackets only.",
            "model": "--model is for trees. For a label, the papers' recipe is --finetune.",
            "finetune": "--finetune is for labels. For a tree, the papers' recipe is --model t5.",
        }
        asked = [name for name in special if getattr(options, name) and getattr(options, name) != DEFAULT]
        return {special[name]: name not in cls.own_options for name in asked}

    @classmethod
    def columns(cls, options: EstimateOptions, schema: pa.Schema) -> list[str]:
        """What `read` needs, beyond the columns that every estimate reads."""
        return [options.target, *cls.own_columns]

    @classmethod
    @abstractmethod
    def read(cls, words: Words, channels: Channels, options: EstimateOptions, ledger: Ledger) -> Self:
        """The items and their strata. The ledger counts what is left out."""

    @classmethod
    @abstractmethod
    def learner(cls, recipe: str | None) -> type[Learner]:
        """Its default learner, or that of a paper's recipe."""

    @staticmethod
    @abstractmethod
    def loss(*predicted_and_true: Any) -> Scores:
        """Each item's loss in nats. Its learners are given this function, and agree with it on the arguments."""

    @abstractmethod
    def prior(self, fold: Fold, evidence: Evidence, arms: dict[str, Scores]) -> Scores:
        """The arm for H(Y), unless the learner gave one among the fold's `arms`."""

    @classmethod
    @abstractmethod
    def predict(cls, saved: SavedModel, words: Words, evidence: Evidence, progress: Progress) -> Predictions:
        """What `apply` writes for a new table."""

    @property
    def items_are_words(self) -> bool:
        return self.word_rows is not None

    @property
    def item(self) -> str:
        return "word" if self.items_are_words else "utterance"

    @property
    def rows(self) -> np.ndarray:
        """Each item's word, or its utterance's first."""
        return self.words.offsets[self.utterances] if self.word_rows is None else self.word_rows

    def fold_plan(self, options: EstimateOptions) -> FoldPlan:
        return FoldPlan()

    def scaling(self, training: np.ndarray) -> Scaling:
        return Scaling(False, f"the default for {self.kind}s")

    def least_noise_nats(self) -> float:
        """As in `Losses`."""
        return 0.0

    def part_losses(self, scores: Scores, tested: np.ndarray, part: np.ndarray, was_met: bool) -> np.ndarray:
        """An arm's losses on one `part` of the `tested` items. `was_met` says that training had the part."""
        return scores.losses[part]

    def has_met_the_texts(self, folds: list[Fold]) -> bool:
        """Whether training has the tested sentences with other answers, so that a text model has nothing to miss."""
        return False

    def result_fields(self, tested: np.ndarray, unit: str) -> dict[str, Any]:
        """Its own fields of `Result`."""
        return {}


def check_enough(count: int, what: str) -> None:
    if count < MIN_ITEMS:
        raise ProsodyError(
            f"There is too little data: {count} {what}. An estimate needs at least {MIN_ITEMS}, and some hundreds "
            "to be of much use."
        )
