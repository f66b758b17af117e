"""The edits between two lists of words, in time that grows about as their length does.

difflib takes cubic time on a long transcript with many small differences. So long lists are first cut at runs of words
that occur once in each, as in patience diff, and difflib sees only the pieces.
"""

from bisect import bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher

Edit = tuple[str, int, int, int, int]

_MOST_PAIRS = 200 * 200
# Each round of cutting reads all the words again.
_MOST_ROUNDS = 6


def edits(first: list[str], second: list[str]) -> list[Edit]:
    """As `SequenceMatcher.get_opcodes`: a kind, its range in `first`, and its range in `second`."""
    found: list[Edit] = []
    done_a = done_b = 0
    for a, b, size in [*_shared(first, second, 0, 0, _MOST_ROUNDS), (len(first), len(second), 0)]:
        if (a, b) != (done_a, done_b):
            found.append(("insert" if a == done_a else "delete" if b == done_b else "replace", done_a, a, done_b, b))
        done_a, done_b = a + size, b + size
        if found and found[-1][0] == "equal":
            _, a, _, b, _ = found.pop()
        if done_a > a:
            found.append(("equal", a, done_a, b, done_b))
    return found


def _shared(first: list[str], second: list[str], at_a: int, at_b: int, rounds: int) -> Iterator[tuple[int, int, int]]:
    """The runs that the two have in common: where each starts in the whole lists, and its length."""
    if first == second:
        yield from [(at_a, at_b, len(first))] if first else []
    elif len(first) * len(second) <= _MOST_PAIRS:
        blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks() if first and second else []
        yield from ((at_a + a, at_b + b, size) for a, b, size in blocks if size)
    elif anchors := rounds and (_anchors(first, second, 3) or _anchors(first, second, 1)):
        done_a = done_b = 0
        for a, b in anchors:
            yield from _shared(first[done_a:a], second[done_b:b], at_a + done_a, at_b + done_b, rounds - 1)
            yield at_a + a, at_b + b, 1
            done_a, done_b = a + 1, b + 1
        yield from _shared(first[done_a:], second[done_b:], at_a + done_a, at_b + done_b, rounds - 1)
    else:
        # Nothing tells one place from another, as when a phrase is said over and over.
        a, b = len(first) // 2, len(second) // 2
        yield from _shared(first[:a], second[:b], at_a, at_b, rounds)
        yield from _shared(first[a:], second[b:], at_a + a, at_b + b, rounds)


def _single_runs(words: list[str], size: int) -> dict[tuple[str, ...], int]:
    places: dict[tuple[str, ...], int] = {}
    for at, run in enumerate(zip(*(words[shift:] for shift in range(size)), strict=False)):
        places[run] = -1 if run in places else at
    return {run: at for run, at in places.items() if at >= 0}


def _anchors(first: list[str], second: list[str], size: int) -> list[tuple[int, int]]:
    """The longest chain of runs that occur once in each list, and in the same order in both."""
    theirs = _single_runs(second, size)
    pairs = [(at, theirs[run]) for run, at in _single_runs(first, size).items() if run in theirs]
    # For each length, the chain that ends earliest in `second`: that place, and its last pair.
    ends: list[int] = []
    lasts: list[int] = []
    before: list[int] = []
    for index, (_, b) in enumerate(pairs):
        length = bisect_left(ends, b)
        before.append(lasts[length - 1] if length else -1)
        ends[length : length + 1], lasts[length : length + 1] = [b], [index]
    chain = []
    index = lasts[-1] if lasts else -1
    while index >= 0:
        chain.append(pairs[index])
        index = before[index]
    return chain[::-1]
