"""The labelled items of an estimate: which are kept, and whether their classes can be learned."""

from dataclasses import dataclass

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.reading.classes import CLASS_TARGETS, class_codes, unscored
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.ragged import owners
from prosodykit.reading.words import Words

MAX_CLASSES = 200
MAX_LONE_SHARE = 0.01


@dataclass(frozen=True)
class Labels:
    """One entry an item, in the table's order. `rows` is given where the items are words."""

    classes: np.ndarray
    names: list[str]
    utterances: np.ndarray
    rows: np.ndarray | None

    @property
    def noun(self) -> str:
        return "utterances" if self.rows is None else "words"

    def first_rows(self, offsets: np.ndarray) -> np.ndarray:
        """Each item's word, or its utterance's first."""
        return offsets[self.utterances] if self.rows is None else self.rows

    def row_classes(self, offsets: np.ndarray) -> np.ndarray:
        """Each word's class, or its utterance's; -1 for none."""
        classes = np.full(len(offsets) - 1 if self.rows is None else offsets[-1], -1)
        classes[self.utterances if self.rows is None else self.rows] = self.classes
        return np.repeat(classes, np.diff(offsets)) if self.rows is None else classes

    def keep(self, kept: np.ndarray) -> "Labels":
        used, classes = np.unique(self.classes[kept], return_inverse=True)
        rows = None if self.rows is None else self.rows[kept]
        return Labels(classes, [self.names[i] for i in used], self.utterances[kept], rows)


def read_labels(words: Words, target: str, ledger: Ledger) -> tuple[Words, Labels]:
    """The utterances that have a label, and the labelled items in them."""
    codes, names, per_word = class_codes(words, target, ledger.notes)
    labelled = np.maximum.reduceat(codes, words.offsets[:-1]) >= 0
    codes = codes[np.repeat(labelled, words.lengths)]
    words = ledger.leave_out(words, ~labelled, f"with no value for '{target}'")
    if not per_word:
        labels = Labels(codes[words.offsets[:-1]], names, np.arange(len(words)), None)
        return words, labels.keep(labels.classes >= 0)
    ledger.count(codes < 0, f"words with no value for '{target}'")
    masked = unscored(words, target)
    ledger.count(masked, "words that end an utterance, where the sentences were split")
    return words, Labels(codes, names, owners(words.offsets), np.arange(len(codes))).keep((codes >= 0) & ~masked)


def check_classes(labels: Labels, target: str) -> None:
    count, items, is_derived = len(labels.names), len(labels.classes), target in CLASS_TARGETS
    if count < 2:
        raise ProsodyError(
            f"'{target}' has one value only ('{labels.names[0]}'), so there is nothing to predict. "
            + ("Check that the transcripts keep their punctuation." if is_derived else "Choose a target that varies.")
        )
    if count > MAX_CLASSES or count > max(items / 5, 2):
        raise ProsodyError(
            f"'{target}' has too many values: {count:,} among {items:,} {labels.noun}. A target may have up to "
            f"{MAX_CLASSES}, with five items each on average. Merge values into broader classes."
        )


def groups_of_classes(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """In how many of the items' `groups` each class occurs."""
    return np.bincount(np.unique(np.stack([labels.classes, groups]), axis=1)[0])


def without_lone_classes(labels: Labels, groups: np.ndarray, group_name: str, ledger: Ledger) -> Labels:
    """A class that one group holds is never in training when it is tested. A rare one goes; any other is an error."""
    lone = groups_of_classes(labels, groups[labels.utterances]) == 1
    dropped = lone[labels.classes]
    shown = ", ".join(f"'{labels.names[i]}'" for i in np.flatnonzero(lone)[:10])
    if dropped.mean() > MAX_LONE_SHARE or (lone.any() and (~lone).sum() < 2):
        raise ProsodyError(
            f"The class {shown} occurs in one {group_name} only, so it cannot be learned from one {group_name} and "
            "tested on another. Merge or remove it, or give --group a column that divides it."
        )
    ledger.count(dropped, f"{labels.noun} of a class that occurs in one {group_name} only ({shown})")
    return labels.keep(~dropped)


def balanced(labels: Labels, seed: int, ledger: Ledger) -> Labels:
    """As many items of each class as the rarest has, drawn at random."""
    rng = np.random.default_rng(seed)
    counts = np.bincount(labels.classes)
    kept = np.zeros(len(labels.classes), dtype=bool)
    for label in range(len(counts)):
        kept[rng.choice(np.flatnonzero(labels.classes == label), counts.min(), replace=False)] = True
    ledger.count(~kept, f"{labels.noun} dropped to balance the classes")
    return labels.keep(kept)
