"""What an estimate says of itself in words: its folds, its models, and what its reader should beware of."""

from pathlib import Path

import numpy as np

from prosodykit.estimation.design.folds import SCRIPTED_WORDS
from prosodykit.estimation.design.groups import script_codes
from prosodykit.estimation.evidence.channels import PRETRAINED
from prosodykit.estimation.evidence.covariates import crossed
from prosodykit.estimation.learners.blend import MIN_NETWORK_ITEMS
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.study import Study
from prosodykit.reading.learned import Learned
from prosodykit.reading.ragged import positions
from prosodykit.results.estimate import THE_WORDS, Part

_FEW_TREES = 2000
_FEW_LABELS = 200
_NEARLY_ALL = 0.95
_FEATURE_CAUTIONS = {
    "timbre": "Timbre includes F1 and F2, which show the vowel, so it holds some of the text.",
    PRETRAINED: "The pretrained space reads F1 and F2, which show the vowel, so it may hold some of the text.",
    "duration_per_syllable": "Duration per syllable hints at the number of syllables, and with duration shows it.",
}


def describe_method(study: Study, options: EstimateOptions, model: Learned) -> str:
    """The models, for a paper's methods."""
    if options.is_t5:
        method = f"Each entropy is the loss of a separate ProsodyT5 (Min et al.'s architecture), from {options.model}."
    else:
        has_network = any("/network/" in name for name in model.arrays)
        blend = "a blend of logistic regressions" + " and small networks" * has_network
        models = "a word-synchronous tree decoder" if options.is_tree else blend
        frozen = [name for name in (study.channels.text_model, options.audio_model) if name not in (None, "scratch")]
        method = (
            f"Each entropy is the loss of {models}, and an arm without prosody reads a control of the same shape."
            + f" The frozen encoders were {' and '.join(map(str, frozen))}." * bool(frozen)
            + f" Fine-tuned copies{' (the text encoder by LoRA)' * options.lora} joined the blend." * options.finetune
        )
    if options.given:
        method += f" Every arm was given {', '.join(options.given)}, so every figure is conditional on that."
    return method + f" Settings were chosen by development loss from {options.sweep} trials." * bool(options.sweep)


def describe_folds(study: Study, options: EstimateOptions) -> str:
    folds, grouping, design, tested = study.folds, study.grouping, study.design, study.tested
    noun = study.labels.noun if study.labels else "utterances"
    if options.split:
        how = f"The split in '{options.split}'"
    else:
        kind = f"{len(folds)} folds" if len(folds) > 1 else "One held-out fold"
        how = f"{kind}, stratified by {'class' if study.labels else 'length'}, with no {grouping.column} on both sides"
        how += f" ({grouping.reason})" if grouping.reason else ""
    text = (
        f"{how}: {len(tested):,} of {len(design.groups):,} {noun} tested. Intervals are clustered by "
        f"{grouping.column} ({len(np.unique(design.groups[tested])):,} groups)."
    )
    if repeated := int((design.scripts[tested] >= 0).sum()):
        which = (
            "texts occur again, and the label goes with them"
            if study.labels
            else (f"texts of {SCRIPTED_WORDS} words or more occur again")
        )
        text += f" {repeated:,} test {which}; they were kept out of training, and intervals are also clustered by text."
    return text


def describe_scaling(study: Study, model: Learned) -> str:
    if not study.channels.by_speaker:
        return f"Features were not standardised within speakers ({study.normalisation})."
    text = f"Features were standardised within speakers ({study.normalisation})."
    if study.evidence.voices_only:
        share = model["Y|P/prosody/means/voice share"].mean()
        text += f" On average {share:.0%} of the differences between speakers' means were taken for voice, and removed."
    return text


def text_known(study: Study, options: EstimateOptions) -> str:
    """What I(Y;P|T) is beyond. Only a model that has met the very sentences, with other labels, has nothing to miss."""
    if study.labels:
        texts = script_codes(study.words, shortest=1)[study.utterances]
        cells, classes = crossed(texts, positions(study.words.offsets)[study.rows]), study.labels.classes
        with_others = 0
        for fold in study.folds:
            counts = np.zeros((cells.max() + 1, len(study.labels.names)), dtype=np.int32)
            np.add.at(counts, (cells[fold.train], classes[fold.train]), 1)
            own = counts[cells[fold.test], classes[fold.test]]
            with_others += ((counts.sum(1)[cells[fold.test]] > own) & (texts[fold.test] >= 0)).sum()
        if with_others >= _NEARLY_ALL * len(study.tested):
            return THE_WORDS
    if options.text_model == "scratch":
        return "what a model trained on this corpus reads from the words"
    return f"what {Path(options.text_model or 'the text model').name} reads from the words"


def cautions(study: Study, options: EstimateOptions, found: Part) -> list[str]:
    notes = [caution for name, caution in _FEATURE_CAUTIONS.items() if name in study.evidence.prosody.features]
    if options.is_t5:
        notes.append(
            "Each arm is a network trained on its own. The intervals cover the sampling of test items, and may not "
            "cover the luck of training: repeat with another --seed."
        )
    if options.is_t5 and any(found.information[key].high < 0 for key in ("Y;P|N", "Y;P|T") if key in found.information):
        notes.append(
            "True information is never negative, so an interval below 0 shows that the arm with prosody was fitted "
            "worse than the one without. Train for longer, or use the default decoder."
        )
    fold, groups = study.folds[0], study.design.groups
    if len(fold.train) < (_FEW_TREES if options.is_tree else _FEW_LABELS):
        notes.append(
            f"This is little data: the models trained on about {len(fold.train):,} items, so they may miss "
            "information that a larger corpus would show. The intervals do not cover that."
        )
    elif study.labels and len(fold.train) < MIN_NETWORK_ITEMS:
        notes.append(
            f"With under {MIN_NETWORK_ITEMS:,} training items, the models read summaries of the prosody and not its "
            "whole sequence, so they may miss an intricate cue."
        )
    if found.groups < 5:
        notes.append(f"The intervals rest on {found.groups} groups only, so they are wide.")
    if shared := len(np.intersect1d(groups[fold.train], groups[fold.test])):
        notes.append(
            f"The given split has {shared:,} values of {study.grouping.column} in both training and test, so the "
            "result may not hold for new ones."
        )
    return notes
