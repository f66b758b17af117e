import warnings
from pathlib import Path

import click

from prosodykit_cli.loading import loading


@click.command()
@click.argument("table", type=click.Path(path_type=Path, readable=False))
@click.argument("utterance")
@click.argument("out", type=click.Path(path_type=Path, readable=False))
@click.option("--start", "start_s", type=float, metavar="SECONDS", help="Begin here, on the recording's clock.")
@click.option("--end", "end_s", type=float, metavar="SECONDS", help="End here. At most 60 s are drawn.")
def plot(table: Path, utterance: str, out: Path, start_s: float | None, end_s: float | None) -> None:
    """Draw an utterance's waveform, F0, energy, words and pauses.

    UTTERANCE is a value of TABLE's column `utterance`; its folders can be left out. OUT ends in .png, .svg or .pdf.

    \b
    Examples:
      prosodykit plot out.parquet LJ001-0090 utterance.png
      prosodykit plot out.parquet 'talk#12' part.pdf --start 81 --end 84.5
    """
    with loading():
        from prosodykit.report.figures import utterance as picture
        from prosodykit.report.figures.canvas import figure_format, save_figure

    figure_format(out)
    with warnings.catch_warnings(record=True) as caught:
        save_figure(picture.plot(table, utterance, start_s=start_s, end_s=end_s), out)
    # matplotlib warns of each letter on its own.
    no_font = "No installed font has some of the letters. Install one for their script, or save as SVG."
    messages = (str(warning.message) for warning in caught)
    for message in dict.fromkeys(no_font if message.startswith("Glyph") else message for message in messages):
        click.echo(message, err=True)
    click.echo(f"Wrote {out}.")
