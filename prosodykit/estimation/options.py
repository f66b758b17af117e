"""The options of `estimate`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from prosodykit.options import option
from prosodykit.progress import SILENT, Progress
from prosodykit.table.columns import FEATURES

DEFAULT = "default"
T5, FINE_TUNING = "t5", "fine-tuning"


@dataclass(frozen=True)
class EstimateOptions:
    table: Any = option(
        "A word table: a Parquet file's path, or an Arrow, Polars, pandas or Hugging Face table.",
        "out.parquet",
        kind=None,
    )
    _: KW_ONLY
    feature: str | Sequence[str] = option(
        f"{', '.join(FEATURES)}, all, or any numeric column.",
        metavar="F[,F...]",
        repeated=True,
        recorded=False,
    )
    target: str = option("syntax, brackets, question, punctuation, or a label column.", metavar="Y")
    given: str | Sequence[str] = option(
        "Covariates that every arm knows: numbers or classes.", (), metavar="COLUMN[,COLUMN...]", repeated=True
    )
    text_model: str | Path | None = option(
        "A checkpoint or folder [default: DistilBERT; outside English, XLM-R]; scratch, to download nothing; or none.",
        DEFAULT,
        metavar="NAME",
    )
    audio: bool = option("Add a frozen speech encoder as a third channel.", False, recorded=False)
    audio_model: str | Path | None = option(
        "That encoder: a Whisper or wav2vec2 checkpoint [default: Whisper-base].", None, metavar="NAME"
    )
    prosody_model: str | Path | None = option(
        "A model from `pretrain`, for the feature pretrained.", None, metavar="FOLDER"
    )
    parser: str | None = option(
        "Parse with this spaCy model, or stanza, even if the table has trees.", None, metavar="NAME"
    )
    group: str | None = option(
        "What folds keep apart [default: speakers; with under 5, recordings].", None, metavar="COLUMN"
    )
    split: str | None = option("A column of train, dev and test, in place of folds.", None, metavar="COLUMN")
    folds: int | None = option("Cross-fit with this many folds, however large the corpus.", None, kind=int)
    normalise: str | None = option("Override the rule for standardising features.", None, kind=("speaker", "none"))
    min_duration_s: float | None = option(
        "Leave out shorter utterances.", None, kind=float, flag="--min-duration", metavar="SECONDS"
    )
    balance: bool = option("Keep as many items of each class as the rarest has.", False)
    compare: bool = option("Also estimate each feature alone, and their overlap.", False)
    by: str | None = option("Also report each value of a column, or of disfluent.", None, metavar="COLUMN")
    match_lengths: bool = option("Give the parts of that breakdown the same utterance lengths.", False)
    effort: float = option("A factor on the networks' training steps.", 1.0)
    model: str | Path = option(
        "For trees: t5 (T5-base) or a T5 checkpoint, for Min et al.'s model.", DEFAULT, metavar="NAME"
    )
    finetune: bool = option("For labels: also fine-tune the text model [default: GPT-2] and any audio model.", False)
    lora: bool = option("Fine-tune, the text encoder by low-rank adaptation.", False)
    sweep: int = option("Try so many settings for each T5 or fine-tuned model.", 0, metavar="N")
    steps: int | None = option(
        "Train each T5 or fine-tuned model for so many steps [default: 10 epochs].", None, kind=int
    )
    learning_rate: float | None = option("The same models' peak learning rate.", None, kind=float)
    save_model: str | Path | None = option(
        "Also write the fitted model, for `apply`.", None, kind=Path, metavar="FOLDER", recorded=False
    )
    scheduler: str | None = option(
        "Fit folds and trials on this Dask scheduler's workers.", None, metavar="ADDRESS", recorded=False
    )
    wilcoxon: bool = option("Also show the papers' signed-rank test.", False)
    unit: str = option("The unit of entropy and information.", "bits", kind=("bits", "nats"))
    seed: int = option("It fixes the folds and the fits.", 0)
    progress: Progress = option("Where long work reports on itself.", SILENT, kind=None)

    @property
    def recipe(self) -> str | None:
        """The paper's recipe that was asked for, in place of the target's default learner."""
        return T5 if self.model != DEFAULT else FINE_TUNING if self.finetune else None
