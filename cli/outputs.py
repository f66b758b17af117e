"""What commands give beside what they print: files, and an exit status."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import prosodykit.report
from prosodykit.errors import UsageError
from prosodykit.files import check_writable, make_folder
from prosodykit_cli.options import PATH

SOME_SKIPPED = 3  # The exit status of a command that wrote its output without some of its input.


def _check_page(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path:
        from prosodykit.report.layout import check_page_name

        check_page_name(path)
    return path


def result_options(command: Callable[..., None]) -> Callable[..., None]:
    output = partial(click.option, type=PATH)
    json_path = output("--json", "json_path", metavar="FILE", help="Also write the result as JSON.")
    report = output(
        "--report", callback=_check_page, metavar="FILE.html", help="Also write a page with figures and methods."
    )
    figures = output("--figures", metavar="FOLDER", help="Also write each figure as SVG, PDF and PNG.")
    return json_path(report(figures(command)))


def check_outputs(table: Path, *paths: Path | None, figures: Path | None = None, model: Path | None = None) -> None:
    """Fail before the work starts if an output is the table or another output, or cannot be written."""
    taken = {table.resolve()}
    for path in filter(None, (*paths, figures, model)):
        # Where the file system ignores letter case, two spellings are one file.
        if path.resolve() in taken or (os.path.exists(path) and table.exists() and path.samefile(table)):  # noqa: PTH110
            raise UsageError(f"{path} is also the table or another output. Give it a name of its own.")
        taken.add(path.resolve())
        if model and model.resolve() in path.resolve().parents:
            raise UsageError(f"{path} is inside {model}, which holds the model alone. Write it beside that folder.")
    for path in filter(None, paths):
        check_writable(path)
    if figures:
        make_folder(figures)
        check_writable(figures / "figure.svg")
        for path in figures.iterdir():
            target = Path(os.path.realpath(path))
            if path.suffix in (".svg", ".pdf", ".png") and target.exists() and target.suffix != path.suffix:
                raise UsageError(f"{path} is a link to {target}, which a figure could overwrite. Delete the link.")


def save_result(result: Any, json_path: Path | None, report: Path | None, figures: Path | None) -> None:
    if json_path:
        result.save_json(json_path)
    if report:
        prosodykit.report.save_report(result, report)
    if figures:
        prosodykit.report.save_figures(result, figures)
