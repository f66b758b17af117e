"""A tree as a whole sequence of symbols, as a T5 decoder writes it: every closing bracket, then an end mark."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from prosodykit.corpus.trees import Tree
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


def symbol_sequences(steps: TreeSteps, *, with_words: bool = True) -> list[np.ndarray]:
    """Each tree's symbols. Without words they are Min et al.'s bare parentheses, named by `PARENTHESIS_NAMES`."""
    opens = np.array([is_phrase(name) for name in steps.names])
    sequences = []
    for rows in np.split(steps.rows, steps.offsets[1:-1]):
        symbols = np.r_[rows[:, SYMBOL], np.full(rows[-1, DEPTH], CLOSE_SYMBOL), END].astype(np.int64)
        if not with_words:
            symbols = np.where(opens[symbols], RARE_PHRASE, symbols)[opens[symbols] | (symbols <= CLOSE_SYMBOL)]
        sequences.append(symbols)
    return sequences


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
        phrases += [node] * (node.word is None)
    return str(phrases[0])
