from pathlib import Path

import click

from prosodykit_cli.options import PATH


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--utterances", default=1000, show_default=True, help="How many utterances to write.")
@click.option("--voices", default=10, show_default=True, help="How many synthetic voices share them.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same corpus.")
def example(folder: Path, utterances: int, voices: int, seed: int) -> None:
    """Write a synthetic corpus whose true information is known.

    DIR gets audio, TextGrids, transcripts, trees, labels and truth.json. It must be new, empty or an earlier example.

    \b
    Example:
      prosodykit example corpus/
    """
    from prosodykit.example import write_example
    from prosodykit.report.progress import terminal_progress

    with terminal_progress() as progress:
        written = write_example(folder, seed=seed, utterances=utterances, voices=voices, progress=progress)
    truth = written.truth
    rows = [
        ("H(S)", truth["entropy"]["S"], "the tree, without its words"),
        ("I(S;N)", truth["information"]["S;N"], "from the number of words"),
        ("I(S;T)", truth["information"]["S;T"], "from the words"),
        *(("I(S;P|N)", values["S;P|N"], f"--feature {name}") for name, values in truth["features"].items()),
        ("I(S;P|T)", truth["features"]["pause"]["S;P|T"], "--feature pause"),
    ]
    click.echo(
        f"Wrote a synthetic corpus to {folder}: {utterances:,} utterances, {written.words:,} words, {voices} voices, "
        f"{written.duration_s / 60:.0f} minutes.\n\n"
        "The generator's true values for --target syntax, in bits (also in truth.json):"
    )
    for quantity, bits, note in rows:
        click.echo(f"  {quantity:<9} {bits:5.2f}  {note}")
