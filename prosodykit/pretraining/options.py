"""The options of `pretrain`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prosodykit.options import option
from prosodykit.progress import SILENT, Progress

if TYPE_CHECKING:
    from prosodykit.pretraining.sizes import Size


@dataclass(frozen=True)
class PretrainOptions:
    table: Any = option("A Parquet file's path, or an Arrow, Polars or pandas table.", kind=None)
    folder: str | Path = option("Where the model goes: a new or empty folder, or an earlier model's.", kind=None)
    _: KW_ONLY
    size: "str | Size" = option(
        "small trains in minutes on a CPU. paper has TimbreSpace's frames, window and loss, and wants a GPU.",
        "small",
        kind=("small", "paper"),
    )
    steps: int | None = option("Training steps [default: 6,000; for paper, 100,000].", None, kind=int)
    seed: int = option("With the table and the steps, it fixes the weights.", 0)
    progress: Progress = option("Where long work reports on itself.", SILENT, kind=None)
