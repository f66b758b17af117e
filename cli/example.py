from pathlib import Path

import click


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
    from prosodykit.report.example import describe_example
    from prosodykit.report.progress import terminal_progress

    with terminal_progress() as progress:
        written = write_example(folder, seed=seed, utterances=utterances, voices=voices, progress=progress)
    click.echo(describe_example(written))
