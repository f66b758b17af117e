"""The options of a style analysis."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from prosodykit.options import option, recorded
from prosodykit.progress import SILENT, Progress

DEFAULT_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_PLURALS = {"feature": "features", "text_model": "text_models", "probe": "probes", "speaker": "speakers"}


@dataclass(frozen=True)
class StyleOptions:
    """Once `analyse_style` has checked them, those that take several names are lists, spelled as the table has them.
    `feature` stays None for whichever of the default ones the table has."""

    table: Any = option(
        "A word table: a Parquet file's path, or an Arrow, Polars or pandas table.", "out.parquet", kind=None
    )
    _: KW_ONLY
    group: str | None = option(
        "The video, chapter or sitting of each clip, which the folds keep apart [default: recordings].",
        None,
        metavar="COLUMN",
    )
    clusters: int = option("How many for each speaker; fewer if data is short.", 30, metavar="K")
    speech: Sequence[str] = option(
        "prosody, from the table's columns; a folder from `pretrain`; or a wav2vec2, HuBERT, WavLM or Whisper "
        "checkpoint[@LAYER].",
        "prosody",
        metavar="SPACE[,...]",
        repeated=True,
    )
    feature: Sequence[str] | None = option(
        "What goes into the prosody space, as in `estimate`.", None, metavar="F[,F...]", repeated=True
    )
    text_model: Sequence[str] | None = option(
        "Sentence-embedding checkpoints or folders; or none, for length and TF-IDF alone.",
        DEFAULT_SENTENCE_MODEL,
        metavar="NAME[,...]",
        repeated=True,
    )
    probe: Sequence[str] = option(
        "Beside linear: svm, neighbours, forest, boosting, mlp, or all.", (), metavar="P[,P...]", repeated=True
    )
    speaker: Sequence[str] | None = option("Analyse only these speakers.", None, metavar="NAME[,...]", repeated=True)
    punctuation: bool = option("Let the text arms read punctuation and capitals.", False)
    validate: str | None = option(
        "In place of the test, score the speech spaces on a label column and on the speaker.", None, metavar="LABEL"
    )
    seed: int = option("Decides the folds, the K-means starts and the probes.", 0)
    progress: Progress = option("Hears how the work is going.", SILENT, kind=None)

    def settings(self) -> dict[str, Any]:
        """As a result records them."""
        return {_PLURALS.get(name, name): value for name, value in recorded(self).items()}
