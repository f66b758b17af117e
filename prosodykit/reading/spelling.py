"""The words as models see them: with no punctuation and no capitals, which would give the answer away."""

import re
import unicodedata
from functools import cache

from prosodykit.reading.words import Words


@cache
def bare(word: str) -> str:
    """The word in lower case, with no mark but an apostrophe or hyphen inside it. A spoken symbol (%) stays."""
    word = unicodedata.normalize("NFC", word).lower().replace("’", "'")
    kept = "".join(c for c in word if c in "'-" or unicodedata.category(c)[0] in "LMN").strip("'-")
    return kept or re.sub(r"[^%&$€£+=@]", "", word)


def in_english(utterances: list[list[str]]) -> bool:
    """Judged on a few hundred of them."""
    from prosodykit.corpus.align import is_english

    return is_english(" ".join(map(" ".join, utterances[:: len(utterances) // 300 + 1])))


def sentences(words: Words) -> list[list[str]]:
    """Each utterance's bare words: its rows', or its transcript's where the rows are segments."""
    texts = words.first("text").to_pylist() if None in words.spoken else [None] * len(words)
    return [
        [bare(word) or "_" for word in spoken] if spoken else list(filter(None, map(bare, (text or "").split())))
        for spoken, text in zip(words.spoken, texts, strict=True)
    ]
