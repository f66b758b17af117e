from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from prosodykit.example.corpus import ExampleCorpus


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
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
    click.echo(_describe(written))


def _describe(example: "ExampleCorpus") -> str:
    """What was written, and the true information to hold an estimate against."""
    truth = example.truth
    rows = [
        ("H(S)", truth["entropy"]["S"], "the tree, without its words"),
        ("I(S;N)", truth["information"]["S;N"], "from the number of words"),
        ("I(S;T)", truth["information"]["S;T"], "from the words"),
        *(("I(S;P|N)", values["S;P|N"], f"--feature {name}") for name, values in truth["features"].items()),
        ("I(S;P|T)", truth["features"]["pause"]["S;P|T"], "--feature pause"),
    ]
    return "\n".join(
        [
            f"Wrote a synthetic corpus to {example.folder}: {example.utterances:,} utterances, "
            f"{example.words:,} words, {example.voices} voices, {example.duration_s / 60:.0f} minutes.",
            "",
            "The generator's true values for --target syntax, in bits (also in truth.json):",
            *(f"  {quantity:<9} {bits:5.2f}  {note}" for quantity, bits, note in rows),
        ]
    )
