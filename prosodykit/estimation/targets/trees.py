"""The targets `syntax` and `brackets`: each utterance's tree, with one leaf for each of its words."""

from collections.abc import Iterator

import numpy as np

from prosodykit.corpus.trees import Tree, letters, match_tree
from prosodykit.errors import ProsodyError
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.trees import TreeSteps, tree_steps
from prosodykit.reading.words import Words

TREE_COLUMNS = ("tree", "tree_source")
MAX_TREE_SYMBOLS = 1000

_SHOWN_MISMATCHES = 3


def matched_trees(
    words: Words, *, labelled: bool, parser: str | None, ledger: Ledger, progress: Progress
) -> tuple[Words, TreeSteps, list[str]]:
    """The utterances whose tree matches their words, those trees' steps, and where the trees came from.

    The table's trees are used if it has any and no `parser` is named. Trees of two origins are never mixed, since
    their labels would differ.
    """
    trees = words.first("tree").to_pylist()
    if parser is None and any(trees):
        origins = zip(trees, words.first("tree_source").to_pylist(), strict=True)
        sources = sorted({source or "file" for tree, source in origins if tree})
        if sum(map(bool, trees)) < 0.9 * len(trees):
            ledger.notes.append("Many utterances have no tree in the table. --parser en_core_web_sm parses them all.")
    else:
        from prosodykit.corpus.parsing import parse_texts

        trees, source = parse_texts(_punctuated(words), parser=parser, progress=progress)
        sources = [source]
    words = ledger.leave_out(words, np.array([not tree for tree in trees]), "with no tree")
    steps, mismatches = table_trees(list(filter(None, trees)), words, labelled=labelled, progress=progress)
    for index in list(mismatches)[:_SHOWN_MISMATCHES]:
        ledger.notes.append(f"Left out {words.first('utterance')[index]}: {mismatches[index]}.")
    if len(steps.names) > MAX_TREE_SYMBOLS:
        raise ProsodyError(
            f"The trees use {len(steps.names):,} distinct labels, and the limit is {MAX_TREE_SYMBOLS:,}. "
            "Simplify the labels, or use --target brackets."
        )
    unmatched = np.isin(np.arange(len(words)), list(mismatches))
    return ledger.leave_out(words, unmatched, "whose tree does not match their words"), steps, sources


def table_trees(
    trees: list[str | None], words: Words, *, labelled: bool, progress: Progress = SILENT
) -> tuple[TreeSteps, dict[int, str]]:
    """The steps of the `trees` that match their utterances' words, and by index what is wrong with the others."""
    mismatches: dict[int, str] = {}

    def matched() -> Iterator[Tree]:
        progress.start("Matching trees to words", len(words))
        for index, (tree, spoken) in enumerate(zip(trees, words.spoken, strict=True)):
            try:
                yield match_tree(tree or "", spoken or [])
            except ProsodyError as error:
                mismatches[index] = str(error)
            progress.advance()

    return tree_steps(matched(), labelled=labelled), mismatches


def _punctuated(words: Words) -> list[str]:
    """What the parser reads: the transcript, or the words and their marks where that does not spell the words."""
    marks = words.column("punctuation").to_pylist()
    texts = []
    for text, spoken, start in zip(words.first("text").to_pylist(), words.spoken, words.offsets, strict=False):
        rebuilt = " ".join(word + (marks[start + i] or "") for i, word in enumerate(spoken or []))
        texts.append(text if text and letters(text) == letters(rebuilt) else rebuilt)
    return texts


def origin_note(sources: list[str]) -> str:
    """What the trees' origin means for I(S;P|T)."""
    meaning = (
        "A parser's tree is a function of the text it saw, so the true I(S;P|T) is at most what punctuation and "
        "capitals carry, and 0 if it saw none. Only trees that people checked can show more."
    )
    if parsers := [source for source in sources if source not in ("file", "conllu")]:
        return f"The trees came from a parser ({', '.join(parsers)}). {meaning}"
    return f"The trees came with the corpus; check whether a parser made them. {meaning}"
