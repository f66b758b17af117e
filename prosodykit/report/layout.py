"""What a page is made of, whichever result it shows."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from matplotlib.figure import Figure

from prosodykit.report.terminal import Grid

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "transformers")


@dataclass(frozen=True)
class Picture:
    """`name` is its file's, without the extension. It is drawn only if it is shown."""

    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Section:
    """A string is a paragraph. A section with no blocks is not shown."""

    heading: str
    blocks: Sequence[Picture | Grid | str]


@dataclass(frozen=True)
class Page:
    title: str
    summary: str
    sections: list[Section]


def settings_section(settings: Mapping[str, Any]) -> Section:
    rows = [
        [name, ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
        for name, value in settings.items()
        if value not in (None, []) and name != "method"
    ]
    return Section("Settings", [Grid(["Setting", "Value"], rows, left=2)] if rows else [])


def software() -> str:
    """The interpreter and libraries of this process, as a phrase."""
    return ", ".join([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)])


def left_out_sentence(left_out: Mapping[str, int]) -> str:
    return f"We left out {'; '.join(f'{count:,} {what}' for what, count in left_out.items())}." if left_out else ""
