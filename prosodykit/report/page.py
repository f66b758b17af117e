"""A result as one HTML page, as a notebook's output, or as figure files."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from prosodykit.errors import unknown_choice
from prosodykit.files import atomic, make_folder
from prosodykit.report.estimate.sections import estimate_layout
from prosodykit.report.figures.canvas import FORMATS, figure_bytes, save_figure
from prosodykit.report.layout import Grid, Layout, Picture, check_page_name
from prosodykit.report.style.sections import style_layout
from prosodykit.results.estimate import Result
from prosodykit.results.style import StyleResult

# A file's prologue, metadata, style sheet and group names, which inside a page would reach other figures or repeat.
_FILE_ONLY = re.compile(r'\A.*?(?=<svg)|<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id="[^"]*"', re.DOTALL)


def save_report(result: object, path: str | Path) -> None:
    """Write an estimate or a style result as one page, which needs no other file and no network."""
    check_page_name(path)
    html = _template().render(page=_layout(result), whole=True)
    with atomic(Path(path)) as draft:
        draft.write_text(html, "utf-8")


def save_figures(result: object, folder: str | Path, formats: str | Sequence[str] = FORMATS) -> list[Path]:
    """Write each of the report's figures into `folder`, once in each format, and return the paths."""
    kinds = [kind.lower().removeprefix(".") for kind in ([formats] if isinstance(formats, str) else formats)]
    for kind in kinds:
        if kind not in FORMATS:
            raise unknown_choice("figure format", kind, FORMATS)
    pictures = [block for section in _layout(result).sections for block in section.blocks if isinstance(block, Picture)]
    make_folder(Path(folder))
    paths = []
    for picture in pictures:
        figure = picture.draw()
        for kind in kinds:
            paths.append(Path(folder, f"{picture.name}.{kind}"))
            save_figure(figure, paths[-1])
    return paths


def notebook_html(result: object) -> str:
    """The head of the report, as a fragment whose styles reach nothing outside it."""
    return _template().render(page=_layout(result, brief=True), whole=False)


def _layout(result: object, brief: bool = False) -> Layout:
    if isinstance(result, Result):
        return estimate_layout(result, brief)
    if isinstance(result, StyleResult):
        return style_layout(result, brief)
    raise TypeError(f"A report needs what estimate, from_losses or analyse_style returns, not {type(result).__name__}.")


def _inline_svg(picture: Picture) -> Markup:
    # matplotlib has escaped the figure's words.
    return Markup(_FILE_ONLY.sub("", figure_bytes(picture.draw(), "svg").decode()))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("prosodykit.report", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["svg"] = _inline_svg
    environment.tests["grid"] = lambda block: isinstance(block, Grid)
    return environment.get_template("page.html")
