"""Yadavalli et al.'s models: a text encoder, a speech encoder and the pair, each fine-tuned under a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from prosodykit.encoders.classifier import ProsodyClassifier
from prosodykit.encoders.examples import Examples
from prosodykit.encoders.frozen.text import TEXT_REMEDY
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.encoders.speech import SPEECH_REMEDY
from prosodykit.errors import UsageError
from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.learners.base import CrossFit, Run
from prosodykit.estimation.learners.blend import FROZEN, TUNED, Blend, PairFit
from prosodykit.estimation.learners.blend_stages import tuned
from prosodykit.estimation.learners.linear import Opinion
from prosodykit.estimation.learners.logistic import log_prior
from prosodykit.estimation.learners.network import Decisions
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.recipes import settings
from prosodykit.estimation.recipes.sweeps import checkpoint_origin, run_jobs
from prosodykit.estimation.recipes.training import TuningJob, decide
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.reading.labels import Labels
from prosodykit.reading.learned import Learned
from prosodykit.reading.words import Words

# The contexts that can have a fine-tuned model, and its subfolder, which is also its name in the blend.
_FOLDERS = {"T": "text", "A": "audio", "A,T": "audio+text"}
_PRIOR = "fine-tuned prior"


@dataclass(frozen=True)
class FineTuning(Blend):
    """The default blend, joined by fine-tuned models. `prepared` fits those: `opinions` has theirs for each fold, and
    `kept` their records and networks."""

    opinions: Sequence[dict[str, PairFit]] = ()
    kept: CrossFit = CrossFit([])  # noqa: RUF009

    english_text_model = "openai-community/gpt2"
    most_words = settings.MAX_RECIPE_WORDS
    is_quick = False
    scored_alone = (FROZEN, TUNED)

    @classmethod
    def check(cls, options: EstimateOptions) -> None:
        if options.lora and options.text_model in (None, "scratch"):
            raise UsageError("--lora adapts a text encoder, so it needs a --text-model checkpoint.")
        settings.check(options)

    def method(self, options: EstimateOptions, channels: Channels, model: Learned) -> str:
        how = " (the text encoder by LoRA)" if options.lora else ""
        return f"{super().method(options, channels, model)} Fine-tuned copies{how} joined the blend."

    def prepared(self, folds: list[Fold], run: Run) -> Self:
        labels, options = self.answers, run.options
        text, audio = run.channels.frozen.get("text_model"), run.channels.audio_model
        if not text and not audio:
            raise UsageError(
                "--finetune needs a checkpoint to tune: a --text-model and words for it to read, or --audio."
            )
        jobs, items = {}, [(*self.network_items(fold), fold.test) for fold in folds]
        priors = [log_prior(labels.classes[fit], len(labels.names)) for fit, *_ in items]
        for context, folder in _FOLDERS.items():
            if ("T" in context and not text) or ("A" in context and not audio):
                continue
            reads, hears = text if "T" in context else None, audio if "A" in context else None
            named = ((reads, TEXT_REMEDY), (hears, SPEECH_REMEDY))
            origin = repr(([checkpoint_origin(name, remedy) for name, remedy in named if name], labels.names))
            processor = ProsodyProcessor([], options.target, labels.names, run.channels.per_word, "none", reads, hears)
            recipe = (settings.LORA if options.lora and reads else settings.FINE_TUNING).adjusted(options)
            examples = processor.unbinned(run.words)
            for index, seed in enumerate(run.seeds(folds)):
                name, build = f"{folder}, fold {index}", partial(_build, processor, priors[index])
                parts = [_labelled(examples, run.words, labels, part) for part in items[index]]
                jobs[index, context] = TuningJob(name, build, origin, parts, seed, recipe, run.keeps and index == 0)
        models, records = run_jobs(jobs, "Fine-tuning", run)
        fitted = [PairFit({}, Learned({_PRIOR: prior})) for prior in priors]
        for (index, context), model in models.items():
            dev, test = (_shift(decided, priors[index]) for decided in (model.dev, model.test))
            fitted[index].opinions[tuned(context)] = [Opinion(dev, test, {_FOLDERS[context]: 1})]
        networks: Any = {_FOLDERS[c]: partial(jobs[i, c].rebuilt, models[i, c]) for i, c in jobs if i == 0}
        return replace(self, opinions=[{TUNED: each} for each in fitted], kept=CrossFit([], records, networks))

    def cross_fit(self, folds: list[Fold], step: str, run: Run, already: Sequence[dict[str, Any]] = ()) -> CrossFit:
        # A plain blend does the fitting, so that the networks' weights are not sent to a cluster's workers.
        frozen = Blend(self.evidence, self.answers, self.design, self.loss, self.effort)
        return replace(self.kept, scores=frozen.cross_fit(folds, step, run, self.opinions).scores)

    @staticmethod
    def tuned_shifts(saved: SavedModel, words: Words, labels: Labels) -> dict[str, np.ndarray]:
        shifts = {}
        for name in filter((saved.learned / "blend").contents().__contains__, _FOLDERS.values()):
            model = saved.network(ProsodyClassifier, name)
            examples = _labelled(model.processor.unbinned(words), words, labels, np.arange(len(labels.classes)))
            shifts[name] = _shift(decide(model, examples), saved.learned[_PRIOR])
        return shifts


def _labelled(examples: Examples, words: Words, labels: Labels, items: np.ndarray) -> Examples:
    """The utterances of `items`, which are in the table's order, with the labels of just those."""
    shown = replace(labels, classes=np.where(np.isin(np.arange(len(labels.classes)), items), labels.classes, -1))
    labelled = examples.with_classes(shown.row_classes(words.offsets), per_word=labels.rows is not None)
    return labelled.take(np.unique(labels.utterances[items]))


def _shift(decided: Decisions, prior: np.ndarray) -> np.ndarray:
    return (decided.logits.numpy() - prior).T


def _build(processor: ProsodyProcessor, prior: np.ndarray) -> ProsodyClassifier:
    model = ProsodyClassifier.from_processor(processor, head_size=0)
    # The fit starts from the classes' frequencies, and has no random head to unlearn.
    model.output.load_state_dict({"weight": torch.zeros_like(model.output.weight), "bias": torch.from_numpy(prior)})
    if convolutions := getattr(getattr(model.encoders, "audio", None), "feature_extractor", None):
        convolutions._freeze_parameters()  # wav2vec 2.0's authors fine-tune only the transformer.
    return model
