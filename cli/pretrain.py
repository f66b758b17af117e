"""`prosodykit pretrain`"""

from typing import Any

import click

from prosodykit.pretraining.options import PretrainOptions
from prosodykit_cli.loading import loading
from prosodykit_cli.options import PATH, flags
from prosodykit_cli.outputs import SOME_SKIPPED


@click.command()
@click.argument("table", type=PATH)
@click.argument("folder", metavar="OUT_DIR", type=PATH)
@flags(PretrainOptions)
def pretrain(**options: Any) -> None:
    """Learn a prosody encoder from a word table's audio, with no labels.

    OUT_DIR must be new, empty or an earlier model. `estimate` and `style` take it as a prosody space. A run that was
    cut off resumes when the command is given again. The exit status is 3 if some audio could not be read.

    \b
    Example:
      prosodykit pretrain out.parquet space/
      prosodykit estimate --feature pretrained --prosody-model space/ --target emotion
    """
    with loading():
        from prosodykit import pretraining
        from prosodykit.report.pretraining import describe_pretraining, describe_unread
        from prosodykit.report.progress import terminal_progress

    with terminal_progress() as progress:
        result = pretraining.pretrain(progress=progress, **options)
    if result.problems:
        click.echo(describe_unread(result), err=True)
    click.echo(describe_pretraining(result))
    if result.problems:
        raise SystemExit(SOME_SKIPPED)
