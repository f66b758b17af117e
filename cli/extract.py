from pathlib import Path
from typing import Any

import click

from prosodykit_cli.loading import loading
from prosodykit_cli.outputs import SOME_SKIPPED

_PATH = click.Path(path_type=Path, readable=False)


def _channels(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str | None, int]:
    channels = {}
    for value in values:
        speaker, _, number = value.rpartition("=")
        if not number.isdecimal():
            raise click.BadParameter(f"'{value}' names no channel. Write 0, or SPEAKER=0; 0 is the left channel.")
        channels[speaker or None] = int(number)
    return channels


@click.command()
@click.argument("corpus", type=_PATH)
@click.argument("out", type=_PATH)
@click.option(
    "--labels", type=_PATH, metavar="FILE", help="A table of labels: CSV, TSV, xlsx, JSON (Lines) or Parquet."
)
@click.option("--speaker", metavar="PATTERN", help="A regular expression on each path; its first group is the speaker.")
@click.option(
    "--pitch",
    type=click.Choice(["native", "praat", "world"]),
    default="native",
    show_default=True,
    help="The F0 tracker. Praat's and WORLD's are slower, and match earlier studies.",
)
@click.option(
    "--tier", "tiers", multiple=True, metavar="NAME", help="The word tier's name or number. Repeat for each speaker."
)
@click.option(
    "--label-tier", "label_tiers", multiple=True, metavar="NAME", help="Carry this tier along as word labels."
)
@click.option(
    "--channel",
    "channels",
    multiple=True,
    callback=_channels,
    metavar="[SPEAKER=]N",
    help="The channel to analyse, from 0. By default speakers are matched to channels by loudness.",
)
@click.option("--align-model", metavar="MODEL", help="A wav2vec2 CTC model, to align transcripts that are not English.")
@click.option("--transcribe", metavar="MODEL", help="A Whisper model, to transcribe audio that has no transcript.")
@click.option("--save-textgrids", type=_PATH, metavar="DIR", help="Save the alignments made from transcripts here.")
@click.option(
    "--feature-textgrids",
    type=_PATH,
    metavar="DIR",
    help="Write a TextGrid for each recording, with features as tiers.",
)
@click.option(
    "--feature-tier",
    "feature_tiers",
    multiple=True,
    metavar="COLUMN",
    help="A tier for those TextGrids. Repeat for more.",
)
@click.option("--frames", type=_PATH, metavar="DIR", help="Write each recording's 10 ms tracks here, as Parquet.")
@click.option(
    "--encoding", metavar="NAME", help="The encoding of text that is not Unicode, such as gbk.  [default: Windows-1252]"
)
@click.option("--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Processes to use.  [default: all cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--strict", is_flag=True, help="Stop at the first recording that cannot be used, and write no table.")
def extract(corpus: Path, out: Path, jobs: int | None, scheduler: str | None, strict: bool, **options: Any) -> None:
    """Write a table with one row for each word of CORPUS, a folder or one file, to OUT: .parquet, .csv or .tsv.

    It reads audio with TextGrids, ELAN, recognisers' JSON, CTM, HTK or TIMIT labels, or CoNLL-U; audio with
    transcripts, subtitles, CHAT or a Kaldi, NeMo or lhotse manifest, which it aligns; audio alone; a Hugging Face
    Parquet shard; or a table of timed words. The exit status is 3 if some recordings were skipped.
    A run that was cut off resumes when the command is given again.

    \b
    Examples:
      prosodykit extract corpus/ out.parquet
      prosodykit extract clips/ out.parquet --labels emotions.xlsx --speaker '^(\\d+)_'
      prosodykit extract corpus/ words.csv --feature-textgrids grids/
    """
    with loading():
        from prosodykit.extraction import Settings, extract_to_file
        from prosodykit.report.extraction import describe, describe_problems
        from prosodykit.report.progress import terminal_progress

    with terminal_progress() as progress:
        summary = extract_to_file(
            corpus, out, Settings(**options), jobs=jobs, scheduler=scheduler, strict=strict, progress=progress
        )
    if summary.problems:
        click.echo(describe_problems(summary), err=True)
    click.echo(describe(summary, out))
    if summary.skipped:
        raise SystemExit(SOME_SKIPPED)
