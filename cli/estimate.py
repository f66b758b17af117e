"""`prosodykit estimate`"""

from pathlib import Path
from typing import Any

import click

from prosodykit.errors import UsageError
from prosodykit_cli.loading import loading
from prosodykit_cli.outputs import PATH, check_outputs, result_options, save_result


@click.command()
@click.argument("table", type=PATH, default="out.parquet")
@click.option(
    "--feature",
    required=True,
    multiple=True,
    metavar="F[,F...]",
    help="pause, duration, duration_per_syllable, f0, energy, timbre, all, or any numeric column.",
)
@click.option(
    "--target", required=True, metavar="Y", help="syntax, brackets, question, punctuation, or a label column."
)
@click.option(
    "--given", multiple=True, metavar="COLUMN[,COLUMN...]", help="Covariates that every arm knows: numbers or classes."
)
@click.option(
    "--text-model",
    metavar="NAME",
    help="A checkpoint or folder [default: DistilBERT; outside English, XLM-R]; scratch, to download nothing; or none.",
)
@click.option("--audio", is_flag=True, help="Add a frozen speech encoder as a third channel.")
@click.option("--audio-model", metavar="NAME", help="A Whisper or wav2vec2 checkpoint [default: Whisper-base].")
@click.option("--prosody-model", metavar="FOLDER", help="A model from `pretrain`, for the feature pretrained.")
@click.option("--parser", metavar="NAME", help="Parse with this spaCy model, or stanza, even if the table has trees.")
@click.option("--group", metavar="COLUMN", help="What folds keep apart [default: speakers; with under 5, recordings].")
@click.option("--split", metavar="COLUMN", help="A column of train, dev and test, in place of folds.")
@click.option("--folds", type=int, help="Cross-fit with this many folds, however large the corpus.")
@click.option(
    "--normalise", type=click.Choice(["speaker", "none"]), help="Override the rule for standardising features."
)
@click.option("--min-duration", "min_duration_s", type=float, metavar="SECONDS", help="Leave out shorter utterances.")
@click.option("--balance", is_flag=True, help="Keep as many items of each class as the rarest has.")
@click.option("--compare", is_flag=True, help="Also estimate each feature alone, and their overlap.")
@click.option("--by", metavar="COLUMN", help="Also report each value of a column, or of disfluent.")
@click.option("--match-lengths", is_flag=True, help="Give the parts of --by the same utterance lengths.")
@click.option("--effort", type=float, default=1.0, show_default=True, help="A factor on the networks' training steps.")
@click.option("--model", metavar="NAME", help="For trees: t5 (T5-base) or a T5 checkpoint, for Min et al.'s model.")
@click.option(
    "--finetune", is_flag=True, help="For labels: also fine-tune GPT-2 or --text-model, and with --audio, that."
)
@click.option("--lora", is_flag=True, help="Fine-tune, the text encoder by low-rank adaptation.")
@click.option("--sweep", type=int, metavar="N", help="Try N settings for each T5 or fine-tuned model.")
@click.option("--steps", type=int, help="Train each T5 or fine-tuned model for so many steps [default: 10 epochs].")
@click.option("--learning-rate", type=float, help="The same models' peak learning rate.")
@click.option("--scheduler", metavar="ADDRESS", help="Fit folds and trials on this Dask scheduler's workers.")
@click.option("--wilcoxon", is_flag=True, help="Also show the papers' signed-rank test.")
@click.option("--unit", type=click.Choice(["bits", "nats"]), default="bits", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@result_options
@click.option("--losses", "losses_path", type=PATH, metavar="FILE.parquet", help="Also write each test item's losses.")
@click.option("--save-model", type=PATH, metavar="FOLDER", help="Also write the fitted model, for `apply`.")
def estimate(
    table: Path,
    feature: tuple[str, ...],
    given: tuple[str, ...],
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
        from prosodykit.report.estimate import print_estimate
        from prosodykit.report.progress import terminal_progress

    chosen = {name: value for name, value in options.items() if value is not None}
    unsaved = None
    try:
        with terminal_progress() as progress:
            result = estimator.estimate(
                table, feature=",".join(feature), given=",".join(given), progress=progress, **chosen
            )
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
