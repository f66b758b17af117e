"""The synthetic corpus's language: a grammar small enough to list every tree, and its words."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

from prosodykit.corpus.trees import Tree

# Each word has one tag, so the words leave only one thing open: where a PP after the object attaches.
_WORD_LISTS = {
    "DT": "the a this that every some each another",
    "JJ": "old young small green tall brave calm red quiet yellow happy clever narrow gentle lonely golden "
    "enormous beautiful elegant curious",
    "NN": "dog girl boy man horse bird boat king farmer sailor teacher window garden river lantern doctor "
    "mirror painter wagon meadow umbrella elephant musician banana",
    "NNP": "Anne John Ruth Paul Mary Leo Nora Adam Laura Omar Maria Oliver",
    "VBD": "saw met drew found watched called moved passed followed painted noticed greeted carried "
    "visited remembered admired",
    "IN": "with near by from in under behind beside",
    "RB": "then now once soon later today sadly maybe yesterday suddenly",
}
WORDS = {tag: words.split() for tag, words in _WORD_LISTS.items()}

# An NP+PP is a noun phrase with a prepositional phrase inside it, and is labelled NP.
RULES = {
    "S": {"NP VP": 0.65, "ADVP NP VP": 0.35},
    "ADVP": {"RB": 1.0},
    "NP": {"NNP": 0.35, "DT NN": 0.35, "DT JJ NN": 0.3},
    "VP": {"VBD NP": 0.15, "VBD PP": 0.15, "VBD NP PP": 0.35, "VBD NP+PP": 0.35},
    "NP+PP": {"NP PP": 1.0},
    "PP": {"IN NP": 1.0},
}

# A word that ends a phrase is followed by a break, which is stronger the higher the next phrase attaches.
NO_BREAK = 0
_BREAK_INSIDE = {"NP": 1, "VP": 2, "S": 3}
_FINAL_BREAK = 3


class Structure(NamedTuple):
    """A tree whose words are blank, with the tag of each word and the strength of the break after it."""

    tree: Tree
    probability: float
    tags: tuple[str, ...]
    breaks: tuple[int, ...]


@cache
def structures() -> list[Structure]:
    """Every tree that the grammar makes."""
    return [
        Structure(tree, probability, tuple(leaf.label for leaf in tree.leaves()), tuple(_breaks(tree, _FINAL_BREAK)))
        for tree, probability in _expand("S")
    ]


def with_words(tree: Tree, words: Iterator[str]) -> Tree:
    """`tree` with its blanks filled from `words`."""
    if tree.word is not None:
        return Tree(tree.label, word=next(words))
    return Tree(tree.label, [with_words(child, words) for child in tree.children])


def _expand(symbol: str) -> Iterator[tuple[Tree, float]]:
    if symbol in WORDS:
        yield Tree(symbol, word=""), 1.0
        return
    for right_side, probability in RULES[symbol].items():
        for parts in product(*map(_expand, right_side.split())):
            children, chances = zip(*parts, strict=True)
            yield Tree(symbol.partition("+")[0], list(children)), probability * prod(chances)


def _breaks(tree: Tree, last: int) -> Iterator[int]:
    if tree.word is not None:
        yield last
        return
    for child in tree.children[:-1]:
        yield from _breaks(child, _BREAK_INSIDE[tree.label] if child.children else NO_BREAK)
    yield from _breaks(tree.children[-1], last)
