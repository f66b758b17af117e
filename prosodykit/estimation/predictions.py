"""`apply`: a saved model's predictions for a new table."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prosodykit.encoders.devices import best_device
from prosodykit.encoders.tree_symbols import tree_text
from prosodykit.errors import ProsodyError
from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.estimation.evidence.channels import gather, measured, of_one_kind, with_sound
from prosodykit.estimation.evidence.covariates import CLASSES
from prosodykit.estimation.learners.blend import apply_blend
from prosodykit.estimation.learners.blend_stages import TUNED_FOLDERS
from prosodykit.estimation.learners.tree_decoder import apply_decoder
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.estimation.targets.trees import table_trees
from prosodykit.hub import fetching
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.classes import class_column, known_classes
from prosodykit.reading.labels import Labels
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.normalisation import MIN_ITEMS_TO_NORMALISE
from prosodykit.reading.ragged import is_last, owners, packed_rows
from prosodykit.reading.words import TableSource, Words
from prosodykit.results.statistics import nats_per

_REMEDY = "The folder is incomplete. Save the model again."


def apply(model: str | Path, table: Any = "out.parquet", *, progress: Progress = SILENT) -> pa.Table:
    """Predict with the model that `estimate(..., save_model=...)` wrote to the folder `model`.

    The result has a row for each of the table's utterances, or for each word if the model labels words, in the table's
    order. `prediction` is the likeliest class, and `p_CLASS` each one's probability. For a tree, `prediction` is the
    model's own tree, and `surprisal_bits` its loss on the table's. An utterance that lacks something which the model
    reads gets nulls, and a warning counts those.
    """
    saved, source, ledger = SavedModel.load(Path(model)), TableSource.open(table), Ledger()
    channels = saved.channels
    everything = source.read([*channels.columns(), *["tree"] * (not saved.classes)])
    words = measured(with_sound(everything, channels, ledger, progress), channels, saved.learned, ledger)
    words = of_one_kind(_of_known_classes(words, saved, ledger), channels, ledger)
    evidence = gather(words, channels, saved.learned, progress)
    saved.check_frozen()
    per_word = bool(saved.classes) and channels.per_word
    if saved.classes:
        found = _labels(saved, Path(model), words, evidence)
    else:
        progress.start("Writing trees", len(words))
        found = _trees(saved, Path(model), words, evidence, progress)
    cautions = [f"No prediction for {count:,} {what}." for what, count in ledger.left_out.items()]
    if evidence.speakers is not None and (few := int((np.bincount(evidence.speakers) < MIN_ITEMS_TO_NORMALISE).sum())):
        cautions.append(
            f"The model standardises within speakers, and {few:,} of these have under {MIN_ITEMS_TO_NORMALISE} "
            "utterances, so their predictions are less sure than their probabilities say."
        )
    if saved.target == "punctuation":
        cautions.append("No prediction for an utterance's last word: training leaves those out.")
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    order = source.order(everything)
    kept = set(words.first("utterance").to_pylist())
    is_kept = np.array([name in kept for name in everything.first("utterance").to_pylist()])
    if per_word:
        rows = items = packed_rows(everything.offsets, order, 1)[0]
        is_kept = np.repeat(is_kept, everything.lengths)
    else:
        rows, items = everything.offsets[order], order
    # The model has never seen the marks that end an utterance.
    is_known = is_kept & ~is_last(everything.offsets) if saved.target == "punctuation" else is_kept
    places = pa.array((np.cumsum(is_kept) - 1)[items], mask=~is_known[items])
    naming = ("utterance", "position", "word") if per_word else ("utterance",)
    named = {name: everything.column(name).take(rows) for name in naming}
    return pa.table(named | {name: column.take(places) for name, column in found.items()})


def _of_known_classes(words: Words, saved: SavedModel, ledger: Ledger) -> Words:
    """The utterances whose covariates have only classes that the model was trained with."""
    for name in (name for name, kind in saved.channels.given.items() if kind == CLASSES):
        known = next(names for key, names in saved.learned.arrays.items() if key.endswith(f"given/{name}/classes"))
        codes, names = class_column(words.column(name))
        is_new = (known_classes(codes, names, known.tolist())[0] < 0) & (codes >= 0)
        is_new = np.logical_or.reduceat(is_new, words.offsets[:-1])
        words = ledger.leave_out(words, is_new, f"with a value of '{name}' that the model has not met")
    return words


def _labels(saved: SavedModel, folder: Path, words: Words, evidence: Evidence) -> dict[str, pa.Array]:
    rows = np.arange(words.offsets[-1]) if saved.channels.per_word else None
    utterances = np.arange(len(words)) if rows is None else owners(words.offsets)
    labels = Labels(np.zeros_like(utterances), saved.classes, utterances, rows)
    shifts = {}
    for name in (saved.learned / "blend").contents():
        if name in TUNED_FOLDERS.values():
            from prosodykit.encoders import ProsodyClassifier
            from prosodykit.estimation.recipes.fine_tuning import tuned_shift

            network = _network(ProsodyClassifier, folder / name)
            shifts[name] = tuned_shift(network, saved.learned["fine-tuned prior"], words, labels)
    chances = apply_blend(saved.learned, evidence, labels, shifts)
    columns = {f"p_{name}": pa.array(values) for name, values in zip(saved.classes, chances, strict=True)}
    return {"prediction": pa.array(saved.classes).take(chances.argmax(0)), **columns}


def _trees(
    saved: SavedModel, folder: Path, words: Words, evidence: Evidence, progress: Progress
) -> dict[str, pa.Array]:
    given = words.first("tree").to_pylist()
    trees, mismatches = table_trees(given, words, labelled=saved.target == "syntax")
    if wrong := [index for index in mismatches if given[index]]:
        example = f"{words.first('utterance')[wrong[0]]}: {mismatches[wrong[0]]}"
        warnings.warn(f"No surprisal for {len(wrong):,} trees, such as {example}.", stacklevel=3)
    scored = np.setdiff1d(np.arange(len(words)), list(mismatches))
    if saved.is_t5:
        from prosodykit.encoders import ProsodyT5
        from prosodykit.estimation.recipes.t5 import apply_t5

        network = _network(ProsodyT5, folder)
        names = network.config.symbols
        written, losses = apply_t5(network, words, evidence, trees, scored, progress)
    else:
        names = saved.learned["symbols"].tolist()
        trees, spelling = trees.renumber(names)
        sizes = np.zeros(len(words), dtype=np.int64)
        sizes[scored] = np.diff(trees.offsets)
        written, losses = apply_decoder(
            saved.learned, evidence, replace(trees, offsets=np.r_[0, sizes.cumsum()]), scored, progress
        )
        losses = losses + spelling
    surprisal = np.full(len(words), np.nan)
    surprisal[scored] = losses / nats_per("bits")
    texts = [tree_text(symbols, names, spoken or ()) for symbols, spoken in zip(written, words.spoken, strict=True)]
    return {"prediction": pa.array(texts), "surprisal_bits": pa.array(surprisal, from_pandas=True)}


def _network(kind: Any, folder: Path) -> Any:
    with fetching(str(folder), _REMEDY):
        network, report = kind.from_pretrained(folder, output_loading_info=True)
    # transformers fills absent weights with random ones, which would give plausible predictions.
    if odd := [*report["missing_keys"], *report["unexpected_keys"]]:
        raise ProsodyError(f"{folder} lacks, or has no use for, the weight '{min(odd)}'. {_REMEDY}")
    return network.to(best_device())
