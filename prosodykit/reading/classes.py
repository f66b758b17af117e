"""A target as one class a row: `question`, `punctuation`, or any label of an utterance or of a word."""

import re

import numpy as np
import pyarrow as pa

from prosodykit.errors import ProsodyError
from prosodykit.reading.ragged import is_last
from prosodykit.reading.words import Words, number

CLASS_TARGETS = ("question", "punctuation")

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
    of_utterance = np.repeat(np.maximum.reduceat(codes, words.offsets[:-1]), words.lengths)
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
    endings = [
        (marks or "") if word is not None else text and _FINAL_MARKS.findall(text[-20:])[0]
        for word, marks, text in zip(*(words.last(c).to_pylist() for c in ("word", "punctuation", "text")), strict=True)
    ]
    return np.array([-1 if ending is None else int(bool(_QUESTION.search(ending))) for ending in endings])
