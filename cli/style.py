"""`prosodykit style`"""

from pathlib import Path
from typing import Any

import click

from prosodykit.errors import UsageError
from prosodykit.style.options import StyleOptions
from prosodykit_cli.loading import loading
from prosodykit_cli.options import PATH, flags
from prosodykit_cli.outputs import check_outputs, result_options, save_result


@click.command()
@click.argument("table", type=PATH, default="out.parquet")
@flags(StyleOptions)
@result_options
@click.option("--assignments", type=PATH, metavar="FILE.parquet", help="Also write each utterance's cluster.")
@click.option("--listen", type=PATH, metavar="FOLDER", help="Also write the utterances nearest each centre, as WAV.")
def style(
    table: Path,
    json_path: Path | None,
    report: Path | None,
    figures: Path | None,
    assignments: Path | None,
    listen: Path | None,
    **options: Any,
) -> None:
    """Test whether text predicts how each speaker delivers it.

    TABLE is a word table from `prosodykit extract` [default: out.parquet].

    \b
    Examples:
      prosodykit style --group chapter --listen clusters/
      prosodykit style --speech prosody,openai/whisper-base@3 --probe all
      prosodykit style emodb.parquet --validate emotion
    """
    if options["validate"] and (assignments or listen):
        raise UsageError("--validate makes no clusters to save. Leave out --assignments and --listen.")
    if assignments and assignments.suffix.lower() != ".parquet":
        raise UsageError(f"--assignments writes Parquet, so {assignments} should end in .parquet.")
    if listen and listen.resolve() in [path.resolve() for path in (json_path, report, assignments) if path]:
        raise UsageError(f"{listen} is also another output. Give --listen a folder of its own.")
    check_outputs(table, json_path, report, assignments, figures=figures)

    with loading():
        from prosodykit.report.progress import terminal_progress
        from prosodykit.report.style.sections import print_style
        from prosodykit.style import analyse_style, save_examples
        from prosodykit.style.listening import check_listenable

    if listen:
        check_listenable(table, listen)
    with terminal_progress() as progress:
        result = analyse_style(table, progress=progress, **options)
    # A result that cannot be saved is still shown.
    try:
        save_result(result, json_path, report, figures)
        if assignments:
            result.save_assignments(assignments)
        if listen:
            save_examples(result, listen)
    finally:
        print_style(result)
