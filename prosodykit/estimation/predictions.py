"""`apply`: a saved model's predictions for a new table."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prosodykit.estimation.evidence.channels import gather, measured, of_one_kind, with_sound
from prosodykit.estimation.evidence.covariates import of_known_classes
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.estimation.targets import stored_kind
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.normalisation import MIN_ITEMS_TO_NORMALISE
from prosodykit.reading.ragged import packed_rows
from prosodykit.reading.words import TableSource


def apply(model: str | Path, table: Any = "out.parquet", *, progress: Progress = SILENT) -> pa.Table:
    """Predict with the model that `estimate(..., save_model=...)` wrote to the folder `model`.

    The result has a row for each of the table's utterances, or for each word if the model labels words, in the table's
    order. `prediction` is the likeliest class, and `p_CLASS` each one's probability. For a tree, `prediction` is the
    model's own tree, and `surprisal_bits` its loss on the table's. An utterance that lacks something which the model
    reads gets nulls, and a warning counts those.
    """
    saved, source, ledger = SavedModel.load(Path(model)), TableSource.open(table), Ledger()
    channels, kind = saved.channels, stored_kind(saved.kind)
    everything = source.read([*channels.columns(), *kind.own_columns])
    words = measured(with_sound(everything, channels, ledger, progress), channels, saved.learned, ledger)
    words = of_one_kind(of_known_classes(words, channels.given, saved.learned, ledger), channels, ledger)
    evidence = gather(words, channels, saved.learned, progress)
    saved.check_frozen()
    found = kind.predict(saved, words, evidence, progress)
    cautions = [f"No prediction for {count:,} {what}." for what, count in ledger.left_out.items()]
    if evidence.speakers is not None and (few := int((np.bincount(evidence.speakers) < MIN_ITEMS_TO_NORMALISE).sum())):
        cautions.append(
            f"The model standardises within speakers, and {few:,} of these have under {MIN_ITEMS_TO_NORMALISE} "
            "utterances, so their predictions are less sure than their probabilities say."
        )
    for caution in [*cautions, *found.cautions]:
        warnings.warn(caution, stacklevel=2)
    order = source.order(everything)
    kept = set(words.first("utterance").to_pylist())
    is_kept = np.array([name in kept for name in everything.first("utterance").to_pylist()])
    if found.are_of_words:
        rows = items = packed_rows(everything.offsets, order, 1)[0]
        is_kept, naming = np.repeat(is_kept, everything.lengths), ["utterance", "position", "word"]
    else:
        rows, items, naming = everything.offsets[order], order, ["utterance"]
    places = pa.array((np.cumsum(is_kept) - 1)[items], mask=~is_kept[items])
    named = {name: everything.column(name).take(rows) for name in naming}
    return pa.table(named | {name: column.take(places) for name, column in found.columns.items()})
