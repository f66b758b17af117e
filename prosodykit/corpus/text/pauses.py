"""The silence between a speaker's neighbouring words. It is never negative, and NaN where it cannot be known."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise

from prosodykit.corpus.text.sentences import Utterance
from prosodykit.corpus.text.words import Word

# Formats round times differently, so a gap or overlap below this is none.
_TOLERANCE_S = 1e-5

# Which of the gaps, given as pairs of the words around them, hold speech.
Listener = Callable[[list[tuple[Word, Word]]], list[bool]]


def set_pauses(utterances: list[Utterance], others: list[Word], listen: Listener | None) -> None:
    """Fill in the pauses of one speaker. `others` are the other speakers' words; `listen` is None without audio."""
    middles_s = sorted((word.start_s + word.end_s) / 2 for word in others if word.start_s == word.start_s)
    # A corpus of given sentences may be a sample, and then the time between two of them is not silence.
    unchecked = set()
    if listen is None:
        unchecked = {id(first.words[-1]) for first, second in pairwise(utterances) if first.name or second.name}
    gaps = []
    for before, after in pairwise(word for utterance in utterances for word in utterance.words):
        gap_s = after.start_s - before.end_s
        if gap_s != gap_s or "noise_after" in before.flags:
            continue
        if gap_s <= _TOLERANCE_S:
            if gap_s < -_TOLERANCE_S:
                before.flag("overlap")
                after.flag("overlap")
            # Only words that touch are known to have nothing between them.
            if gap_s >= -_TOLERANCE_S or id(before) not in unchecked:
                before.pause_after_s = after.pause_before_s = 0.0
        elif id(before) not in unchecked and (
            not middles_s or bisect_right(middles_s, before.end_s) == bisect_right(middles_s, after.start_s)
        ):
            gaps.append((before, after))
    for (before, after), spoken in zip(gaps, listen(gaps) if listen and gaps else [False] * len(gaps), strict=True):
        if spoken:
            before.flag("speech_after")
        else:
            before.pause_after_s = after.pause_before_s = after.start_s - before.end_s
