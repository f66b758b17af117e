"""Faults that do not stop a run. They are collected, then shown or warned of."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import PureWindowsPath

_MOST_CANDIDATES = 2000


@dataclass(frozen=True, slots=True)
class Problem:
    """`message` names the file, the cause and the remedy. Problems of one `kind` are shown together."""

    kind: str
    message: str
    skipped: bool = False
    # Every item that the message counts, for the problems file.
    items: tuple[str, ...] = ()


def some(items: Sequence[str], most: int = 3) -> str:
    """The first few of `items`, for a message."""
    shown = ", ".join(item if len(item) <= 100 else f"...{item[-97:]}" for item in items[:most])
    return f"{shown}, ..." if len(items) > most else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def spelling_hint(names: Sequence[str], candidates: Iterable[str], otherwise: str) -> str:
    """The remedy for `names` that match nothing. Spelling is blamed only if one is close to a candidate."""
    known = {_bare(candidate): candidate for candidate in islice(candidates, _MOST_CANDIDATES)} if names else {}
    for name in names[:3]:
        # Names that differ only in their numbers are neighbours in a series.
        others = [one for one in known if one == _bare(name) or _numbers_out(one) != _numbers_out(_bare(name))]
        for close in get_close_matches(_bare(name), others, 1, 0.75):
            return f"Check their spelling: '{name}' is close to '{known[close]}'."
    return otherwise


def _bare(name: str) -> str:
    return PureWindowsPath(name[-200:]).stem.casefold()


def _numbers_out(name: str) -> str:
    return re.sub(r"\d", "0", name)


def listed(kind: str, items: Sequence[str], what: str, remedy: str, most: int = 3) -> list[Problem]:
    """One problem that counts and names `items`, or none if there are none."""
    if not items:
        return []
    return [Problem(kind, f"{what}: {len(items):,} ({some(items, most)}). {remedy}", items=tuple(items))]
