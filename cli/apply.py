"""`prosodykit apply`"""

import warnings
from pathlib import Path

import click

from prosodykit.errors import UsageError
from prosodykit_cli.loading import loading
from prosodykit_cli.options import PATH
from prosodykit_cli.outputs import check_outputs


@click.command()
@click.argument("model", type=PATH)
@click.argument("table", type=PATH)
@click.argument("out", type=PATH)
def apply(model: Path, table: Path, out: Path) -> None:
    """Predict labels or trees for a new table, with a model that `estimate` saved.

    OUT ends in .parquet, .csv or .tsv. It gets a row for each utterance, or for each word if the model labels words.

    \b
    Example:
      prosodykit estimate emodb.parquet --feature all --target emotion --save-model emotion/
      prosodykit apply emotion/ new.parquet predictions.csv
    """
    if out.suffix.lower() not in (".parquet", ".csv", ".tsv"):
        raise UsageError(f"{out} should end in .parquet, .csv or .tsv, which decides its format.")
    check_outputs(table, out)

    with loading():
        from prosodykit.estimation import apply as predict
        from prosodykit.report.predictions import save_predictions
        from prosodykit.report.progress import terminal_progress

    with terminal_progress() as progress, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: progress.say(str(message))
        predictions = predict(model, table, progress=progress)
    save_predictions(predictions, out)
    click.echo(f"Wrote {predictions.num_rows - predictions['prediction'].null_count:,} predictions to {out}.")
