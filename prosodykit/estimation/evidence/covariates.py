"""G: the covariates that every arm knows, the one for H(Y) too. Each is a column of numbers or of classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from prosodykit.errors import ProsodyError
from prosodykit.reading.labels import by_utterance, class_column, known_classes
from prosodykit.reading.learned import Learned
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.normalisation import bounded, standardise
from prosodykit.reading.words import Words, crossed, in_english, number, sentences

CLASSES, NUMBERS = "classes", "numbers"
MAX_GIVEN_CLASSES = 200
DISFLUENT = "disfluent"
MAX_PARTS = 50

_FILLED_PAUSES = frozenset({"uh", "uhh", "umm", "uhm", "erm", "ehm", "ehn", "äh", "ähm", "euh"})
_ENGLISH_FILLED_PAUSES = _FILLED_PAUSES | {"um", "er", "eh"}  # These are words in other languages.
_FLUENT_TWICE = frozenset({"had", "that", "very"})
# Numbers with so few distinct values may be codes, and each gets a column of its own. Others get one a decile.
_FEW_VALUES = 30


@dataclass(frozen=True)
class Covariate:
    """`codes` has each word's index in `values`, or -1. The values are floats, or the names of classes."""

    name: str
    codes: np.ndarray
    values: np.ndarray

    @property
    def is_number(self) -> bool:
        return self.values.dtype != object

    def levels(self, training: np.ndarray, learned: Learned) -> np.ndarray:
        """[values and then a blank, levels]: how far each value belongs to each level that the `training` rows have.

        A level is a class, or a knot; a number lies between two knots. The last level is for blanks.
        """
        seen = self.codes[training & (self.codes >= 0)]
        if self.is_number:
            knots = learned("knots", lambda: _knots(self.values[seen]))
            shares = np.column_stack([np.interp(self.values, knots, peak) for peak in np.eye(len(knots))])
        else:
            commonest = np.argsort(-np.bincount(seen), kind="stable")[: min(MAX_GIVEN_CLASSES, len(np.unique(seen)))]
            known = learned("classes", lambda: self.values[commonest]).tolist()
            found = known_classes(np.arange(len(self.values)), self.values.tolist(), known)[0]
            shares = found[:, None] == np.arange(len(known))
        levels = np.pad(shares.astype(np.float32), ((0, 1), (0, 1)))
        levels[-1, -1] = 1
        return levels

    def columns(self, training: np.ndarray, learned: Learned) -> np.ndarray:
        """The `levels`, and for numbers also the standardised value."""
        levels = self.levels(training, learned)
        if not self.is_number:
            return levels
        scaled = standardise(np.append(self.values, np.nan)[:, None], None, self.codes[training], learned)
        return np.hstack([levels, bounded(scaled)], dtype=np.float32)


def _knots(values: np.ndarray) -> np.ndarray:
    distinct = np.unique(values) if len(values) else np.zeros(1)
    return distinct if len(distinct) <= _FEW_VALUES else np.unique(np.quantile(values, np.linspace(0, 1, 11)))


@dataclass(frozen=True)
class Given:
    """`by_word` says that some covariate varies within utterances, and so shows how many words they have."""

    covariates: tuple[Covariate, ...]
    by_word: bool

    def encoding(self, training: np.ndarray, learned: Learned) -> Callable[[np.ndarray], np.ndarray]:
        """What the models read: rows -> float32 [rows, columns]. Two or more columns of classes also come combined."""
        classes = [each for each in self.covariates if not each.is_number]
        everything = [*self.covariates, reduce(_combined, classes)] if len(classes) > 1 else self.covariates
        tables = [(each.codes, each.columns(training, learned / "given" / each.name)) for each in everything]
        return lambda rows: np.hstack([table[codes[rows]] for codes, table in tables])

    def nearest(self, training: np.ndarray) -> list[np.ndarray]:
        """For each covariate, classes first: each word's nearest level."""
        covariates = sorted(self.covariates, key=lambda each: each.is_number)
        return [each.levels(training, Learned()).argmax(1)[each.codes] for each in covariates]

    def cells(self, training: np.ndarray) -> list[np.ndarray]:
        """Ever looser ways for two words to be alike: in all their covariates, then in all but the last, and so on."""
        return list(accumulate(self.nearest(training), crossed))[::-1]


def _combined(first: Covariate, second: Covariate) -> Covariate:
    codes = crossed(first.codes, second.codes)
    rows = np.unique(codes, return_index=True)[1]
    left, right = (np.append(each.values, "")[each.codes[rows]] for each in (first, second))
    return Covariate(f"{first.name} & {second.name}", codes, left + " & " + right)


def kinds_of(words: Words, names: Sequence[str]) -> dict[str, str]:
    """Whether each column holds CLASSES or NUMBERS."""
    kinds = {}
    for name in names:
        column = words.column(name)
        kinds[name] = NUMBERS if pa.types.is_integer(column.type) or pa.types.is_floating(column.type) else CLASSES
        if kinds[name] == CLASSES and (count := len(class_column(column)[1])) > MAX_GIVEN_CLASSES:
            raise ProsodyError(
                f"'{name}' has {count:,} values, and --given takes up to {MAX_GIVEN_CLASSES} classes. Merge some or, "
                "if they are numbers, make the column numeric."
            )
    return kinds


def _covariate(words: Words, name: str, kind: str) -> tuple[Covariate, bool]:
    """With whether it varies within utterances."""
    if name not in words.table.column_names:
        raise ProsodyError(f"The model was given '{name}', and the table has no such column. Add it.")
    if kind == NUMBERS:
        numbers = words.numbers(name)
        codes, values = number(pa.array(numbers, mask=~np.isfinite(numbers)))
    else:
        codes, values = class_column(words.column(name))
    codes, varies = by_utterance(codes, words)
    return Covariate(name, codes, np.array(values, dtype=float if kind == NUMBERS else object)), varies


def with_covariates(words: Words, kinds: Mapping[str, str], ledger: Ledger) -> Words:
    """The utterances that have a value of each."""
    for name, kind in kinds.items():
        blank = words.highest(_covariate(words, name, kind)[0].codes) < 0
        words = ledger.leave_out(words, blank, f"with no value for '{name}'")
    return words


def of_known_classes(words: Words, kinds: Mapping[str, str], learned: Learned, ledger: Ledger) -> Words:
    """The utterances whose covariates have only classes that a saved model was trained with."""
    for name in (name for name, kind in kinds.items() if kind == CLASSES):
        known = next(names for key, names in learned.arrays.items() if key.endswith(f"given/{name}/classes"))
        codes, names = class_column(words.column(name))
        is_new = (known_classes(codes, names, known.tolist())[0] < 0) & (codes >= 0)
        words = ledger.leave_out(words, words.highest(is_new), f"with a value of '{name}' that the model has not met")
    return words


def read_given(words: Words, kinds: Mapping[str, str], learned: Learned) -> Given | None:
    if not kinds:
        return None
    covariates, varying = zip(*(_covariate(words, name, kind) for name, kind in kinds.items()), strict=True)
    return Given(covariates, bool(learned("given by word", lambda: any(varying))))


def disfluent(utterances: list[list[str]]) -> list[bool]:
    """Whether each has a filled pause, or a word or a pair of words said twice in a row."""
    fillers = _ENGLISH_FILLED_PAUSES if in_english(utterances) else _FILLED_PAUSES
    return [
        not fillers.isdisjoint(words)
        or any(a == b and a not in _FLUENT_TWICE for a, b in pairwise(words))
        or any(words[i : i + 2] == words[i + 2 : i + 4] for i in range(len(words) - 3))
        for words in utterances
    ]


def read_parts(words: Words, column: str, items_are_words: bool) -> Covariate:
    """The column of a breakdown, which its arms know as one more covariate."""
    if column not in words.table.column_names:
        codes = np.repeat(disfluent(sentences(words)), words.lengths).astype(int)
        return Covariate(f"part of {column}", codes, np.array(["fluent", DISFLUENT], dtype=object))
    parts, varies = _covariate(words, column, CLASSES)
    if varies and not items_are_words:
        raise ProsodyError(
            f"'{column}' varies within utterances, and the target belongs to the whole utterance, so --by cannot "
            "say which part it is in. Choose a column with one value for each utterance."
        )
    if (count := len(parts.values)) > MAX_PARTS:
        raise ProsodyError(f"'{column}' has {count:,} values, and --by takes up to {MAX_PARTS}. Merge some.")
    return replace(parts, name=f"part of {column}")
