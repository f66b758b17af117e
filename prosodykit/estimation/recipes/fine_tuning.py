"""Yadavalli et al.'s models: a text encoder, a speech encoder and the pair, each fine-tuned under a linear head."""

import warnings
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from prosodykit.encoders.classifier import ProsodyClassifier
from prosodykit.encoders.examples import IGNORED, Examples
from prosodykit.encoders.frozen.text import TEXT_REMEDY
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.encoders.speech import SPEECH_REMEDY
from prosodykit.errors import UsageError, import_extra
from prosodykit.estimation.learners.base import fold_seeds
from prosodykit.estimation.learners.blend import Fitted, LabelLearner
from prosodykit.estimation.learners.blend_stages import TUNED_FOLDERS, tuned
from prosodykit.estimation.learners.linear import Opinion
from prosodykit.estimation.learners.logistic import log_prior
from prosodykit.estimation.learners.network import Decisions, with_weights
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.recipes.settings import Recipes, Settings
from prosodykit.estimation.recipes.sweeps import Plan, checkpoint_origin, describe, make_job, run_plans
from prosodykit.estimation.recipes.training import Outcome, decide
from prosodykit.estimation.study import Study
from prosodykit.progress import Progress
from prosodykit.reading.labels import Labels
from prosodykit.reading.learned import Learned
from prosodykit.reading.words import Words


def fine_tune(
    study: Study,
    learner: LabelLearner,
    options: EstimateOptions,
    keep: bool,
    progress: Progress,
    cluster: Executor | None,
) -> tuple[list[Fitted], Recipes]:
    """For each fold, the fine-tuned models' opinions."""
    labels, channels = learner.labels, study.channels
    text = None if channels.text_model == "scratch" else channels.text_model
    if not text and not channels.audio_model:
        raise UsageError("--finetune needs a checkpoint to tune: a --text-model and words for it to read, or --audio.")
    plans, priors = {}, {}
    for context, folder in TUNED_FOLDERS.items():
        if ("T" in context and not text) or ("A" in context and not channels.audio_model):
            continue
        models = {"text_model": text if "T" in context else None}
        models["audio_model"] = channels.audio_model if "A" in context else None
        named = zip(models.values(), (TEXT_REMEDY, SPEECH_REMEDY), strict=True)
        origin = repr(([checkpoint_origin(name, remedy) for name, remedy in named if name], labels.names))
        reads, hears = models.values()
        processor = ProsodyProcessor([], options.target, labels.names, channels.per_word, "none", reads, hears)
        examples = processor.unbinned(study.words)
        for index, (fold, seed) in enumerate(zip(study.folds, fold_seeds(options.seed, study.folds), strict=True)):
            fit, dev = learner.network_items(fold)
            priors[index] = log_prior(labels.classes[fit], len(labels.names))
            parts = [_labelled(examples, study.words, labels, items) for items in (fit, dev, fold.test)]
            job = make_job(f"{folder}, fold {index}", partial(_build, processor, priors[index]), origin, parts, seed)
            plans[index, context] = Plan(job, options.recipe(has_text="T" in context), keep and index == 0)
    outcomes = dict(zip(plans, run_plans(list(plans.values()), "Fine-tuning", progress, cluster), strict=True))
    fitted = [Fitted({}, Learned({"fine-tuned prior": priors[index]})) for index in range(len(study.folds))]
    for (index, context), outcome in outcomes.items():
        dev_shift, test_shift = (_shift(decided, priors[index]) for decided in (outcome.dev, outcome.test))
        fitted[index].opinions[tuned(context)] = [Opinion(dev_shift, test_shift, {TUNED_FOLDERS[context]: 1})]
    networks = {TUNED_FOLDERS[c]: partial(_rebuilt, plans[i, c], outcomes[i, c]) for i, c in plans if i == 0}
    return fitted, Recipes([describe(plans[key], outcomes[key]) for key in plans], dict(networks))


def _labelled(examples: Examples, words: Words, labels: Labels, items: np.ndarray) -> Examples:
    """The utterances of `items`, which are in the table's order, with the labels of just those."""
    utterances = np.unique(labels.utterances[items])
    if labels.rows is None:
        return examples.take(utterances).having(labels=list(labels.classes[items]))
    classes = np.full(words.offsets[-1], IGNORED)
    classes[labels.rows[items]] = labels.classes[items]
    return examples.having(labels=np.split(classes, words.offsets[1:-1])).take(utterances)


def _shift(decided: Decisions, prior: np.ndarray) -> np.ndarray:
    return (decided.logits.numpy() - prior).T


def _build(processor: ProsodyProcessor, prior: np.ndarray, settings: Settings) -> ProsodyClassifier:
    model = ProsodyClassifier.from_processor(processor, head_size=0)
    # The fit starts from the classes' frequencies, and has no random head to unlearn.
    model.output.load_state_dict({"weight": torch.zeros_like(model.output.weight), "bias": torch.from_numpy(prior)})
    if convolutions := getattr(getattr(model.encoders, "audio", None), "feature_extractor", None):
        convolutions._freeze_parameters()  # wav2vec 2.0's authors fine-tune only the transformer.
    if settings.lora_rank:
        peft = import_extra("peft", "recipes")
        lora = peft.LoraConfig(r=settings.lora_rank, lora_alpha=settings.lora_alpha, target_modules="all-linear")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "fan_in_fan_out")
            peft.inject_adapter_in_model(lora, model.encoders["text"])
    return model


def _rebuilt(plan: Plan, outcome: Outcome) -> Any:
    return with_weights(plan.job.build(replace(outcome.settings, lora_rank=0)), outcome.weights)


def tuned_shift(model: ProsodyClassifier, prior: np.ndarray, words: Words, labels: Labels) -> np.ndarray:
    """[classes, items]: a saved model's opinion of all the items."""
    assert model.processor is not None
    examples = _labelled(model.processor.unbinned(words), words, labels, np.arange(len(labels.classes)))
    return _shift(decide(model, examples), prior)
