"""Bracketed constituency trees: reading them, and matching their leaves to spoken words by their characters."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from prosodykit.corpus.limits import MAX_DEPTH
from prosodykit.errors import ProsodyError

_TOKEN = re.compile(r"[()]|[^\s()]+")
_ESCAPE = re.compile(r"-[LR][RSC]B-", re.IGNORECASE)
_NOT_LETTER = re.compile(r"[\W_]+")
_FUNCTION_TAGS = re.compile(r"(?<=\w)[-=][A-Z0-9=-]{1,100}$")
_WRAPPERS = frozenset({"", "ROOT", "TOP", "S1", "VROOT"})
# Some parsers restore the verb in a contraction: "can n't" for "can't".
_STEMS_BEFORE_NT = {"can": "ca", "will": "wo", "shall": "sha"}


@dataclass(frozen=True, slots=True)
class Tree:
    """A phrase with `children`, or a leaf: a tag and its `word`."""

    label: str
    children: list["Tree"] = field(default_factory=list)
    word: str | None = None

    def leaves(self) -> Iterator["Tree"]:
        pending = [self]
        while pending:
            node = pending.pop()
            if node.word is not None:
                yield node
            pending += reversed(node.children)

    def __str__(self) -> str:
        if self.word is None:
            return f"({self.label} {' '.join(map(str, self.children))})"
        return f"({_escape(self.label)} {_escape(self.word)})"


def _escape(text: str) -> str:
    return "_".join(text.replace("(", "-LRB-").replace(")", "-RRB-").split())


def letters(text: str) -> str:
    """What two spellings of a word must share to match: letters and digits, without case or accents."""
    return _NOT_LETTER.sub("", unicodedata.normalize("NFKD", _ESCAPE.sub("", text)).casefold())


# The same for single words, which repeat.
spelling = lru_cache(maxsize=1 << 16)(letters)


def read_trees(text: str) -> list[Tree]:
    """Every tree in `text`, in Penn Treebank brackets. A word with no tag of its own gets the tag `X`."""
    trees: list[Tree] = []
    labels: list[str] = []
    contents: list[list[Tree | str]] = []
    previous = ""
    for token in _TOKEN.findall(text):
        if token == "(":
            if len(labels) == MAX_DEPTH:
                raise ProsodyError(f"the tree is more than {MAX_DEPTH} brackets deep, which is the limit")
            labels.append("")
            contents.append([])
        elif not labels:
            raise ProsodyError(f"'{token}' stands outside the tree's brackets")
        elif token == ")":
            node = _node(labels.pop(), contents.pop())
            (contents[-1] if contents else trees).append(node)
        elif previous == "(":
            labels[-1] = token
        else:
            contents[-1].append(token)
        previous = token
    if labels:
        raise ProsodyError(f"the tree leaves {len(labels)} of its brackets open")
    return trees


def _node(label: str, content: list[Tree | str]) -> Tree:
    if len(content) == 1 and isinstance(content[0], str):
        return Tree(label, word=content[0])
    return Tree(label, [Tree("X", word=part) if isinstance(part, str) else part for part in content])


def spoken_leaves(tree: Tree) -> list[Tree]:
    """The leaves that are neither punctuation nor traces."""
    return [leaf for leaf in tree.leaves() if leaf.label != "-NONE-" and letters(leaf.word or "")]


def match_tree(text: str, words: Sequence[str]) -> Tree:
    """The tree in `text` with exactly one leaf for each of `words`, under a root labelled `ROOT`.

    Punctuation, traces, function tags and the parser's own root label go. A word that the tree splits (`do n't`)
    is one leaf with its first part's tag; a leaf that spans several words (`well-known`) repeats its tag. Raises
    `ProsodyError` unless the leaves spell the words.
    """
    whole = Tree("ROOT", [part for tree in read_trees(text) for part in _unwrap(tree)])
    owned = _assign_words([leaf for leaf in whole.leaves() if leaf.label != "-NONE-"], words)
    return _rebuild(whole, owned)[0]


def _unwrap(tree: Tree) -> list[Tree]:
    if tree.word is None and tree.label.upper() in _WRAPPERS:
        return [part for child in tree.children for part in _unwrap(child)]
    return [tree]


def _assign_words(leaves: list[Tree], words: Sequence[str]) -> dict[int, list[str]]:
    """For each leaf, by identity, the words that start in it."""
    spelled = [spelling(leaf.word) for leaf in leaves]
    spelled = [_STEMS_BEFORE_NT.get(own, own) if after == "nt" else own for own, after in pairwise([*spelled, ""])]
    spoken = [spelling(word) for word in words]
    if "".join(spelled) != "".join(spoken) or not words:
        shown = " ".join(leaf.word or "" for leaf in leaves)
        raise ProsodyError(f'the tree spells "{shown[:200]}", but the words are "{" ".join(words)[:200]}"')
    owned: dict[int, list[str]] = {}
    index = leaf_start = word_start = 0
    for word, own in zip(words, spoken, strict=True):
        # A spoken symbol ("%", "&") has no letters, so it needs a leaf that is that symbol.
        while index < len(leaves) and not (
            leaf_start + len(spelled[index]) > word_start
            if own
            else leaf_start == word_start and leaves[index].word == word and id(leaves[index]) not in owned
        ):
            leaf_start += len(spelled[index])
            index += 1
        if index == len(leaves):
            raise ProsodyError(f'the tree has no leaf for the word "{word}"')
        owned.setdefault(id(leaves[index]), []).append(word)
        word_start += len(own)
    return owned


def _rebuild(tree: Tree, owned: dict[int, list[str]]) -> list[Tree]:
    if tree.word is not None:
        return [Tree(tree.label, word=word) for word in owned.get(id(tree), ())]
    children = [kept for child in tree.children for kept in _rebuild(child, owned)]
    return [Tree(_FUNCTION_TAGS.sub("", tree.label), children)] if children else []
