"""What a result is laid out as. The page shows its whole layout and `--figures` saves the pictures of it; a notebook
shows the brief one, and the terminal that without its headings and pictures."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from prosodykit.errors import UsageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from prosodykit.results.statistics import Quantity

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "transformers")


class Grid(NamedTuple):
    """A table of formatted cells. The first `left` columns hold words, and the rest numbers. A short row ends in
    blanks."""

    headers: list[str]
    rows: list[list[str]]
    left: int = 1


class Picture(NamedTuple):
    """`name` is its file's, without the extension. It is drawn only if it is shown."""

    name: str
    caption: str
    draw: Callable[[], "Figure"]


# A string is a paragraph.
Block = Picture | Grid | str


class Section(NamedTuple):
    """A section with no blocks is not shown."""

    heading: str
    blocks: Sequence[Block]


class Layout(NamedTuple):
    title: str
    summary: str
    sections: list[Section]


def cells(found: "Quantity") -> list[str]:
    """Value, interval, share, p and Wilcoxon's p."""
    share = "" if found.share is None else f"{found.share:.1%}"
    tests = ["" if p is None else "<0.0001" if p < 1e-4 else f"{p:.4f}" for p in (found.p, found.wilcoxon_p)]
    return [f"{found.value:.3f}", f"{found.low:.3f} to {found.high:.3f}", share, *tests]


def settings_section(settings: Mapping[str, Any]) -> Section:
    rows = [
        [name, ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
        for name, value in settings.items()
        if value not in (None, []) and name != "method"
    ]
    return Section("Settings", [Grid(["Setting", "Value"], rows, left=2)] if rows else [])


def software() -> str:
    """The interpreter and libraries of this process, as a phrase."""
    from importlib.metadata import version
    from platform import python_version

    return ", ".join([f"Python {python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)])


def notes_section(left_out: Mapping[str, int], notes: Sequence[str], design: Sequence[str] = ()) -> Section:
    counts = [f"Left out: {count:,} {what}." for what, count in left_out.items()]
    return Section("Notes", [*filter(None, design), *counts, *notes])


def left_out_sentence(left_out: Mapping[str, int]) -> str:
    return f"We left out {'; '.join(f'{count:,} {what}' for what, count in left_out.items())}." if left_out else ""


def check_page_name(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report is a web page, so {path} should end in .html. For pictures, use --figures.")
