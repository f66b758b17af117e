"""Dependency trees as phrase structure, by one rule (docs/parsing.md).

Punctuation goes, crossing arcs are lifted, and then each word that has dependents heads one flat phrase.
"""

from bisect import insort
from collections.abc import Sequence
from heapq import heappop, heappush

from prosodykit.corpus.limits import MAX_DEPTH, MAX_UTTERANCE_WORDS
from prosodykit.corpus.trees import Tree, letters
from prosodykit.errors import ProsodyError

PUNCTUATION = "PUNCT"

_SUBJECTS = ("nsubj", "csubj", "subj", "sb")
# Universal tags, then Penn Treebank tags.
_HEADS = {
    "NP": "NOUN PROPN PRON NUM DET NN NNS NNP NNPS PRP PRP$ WP CD DT WDT EX",
    "VP": "VERB AUX VB VBD VBG VBN VBP VBZ MD",
    "ADJP": "ADJ JJ JJR JJS",
    "ADVP": "ADV RB RBR RBS WRB",
    "PP": "ADP IN TO",
    "SBAR": "SCONJ",
}
_PHRASES = {tag: phrase for phrase, tags in _HEADS.items() for tag in tags.split()}


def phrase_structure(words: Sequence[str], tags: Sequence[str], heads: Sequence[int], relations: Sequence[str]) -> Tree:
    """The phrase structure of one dependency tree, under a root labelled `ROOT`, with the words in their order.

    `heads` count from 1 as in CoNLL-U, and 0 is the root. Several words may be roots.
    """
    _check(words, heads)
    tokens = enumerate(zip(words, tags, relations, strict=True))
    kept = [at for at, (word, tag, relation) in tokens if tag != PUNCTUATION and (relation != "punct" or letters(word))]
    if len(kept) > MAX_UTTERANCE_WORDS:
        raise ProsodyError(f"it has {len(kept):,} words, and the limit is {MAX_UTTERANCE_WORDS:,}. Split it.")
    parents = _skip_dropped(heads, kept)
    # Labels come before lifting, so that a lifted subject does not make a clause of its new head.
    labels = _labels([tags[index] for index in kept], [relations[index] for index in kept], parents)
    _lift_crossing(parents)

    children = _children(parents)
    built: dict[int, Tree] = {}
    for node in reversed(_preorder(children)[1:]):
        built[node] = Tree(tags[kept[node - 1]], word=words[kept[node - 1]])
        if children[node]:
            built[node] = Tree(labels[node], [built[part] for part in sorted([node, *children[node]])])
    return Tree("ROOT", [built[node] for node in children[0]])


def _check(words: Sequence[str], heads: Sequence[int]) -> None:
    for word, head in zip(words, heads, strict=True):
        if not 0 <= head <= len(words):
            raise ProsodyError(f'"{word}" has head {head}, but the sentence has {len(words)} tokens. Correct its HEAD.')
    depths = {0: 1}
    for node in _preorder(_children([0, *heads]))[1:]:
        depths[node] = depths[heads[node - 1]] + 1
    if max(depths.values()) > MAX_DEPTH:
        raise ProsodyError(f"its tree is {max(depths.values()):,} deep, and the limit is {MAX_DEPTH}. Split it.")
    if stranded := set(range(len(words) + 1)).difference(depths):
        raise ProsodyError(f'the heads above "{words[min(stranded) - 1]}" form a cycle. Correct the HEAD column.')


def _skip_dropped(heads: Sequence[int], kept: list[int]) -> list[int]:
    """Each kept word's nearest kept ancestor, renumbered from 1. Entry 0 stands for the root."""
    renumbered = {0: 0} | {index + 1: number for number, index in enumerate(kept, 1)}
    parents = [0]
    for index in kept:
        head = heads[index]
        while head not in renumbered:
            head = heads[head - 1]
        parents.append(renumbered[head])
    return parents


def _labels(tags: list[str], relations: list[str], parents: list[int]) -> list[str]:
    labels = ["ROOT", *(_PHRASES.get(tag, "XP") for tag in tags)]
    for node, relation in enumerate(relations, 1):
        head = parents[node]
        if relation.startswith(_SUBJECTS):
            labels[head] = "S"
        elif relation.startswith("case") and labels[head] == "NP" and tags[node - 1] in ("ADP", "IN", "TO"):
            labels[head] = "PP"
    return labels


def _children(parents: list[int]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for node in range(1, len(parents)):
        children[parents[node]].append(node)
    return children


def _preorder(children: list[list[int]]) -> list[int]:
    order, pending = [], [0]
    while pending:
        order.append(pending.pop())
        pending.extend(children[order[-1]])
    return order


def _lift_crossing(parents: list[int]) -> None:
    """Move the shortest non-projective arc up to its head's head until none is left (Nivre and Nilsson 2005)."""
    children = _children(parents)
    # Bit i of below[node] is set if the node dominates word i.
    below = [1 << node for node in range(len(parents))]
    for node in reversed(_preorder(children)[1:]):
        below[parents[node]] |= below[node]
    crossing: list[tuple[int, int]] = []

    def detach_crossing(head: int) -> None:
        # An arc that crosses has only crossing arcs beyond it, so they lie at the ends of the head's dependents.
        own = children[head]
        for end in (0, -1):
            while own and ((1 << max(own[end], head)) - (1 << min(own[end], head))) & ~below[head]:
                node = own.pop(end)
                heappush(crossing, (abs(node - head), node))

    for head in range(1, len(parents)):
        detach_crossing(head)
    while crossing:
        _, node = heappop(crossing)
        head = parents[node]
        parents[node] = parents[head]
        below[head] &= ~below[node]
        insort(children[parents[node]], node)
        detach_crossing(head)
        detach_crossing(parents[node])
