"""`prosodykit estimate`"""

from pathlib import Path
from typing import Any

import click

from prosodykit.errors import UsageError
from prosodykit.estimation.options import EstimateOptions
from prosodykit_cli.loading import loading
from prosodykit_cli.options import PATH, flags
from prosodykit_cli.outputs import check_outputs, result_options, save_result


@click.command()
@click.argument("table", type=PATH, default="out.parquet")
@flags(EstimateOptions)
@result_options
@click.option("--losses", "losses_path", type=PATH, metavar="FILE.parquet", help="Also write each test item's losses.")
def estimate(
    table: Path,
    json_path: Path | None,
    report: Path | None,
    figures: Path | None,
    losses_path: Path | None,
    **options: Any,
) -> None:
    """Measure how much prosody tells about a target, alone and beyond the text.

    TABLE is a word table from `prosodykit extract` [default: out.parquet].

    \b
    Examples:
      prosodykit estimate --feature pause --target syntax
      prosodykit estimate emodb.parquet --feature f0,energy --target emotion --audio --report emotion.html
      prosodykit estimate --feature pause --target syntax --model google-t5/t5-small --steps 2000
    """
    check_outputs(table, json_path, report, losses_path, figures=figures, model=options["save_model"])
    if losses_path and losses_path.suffix.lower() != ".parquet":
        raise UsageError(f"--losses writes Parquet, so {losses_path} should end in .parquet.")

    with loading():
        from prosodykit.estimation import estimator
        from prosodykit.estimation.saved_model import ModelNotSavedError
        from prosodykit.report.estimate.sections import print_estimate
        from prosodykit.report.progress import terminal_progress

    options |= {name: ",".join(options[name]) for name in ("feature", "given")}
    unsaved = None
    try:
        with terminal_progress() as progress:
            result = estimator.estimate(table, progress=progress, **options)
    except ModelNotSavedError as error:
        result, unsaved = error.result, error
    try:
        if losses_path:
            result.save_losses(losses_path)
        save_result(result, json_path, report, figures)
    finally:
        print_estimate(result)
    if unsaved:
        raise unsaved
