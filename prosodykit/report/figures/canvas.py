"""The look that all figures share, and saving them. Nothing here touches pyplot or its state."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure

from prosodykit.errors import UsageError
from prosodykit.files import atomic

FORMATS = ("svg", "pdf", "png")

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9"
INK, GREY, PALE = "#1F2328", "#6E7781", "#E6E8EB"

# matplotlib ships DejaVu Sans, which has IPA, Greek and Cyrillic. The others add East Asian scripts where installed.
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_LOOK = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "prosodykit",
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": PALE,
    "legend.frameon": False,
}
# With no date in it, the same figure is the same file.
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [*(name for name in _FONTS if name in installed), "sans-serif"]


@contextmanager
def look() -> Iterator[None]:
    """Our settings in place of the user's, for a block or, as `@look()`, for a function that draws."""
    with style.context(["default", {**_LOOK, "font.family": _fonts()}]):
        yield


def figure_format(path: str | Path) -> str:
    """The format that a file's name asks for. Call it before any long work."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise UsageError(f"{path} names no figure format. End the name in .svg, .pdf or .png.")
    return kind


def figure_bytes(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with look(), warnings.catch_warnings():
        if kind == "svg":  # Its viewer supplies the letters.
            warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=kind, metadata=_UNDATED[kind])
    if kind == "svg":
        return _NOT_IN_XML.sub("\ufffd", buffer.getvalue().decode()).encode()
    return buffer.getvalue()


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write SVG, PDF or PNG, by the extension. In the first two, words stay text."""
    content = figure_bytes(figure, figure_format(path))
    with atomic(Path(path)) as draft:
        draft.write_bytes(content)
