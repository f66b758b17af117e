"""Min et al.'s arms: one `ProsodyT5` for each thing that the tree is predicted from."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from prosodykit.encoders.bins import BIN_COUNT
from prosodykit.encoders.examples import Examples, pad
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.encoders.t5 import T5_REMEDY, ProsodyT5
from prosodykit.errors import UsageError
from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.evidence.arms import Evidence, Scores
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.learners.base import CrossFit, Learner, Run
from prosodykit.estimation.learners.network import calibrate
from prosodykit.estimation.learners.tree_decoder import Decoded
from prosodykit.estimation.options import DEFAULT, T5, EstimateOptions
from prosodykit.estimation.recipes import settings
from prosodykit.estimation.recipes.sweeps import checkpoint_origin, run_jobs
from prosodykit.estimation.recipes.training import Tuned, TuningJob, decide, scoring_batches
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.hub import DEFAULT_T5
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned
from prosodykit.reading.trees import PARENTHESES, TreeSteps, symbol_names, symbol_sequences
from prosodykit.reading.words import Words
from prosodykit.results.estimate import Part

# Arm -> whether it has a prosody encoder, and whether it reads the text. The length arm's prosody is constant.
_ARMS = {"Y": (False, False), "Y|N": (True, False), "Y|P": (True, False), "Y|T": (False, True), "Y|P,T": (True, True)}


class T5Arms(Learner[TreeSteps]):
    most_words = settings.MAX_RECIPE_WORDS
    reads_frozen_text = False
    bare_networks = True

    @classmethod
    def check(cls, options: EstimateOptions) -> None:
        if options.given:
            raise UsageError("--given needs the default decoder, not T5.")
        if options.audio_model:
            raise UsageError("T5 reads prosody and text, and has no arm for --audio.")
        settings.check(options)

    @classmethod
    def with_models(cls, options: EstimateOptions, words: Words) -> EstimateOptions:
        """A T5 is its own text encoder."""
        model, named = options.model, None if options.text_model == DEFAULT else options.text_model
        if str(model).lower() == T5:
            model = named if named and named != "scratch" else DEFAULT_T5
        if named not in (None, model):
            raise UsageError(f"{model} reads the text with its own encoder, so --text-model cannot be '{named}'.")
        return replace(options, model=model, text_model=options.text_model and model)

    def method(self, options: EstimateOptions, channels: Channels, model: Learned) -> str:
        return f"Each entropy is the loss of a separate ProsodyT5 (Min et al.'s architecture), from {options.model}."

    def cautions(self, found: Part, trained_on: int | None) -> list[str]:
        notes = [
            "Each arm is a network trained on its own. The intervals cover the sampling of test items, and may not "
            "cover the luck of training: repeat with another --seed."
        ]
        if any(found.information[key].high < 0 for key in ("Y;P|N", "Y;P|T") if key in found.information):
            notes.append(
                "True information is never negative, so an interval below 0 shows that the arm with prosody was fitted "
                "worse than the one without. Train for longer, or use the default decoder."
            )
        return notes

    def cross_fit(self, folds: list[Fold], step: str, run: Run) -> CrossFit:
        options, evidence, checkpoint = run.options, self.evidence, str(run.options.model)
        origin, recipe = checkpoint_origin(checkpoint, T5_REMEDY), settings.T5.adjusted(options)
        arms = [arm for arm, (_, reads) in _ARMS.items() if evidence.text or not reads]
        if options.target != PARENTHESES:
            arms.remove("Y")  # Bare parentheses do not fix the number of words, so only they need a model for H(S).
        jobs, spellings = {}, []
        for index, (fold, seed) in enumerate(zip(folds, run.seeds(folds), strict=True)):
            (fit, dev), learned = fold.inner[0], Learned(dict(run.learned.arrays))
            names = symbol_names(self.answers, options.target, fit)
            labels, spelling = symbol_sequences(self.answers, names)
            spellings.append(spelling[fold.test])
            for arm in arms:
                hears, reads = _ARMS[arm]
                processor = ProsodyProcessor(
                    list(options.feature) if hears else [],
                    options.target,
                    names,
                    normalise="speaker" if run.channels.by_speaker else "none",
                    text_model=checkpoint if reads else None,
                    columns=run.channels.features if hears else {},
                    learned=learned,
                )
                examples = _examples(processor, run.words, evidence, fit, seed).having(labels=labels)
                if arm == "Y|N":
                    examples = examples.having(bins=[np.zeros_like(bins) for bins in examples.columns["bins"]])
                if evidence.given and arm != "Y":
                    processor, examples = _knowing(processor, examples, evidence.given.cells(evidence.rows_of(fit))[0])
                name, build = f"{arm}, fold {index}", partial(ProsodyT5.from_processor, processor, checkpoint)
                parts = [examples.take(items) for items in (fit, dev, fold.test)]
                keeps = run.keeps and (index, arm) == (0, arms[-1])
                jobs[index, arm] = TuningJob(name, build, repr((origin, names)), parts, seed, recipe, keeps)
        tuned, records = run_jobs(jobs, "Fitting T5", run)
        scores: list[dict[str, Scores]] = [{} for _ in folds]
        for (index, arm), each in tuned.items():
            scores[index][arm] = self.loss(each.test, calibrate(each.dev), spellings[index])
        return CrossFit(scores, records, {"": partial(_calibrated, jobs[0, arms[-1]], tuned[0, arms[-1]])})

    @staticmethod
    def write(saved: SavedModel, words: Words, evidence: Evidence, trees: TreeSteps, progress: Progress) -> Decoded:
        model, scored = saved.network(ProsodyT5), np.flatnonzero(trees.present)
        examples = _examples(model.processor, words, evidence, np.arange(len(words)), 0)
        written: dict[int, list[int]] = {}
        for indices in scoring_batches(examples):
            batch = pad([examples[index] for index in indices]).to(model.device)
            written.update(zip(indices.tolist(), model.generate(**batch).tolist(), strict=True))
            progress.advance(len(indices))
        labels, spelling = symbol_sequences(trees, model.config.symbols)
        decided = decide(model, examples.having(labels=labels).take(scored)) if len(scored) else None
        return Decoded(model.config.symbols, written, decided, spelling)


def _examples(processor: ProsodyProcessor, words: Words, evidence: Evidence, fit: np.ndarray, seed: int) -> Examples:
    examples, rows = processor.unbinned(words), evidence.rows_of(fit)
    if not processor.features:
        return examples
    return examples.having(bins=processor.binned(words, evidence.pair("", rows, seed)[False], rows))


def _knowing(processor: ProsodyProcessor, examples: Examples, parts: np.ndarray) -> tuple[ProsodyProcessor, Examples]:
    """With each word's part of a breakdown as one more channel of the prosody encoder."""
    channels = [(parts * (BIN_COUNT // (parts.max() + 1)))[:, None]]
    if processor.features:
        channels.append(np.concatenate(examples.columns["bins"]))
    bins = np.hstack(channels)
    wider = Learned({"bins": np.ones((2, bins.shape[1]))})
    examples = examples.having(bins=np.split(bins, examples.lengths.cumsum()[:-1]))
    return replace(processor, features=[*processor.features, "part"], learned=wider), examples


def _calibrated(job: TuningJob, tuned: Tuned) -> Any:
    model, sharpness = job.rebuilt(tuned), calibrate(tuned.dev)
    with torch.no_grad():
        for weight in model.output.parameters():
            weight *= sharpness
    return model
