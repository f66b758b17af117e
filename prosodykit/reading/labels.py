"""A column as classes, one for each utterance or word: which items are kept, and whether they can be learned."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from prosodykit.errors import ProsodyError
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.ragged import is_last, owners
from prosodykit.reading.words import Words, number

CLASS_TARGETS = ("question", "punctuation")
IGNORED = -100  # A label that no loss counts.

_QUESTION = re.compile("[?？؟\u037e]")
_FINAL_MARKS = re.compile(r"[\W_]*$")
# A word's marks count as the first of these that they hold, so that `,"` and `,` are one class.
_MARK_CLASSES = {
    "?": _QUESTION.pattern,
    "!": "[!！]",
    ";": "[;；]",
    ":": "[:：]",
    ",": "[,，、،]",
    ".": "[.。…।]",
    "—": "[—–-]",
}
_STRAY_BLANKS = 0.05
MAX_CLASSES = 200
MAX_LONE_SHARE = 0.01


def class_codes(words: Words, target: str, notes: list[str]) -> tuple[np.ndarray, list[str], bool]:
    """Each row's class or -1, the classes' names, and whether the label belongs to words rather than utterances."""
    if target == "question" and target not in words.table.column_names:
        return np.repeat(_questions(words), words.lengths), ["not a question", "question"], False
    if target == "punctuation":
        codes, marks = number(words.column(target))
        kinds = [next((k for k, pattern in _MARK_CLASSES.items() if re.search(pattern, m)), "other") for m in marks]
        names, merged = np.unique([*kinds, "none"], return_inverse=True)
        return merged[codes], names.tolist(), True
    if pa.types.is_nested(words.column(target).type):
        raise ProsodyError(f"'{target}' holds lists, and a target needs one class an item. Choose a label column.")
    codes, values = number(words.column(target))
    if len(values) > 20 and any(isinstance(value, float) and not value.is_integer() for value in values):
        raise ProsodyError(
            f"'{target}' is continuous ({len(values):,} values from {values[0]:g} to {values[-1]:g}), and a target "
            "needs classes. Cut it into a few ranges, and give that column."
        )
    names, merged = np.unique([str(value) for value in _one_spelling(values, notes)], return_inverse=True)
    codes, per_word = by_utterance(np.append(merged, -1)[codes], words)
    return codes, names.tolist(), per_word


def unscored(words: Words, target: str) -> np.ndarray:
    """The rows that no model is asked about. Sentences were split at punctuation, so a last word's is no news."""
    return is_last(words.offsets) & (target == "punctuation")


def by_utterance(codes: np.ndarray, words: Words) -> tuple[np.ndarray, bool]:
    """The rows' `codes`, and whether they vary within utterances. If they do not, blank cells are filled in."""
    of_utterance = np.repeat(words.highest(codes), words.lengths)
    differs = codes != of_utterance
    # A stray blank cell does not make an utterance's label a word's.
    per_word = bool((differs & (codes >= 0)).any() or differs.sum() > _STRAY_BLANKS * (of_utterance >= 0).sum())
    return codes if per_word else of_utterance, per_word


def class_column(column: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Each row's class or -1, and the classes' names in the order of their values."""
    codes, values = number(column)
    # pandas turns a date into its midnight.
    spelled = [str(value).removesuffix(" 00:00:00") for value in _one_spelling(values, [])]
    index = {name: code for code, name in enumerate(dict.fromkeys(spelled))}
    return np.array([*map(index.get, spelled), -1])[codes], list(index)


def known_classes(codes: np.ndarray, names: list[str], known: list[str]) -> tuple[np.ndarray, list[str]]:
    """`codes` as indices of a model's `known` classes, and the names that it does not know, which get -1."""
    index = {_key(name): i for i, name in enumerate(known)}
    numbers = np.array([index.get(_key(name), -1) for name in names] + [-1])
    return numbers[codes], [names[code] for code in np.unique(codes[codes >= 0]) if numbers[code] < 0]


def _key(name: str) -> str:
    """Values that differ in case or outer spaces are one class. A single letter keeps its case, as in phone codes."""
    return name.strip().casefold() if len(name.strip()) > 1 else name.strip()


def _one_spelling(values: list[object], notes: list[str]) -> list[object]:
    first: dict[str, str] = {}
    unified = {value: first.setdefault(_key(value), value.strip()) for value in values if isinstance(value, str)}
    if merges := [f"'{value}' as '{text}'" for value, text in unified.items() if value != text]:
        notes.append(f"Counted {', '.join(merges[:10])}.")
    return [unified.get(value, value) if isinstance(value, str) else value for value in values]


def _questions(words: Words) -> np.ndarray:
    """1 or 0 an utterance; -1 where there are neither words nor a transcript."""
    last = (words.column(name).take(words.offsets[1:] - 1).to_pylist() for name in ("word", "punctuation", "text"))
    endings = [
        (marks or "") if word is not None else text and _FINAL_MARKS.findall(text[-20:])[0]
        for word, marks, text in zip(*last, strict=True)
    ]
    return np.array([-1 if ending is None else int(bool(_QUESTION.search(ending))) for ending in endings])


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
    labelled = words.highest(codes) >= 0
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
