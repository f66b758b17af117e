"""`estimate`: how much a prosodic feature tells about a target, alone and beyond the text."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from prosodykit.encoders.frozen.audio import DEFAULT_AUDIO_MODEL
from prosodykit.encoders.frozen.text import MULTILINGUAL_TEXT_MODEL
from prosodykit.errors import ProsodyError
from prosodykit.estimation.evidence.channels import PRETRAINED
from prosodykit.estimation.information import tally
from prosodykit.estimation.models import fit_study
from prosodykit.estimation.options import DERIVED_TARGETS, EstimateOptions, resolve_models
from prosodykit.estimation.saved_model import DESCRIPTION_FILE, ModelNotSavedError
from prosodykit.estimation.study import prepare
from prosodykit.model_folders import check_model_folder
from prosodykit.pools import dask_executor
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.prosody import resolve_features
from prosodykit.reading.spelling import in_english, sentences
from prosodykit.reading.words import TableSource
from prosodykit.results.estimate import Result


def estimate(
    table: Any = "out.parquet",
    *,
    feature: str | Sequence[str],
    target: str,
    given: str | Sequence[str] = (),
    text_model: str | Path | None = "default",
    audio: bool = False,
    audio_model: str | Path | None = None,
    prosody_model: str | Path | None = None,
    parser: str | None = None,
    group: str | None = None,
    split: str | None = None,
    folds: int | None = None,
    normalise: str | None = None,
    min_duration_s: float | None = None,
    balance: bool = False,
    compare: bool = False,
    by: str | None = None,
    match_lengths: bool = False,
    effort: float = 1.0,
    model: str | Path = "default",
    finetune: bool = False,
    lora: bool = False,
    sweep: int = 0,
    steps: int | None = None,
    learning_rate: float | None = None,
    save_model: str | Path | None = None,
    scheduler: str | None = None,
    wilcoxon: bool = False,
    unit: str = "bits",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Result:
    """Estimate the information that `feature` carries about `target`, from held-out losses.

    Args:
        table: A word table: a Parquet file's path, or an Arrow, Polars, pandas or Hugging Face table.
        feature: pause, duration, duration_per_syllable, f0, energy, timbre, all, or numeric columns; a list, or
            names joined by commas.
        target: syntax, brackets, question, punctuation, or a label column.
        given: Columns of numbers or classes that every arm knows, so that each figure is conditional on them.
        text_model: A checkpoint's name or folder; "scratch" to learn from the corpus; "none" or None for no text.
            The default is DistilBERT for English, and XLM-RoBERTa for any other language.
        audio: Add a frozen speech encoder. Naming an `audio_model` does so too.
        prosody_model: A folder from `pretrain`, which gives the feature "pretrained".
        parser: Parse the text with this spaCy model or "stanza", even if the table has trees.
        group: The column whose values the folds keep apart. By default speakers, or with too few, recordings.
        split: A column of train, dev and test, in place of folds.
        folds: Cross-fit with this many folds, however large the corpus.
        normalise: "speaker" or "none", in place of the default rule.
        min_duration_s: Leave out shorter utterances.
        balance: Keep as many items of each class as the rarest has.
        compare: Also estimate each feature alone, and their overlap.
        by: Also report each value of this column, or of "disfluent".
        match_lengths: Give the parts of `by` the same distribution of utterance lengths.
        effort: A factor on the networks' training steps.
        model: For trees, "t5" or a T5 checkpoint's name gives Min et al.'s model in place of the default decoder.
        finetune: For labels, also fine-tune the text and speech encoders, as Yadavalli et al. do.
        lora: Fine-tune the text encoder by low-rank adaptation.
        sweep: Search so many settings for each T5 or fine-tuned model.
        steps: Train each T5 or fine-tuned model for so many steps, in place of a number of epochs.
        learning_rate: The same models' peak learning rate.
        save_model: A folder for the model of the arm that sees most, which `apply` takes. If writing it fails, the
            error has the estimate as its `result`.
        scheduler: The address of a Dask scheduler, whose workers then fit the folds and trials.
        wilcoxon: Show the papers' signed-rank test beside `p`, as their recipes do. The result always holds it.
        unit: "bits" or "nats".
    """
    source = TableSource.open(table)
    is_default_encoder = text_model == "default" and model == "default"
    covariates = [name.strip() for name in (given.split(",") if isinstance(given, str) else given or ())]
    model, text_model = resolve_models(str(model), str(text_model) if text_model else None, finetune or lora)
    options = EstimateOptions(
        features=resolve_features(feature, source, [PRETRAINED]),
        target=source.spelled(target, DERIVED_TARGETS),
        given=list(dict.fromkeys(source.spelled(name) for name in covariates if name)),
        text_model=text_model,
        audio_model=str(audio_model) if audio_model else DEFAULT_AUDIO_MODEL if audio else None,
        prosody_model=str(prosody_model) if prosody_model else None,
        parser=parser,
        group=group and source.spelled(group),
        split=split and source.spelled(split),
        folds=folds,
        normalise=normalise,
        min_duration_s=min_duration_s,
        balance=balance,
        compare=compare,
        by=by and source.spelled(by),
        match_lengths=match_lengths,
        effort=effort,
        model=model,
        finetune=finetune or lora,
        lora=lora,
        sweep=sweep,
        steps=steps,
        learning_rate=learning_rate,
        wilcoxon=wilcoxon,
        unit=unit,
        seed=seed,
    )
    options.check(source.schema)
    if save_model:
        check_model_folder(Path(save_model), DESCRIPTION_FILE)
    ledger, words = Ledger(), source.read(options.columns(source.schema))
    if is_default_encoder and not in_english(sentences(words)):
        options = replace(options, text_model=MULTILINGUAL_TEXT_MODEL)
    with dask_executor(scheduler) if scheduler else nullcontext() as cluster:
        study = prepare(words, options, ledger, progress)
        fits = fit_study(study, options, bool(save_model), progress, cluster)
    result = tally(study, options, fits, ledger)
    if save_model:
        try:
            fits.model.save(Path(save_model), fits.recipes.networks)
        except ProsodyError as error:
            unsaved = ModelNotSavedError(f"The estimate is done, but its model was not saved. {error}")
            unsaved.result = result
            raise unsaved from error
    return result
