"""A tree as the decisions that build it from left to right: open a phrase, tag the next word, or close a phrase.

The root is implicit, and the brackets that close after the last word are forced, so neither is a step. A T5 decoder
writes the whole sequence of symbols instead: every closing bracket, then an end mark.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prosodykit.corpus.trees import Tree, match_tree
from prosodykit.errors import ProsodyError
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.labels import IGNORED
from prosodykit.reading.ragged import owners
from prosodykit.reading.words import Words

# Columns of `TreeSteps.rows`. Those before DEPTH hold symbols, and 0 stands for none.
SYMBOL, PREVIOUS, PARENT, GRANDPARENT, SISTER, OLDER_SISTER, AUNT, TAG, OLDER_TAG, DEPTH, WORD, PHRASE_START = range(12)
NO_SYMBOL, CLOSE_SYMBOL, RARE_PHRASE, RARE_TAG = range(4)
FIXED_NAMES = ("", ")", "(", " ")  # A phrase's name starts with a bracket, and a tag's with a space.
END = NO_SYMBOL
PARENTHESES = "parentheses"
TREE_TARGETS = ("syntax", "brackets", PARENTHESES)
PARENTHESIS_NAMES = list(FIXED_NAMES[:RARE_TAG])

SYMBOLS_A_WORD = 8  # Real trees have about three. A tree that is being written opens no phrase past this.

# A rare label is spelled out, a printable character at a time, so that the loss stays a bound on the entropy.
_NATS_PER_CHARACTER = math.log(96)


@dataclass(frozen=True)
class TreeSteps:
    """The steps of many trees. Tree `i` has `rows[offsets[i]:offsets[i + 1]]`, whose symbols index `names`."""

    rows: np.ndarray
    offsets: np.ndarray
    names: list[str]

    @property
    def present(self) -> np.ndarray:
        """An utterance that has no tree has no steps."""
        return np.diff(self.offsets) > 0

    @property
    def depths(self) -> np.ndarray:
        """The most phrases that stand over one word, in each tree."""
        return np.maximum.reduceat(self.rows[:, DEPTH], self.offsets[:-1])

    def common_names(self, training: np.ndarray) -> list[str]:
        """The fixed symbols, and those that the `training` trees use twice."""
        counts = np.bincount(self.rows[np.isin(owners(self.offsets), training), SYMBOL], minlength=len(self.names))
        return [*FIXED_NAMES, *sorted(self.names[i] for i in range(len(FIXED_NAMES), len(counts)) if counts[i] > 1)]

    def renumber(self, names: list[str]) -> tuple["TreeSteps", np.ndarray]:
        """The steps with only the symbols `names`, and each tree's cost, in nats, of spelling the others."""
        kept = {name: number for number, name in enumerate(names)}
        numbers = np.array([kept.get(name, RARE_PHRASE if is_phrase(name) else RARE_TAG) for name in self.names])
        spelling = np.array([0 if name in kept else len(name) * _NATS_PER_CHARACTER for name in self.names])
        rows = self.rows.copy()
        rows[:, :DEPTH] = numbers.astype(rows.dtype)[rows[:, :DEPTH]]
        costs = np.bincount(owners(self.offsets), spelling[self.rows[:, SYMBOL]], len(self.offsets) - 1)
        return TreeSteps(rows, self.offsets, names), costs


class Cursor:
    """A tree under construction. `row` describes the next step, and `take` makes it."""

    def __init__(self) -> None:
        # An open phrase: its label, its last two children, the sister before it, and its first word.
        self._phrases = [[NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, 0]]
        self._previous = self._tag = self._older_tag = NO_SYMBOL
        self.words = 0

    def row(self, symbol: int = NO_SYMBOL) -> tuple[int, ...]:
        label, sister, older, aunt, start = self._phrases[-1]
        depth = len(self._phrases) - 1
        above = self._phrases[-2][0] if depth else NO_SYMBOL
        tags = self._tag, self._older_tag
        return (symbol, self._previous, label, above, sister, older, aunt, *tags, depth, self.words, start)

    def take(self, symbol: int, opens: bool) -> None:
        self._previous = symbol
        if symbol == CLOSE_SYMBOL:
            self._phrases.pop()
            return
        phrase = self._phrases[-1]
        phrase[1:3] = symbol, phrase[1]
        if opens:
            self._phrases.append([symbol, NO_SYMBOL, NO_SYMBOL, phrase[2], self.words])
        else:
            self._tag, self._older_tag, self.words = symbol, self._tag, self.words + 1


def is_phrase(name: str) -> bool:
    return name.startswith("(")


def matched_steps(
    trees: Iterable[str | None], words: Words, target: str, progress: Progress = SILENT
) -> tuple[TreeSteps, list[str]]:
    """The steps of each utterance's tree, if it has one that matches its words; and what is wrong with the others."""
    mismatches: list[str] = []

    def matched() -> Iterator[Tree | None]:
        progress.start("Matching trees to words", len(words))
        for name, tree, spoken in zip(words.first("utterance").to_pylist(), trees, words.spoken, strict=True):
            try:
                yield match_tree(tree, spoken or []) if tree else None
            except ProsodyError as error:
                mismatches.append(f"{name}: {error}")
                yield None
            progress.advance()

    return tree_steps(matched(), labelled=target == "syntax"), mismatches


def tree_steps(trees: Iterable[Tree | None], *, labelled: bool = True) -> TreeSteps:
    """The steps of `trees`, each under its root. Without labels, all phrases are alike and so are all words."""
    numbers, width = {name: number for number, name in enumerate(FIXED_NAMES)}, PHRASE_START + 1
    parts = [np.array(_steps(tree, numbers, labelled) if tree else [], np.int32).reshape(-1, width) for tree in trees]
    rows = np.concatenate([np.empty((0, width), np.int32), *parts])
    return TreeSteps(rows, np.cumsum([0, *map(len, parts)]), list(numbers))


def _steps(tree: Tree, numbers: dict[str, int], labelled: bool) -> list[tuple[int, ...]]:
    rows: list[tuple[int, ...]] = []
    cursor = Cursor()

    def step(symbol: int, opens: bool) -> None:
        rows.append(cursor.row(symbol))
        cursor.take(symbol, opens)

    def visit(phrase: Tree) -> None:
        for child in phrase.children:
            opens = child.word is None
            name = ("(" if opens else " ") + (child.label if labelled else "X")
            step(numbers.setdefault(name, len(numbers)), opens)
            if opens:
                visit(child)
                step(CLOSE_SYMBOL, False)

    visit(tree)
    return [row for row in rows if row[WORD] < cursor.words]


def symbol_names(steps: TreeSteps, target: str, training: np.ndarray) -> list[str]:
    return PARENTHESIS_NAMES if target == PARENTHESES else steps.common_names(training)


def symbol_sequences(steps: TreeSteps, names: list[str]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each tree's symbols among `names`, and the cost in nats of spelling its rare labels. With `PARENTHESIS_NAMES`
    they are Min et al.'s bare parentheses, which have no words."""
    is_bare = names == PARENTHESIS_NAMES
    steps, spelling = (steps, np.zeros(len(steps.present))) if is_bare else steps.renumber(names)
    opens = np.array([is_phrase(name) for name in steps.names])

    def sequence(rows: np.ndarray) -> np.ndarray:
        symbols = np.r_[rows[:, SYMBOL], np.full(rows[-1, DEPTH], CLOSE_SYMBOL), END].astype(np.int64)
        if not is_bare:
            return symbols
        return np.where(opens[symbols], RARE_PHRASE, symbols)[opens[symbols] | (symbols <= CLOSE_SYMBOL)]

    trees = np.split(steps.rows, steps.offsets[1:-1])
    return [sequence(rows) if len(rows) else np.array([IGNORED]) for rows in trees], spelling


def tree_text(symbols: Sequence[int], names: Sequence[str], words: Sequence[str] = ()) -> str:
    """Symbols as Penn Treebank brackets. A label too rare to have been learned is X, and a word not given is _."""
    spoken = iter(words)
    phrases = [Tree("ROOT")]
    if len(names) <= RARE_TAG:
        return "".join(names[symbol] for symbol in symbols)
    for symbol in symbols:
        if symbol == END:
            break
        if symbol == CLOSE_SYMBOL:
            phrases.pop()
            continue
        node = Tree(names[symbol][1:] or "X", word=None if is_phrase(names[symbol]) else next(spoken, "_"))
        phrases[-1].children.append(node)
        if node.word is None:
            phrases.append(node)
    return str(phrases[0])
