"""Whole words from a recogniser's pieces. Whisper starts a word with a space, so a piece with none continues one."""

import re

from prosodykit.corpus.text.words import count_unspaced, split_marks
from prosodykit.corpus.token_tracks import Item

# A word does not go on after a dash or a silence this long, nor after a full stop with a capital.
_LONGEST_GAP_S = 1.0
_DASHES = (" ", "--", "—", "–", "…", "...")
_SENTENCE_END = re.compile(r"\w\w[.?!]$")
_INSIDE_A_WORD = re.compile(r"[-'’.,:/&]?")
_FURTHEST = 40


def join_pieces(items: list[Item]) -> list[Item]:
    """A word lasts from its first spoken piece to its last. Where no item starts with a space, all are words."""
    if not any(item.text.startswith(" ") and item.text.strip() for item in items):
        return items
    words: list[list[Item]] = []
    for item in items:
        if words and _continues(words[-1], item):
            words[-1].append(item)
        else:
            words.append([item])
    return [pieces[0] if len(pieces) == 1 else _joined(pieces) for pieces in words]


def _continues(pieces: list[Item], item: Item) -> bool:
    last, tail = pieces[-1], "".join(piece.text[-4:] for piece in pieces[-3:])
    if not item.text or item.text[0].isspace() or not last.text or (item.speaker, item.channel) != last[3:5]:
        return False
    if count_unspaced(tail[-1] + item.text[0]) or tail.endswith(_DASHES):
        return False
    if not item.text[0].isalnum():
        return True
    return item.start_s - last.end_s < _LONGEST_GAP_S and not (item.text[0].isupper() and _SENTENCE_END.search(tail))


def _joined(pieces: list[Item]) -> Item:
    spoken = [piece for piece in pieces if split_marks(piece.text)[1]] or pieces
    return spoken[0]._replace(text="".join(piece.text for piece in pieces), end_s=spoken[-1].end_s)


def spaced_like(text: str, items: list[Item]) -> list[Item]:
    """The items with Whisper's spaces put back from their text. OpenAI's API lists "10,000" as "10" and "000"."""
    if any(item.text[:1].isspace() for item in items):
        return items
    spaced = []
    done = 0
    for item in items:
        at = text.find(item.text, done, done + len(item.text) + _FURTHEST)
        inside = at > 0 and done > 0 and _INSIDE_A_WORD.fullmatch(text, done, at) and not count_unspaced(item.text)
        spaced.append(item._replace(text=(text[done:at] if inside else " ") + item.text))
        done = at + len(item.text) if at >= 0 else done
    return spaced
