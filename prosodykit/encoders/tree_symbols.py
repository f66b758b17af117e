"""A tree as a whole sequence of symbols, as a T5 decoder writes it: every closing bracket, then an end mark."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from prosodykit.corpus.trees import Tree
from prosodykit.encoders.layers import IGNORED
from prosodykit.reading.trees import (
    CLOSE_SYMBOL,
    DEPTH,
    FIXED_NAMES,
    NO_SYMBOL,
    RARE_PHRASE,
    RARE_TAG,
    SYMBOL,
    TreeSteps,
    is_phrase,
)

END = NO_SYMBOL
PARENTHESES = "parentheses"
TREE_TARGETS = ("syntax", "brackets", PARENTHESES)
PARENTHESIS_NAMES = list(FIXED_NAMES[:RARE_TAG])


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


def allowed_symbols(history: Tensor, names: Sequence[str], lengths: Tensor | None, hurry: bool = False) -> Tensor:
    """history [batch, steps], which starts with END -> [batch, steps, symbols]: what may follow each of its prefixes.

    A tree has `lengths` words where those are given. In a `hurry`, only what brings it to its end may follow.
    """
    symbol = torch.arange(len(names), device=history.device)
    is_open = symbol.new_tensor([is_phrase(name) for name in names]).bool()
    is_tag = ~is_open & (symbol > CLOSE_SYMBOL)
    has_words = len(names) > RARE_TAG
    depth = (is_open[history].long() - (history == CLOSE_SYMBOL).long()).cumsum(1)
    words = is_tag[history].cumsum(1)
    is_empty = is_open[history] & has_words
    if lengths is not None and has_words:
        needs_word = may_grow = words < lengths[:, None]
    else:
        needs_word, may_grow = is_empty | ((words == 0) & has_words), torch.full_like(is_empty, not hurry)
    return (
        (is_open & (may_grow & (not hurry))[..., None])
        | (is_tag & (may_grow | needs_word)[..., None])
        | ((symbol == CLOSE_SYMBOL) & ((depth > 0) & ~is_empty)[..., None])
        | ((symbol == END) & ((depth == 0) & ~needs_word)[..., None])
    )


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
