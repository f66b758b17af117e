"""Faults that do not stop a run. They are collected, then shown or warned of."""

from collections.abc import Sequence
from dataclasses import dataclass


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
    return ", ".join(item if len(item) <= 100 else f"...{item[-97:]}" for item in items[:most]) + (
        ", ..." if len(items) > most else ""
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(kind: str, items: Sequence[str], what: str, remedy: str, most: int = 3) -> list[Problem]:
    """One problem that counts and names `items`, or none if there are none."""
    if not items:
        return []
    return [Problem(kind, f"{what}: {len(items):,} ({some(items, most)}). {remedy}", items=tuple(items))]
