"""Min et al.'s arms: one `ProsodyT5` for each thing that the tree is predicted from."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from prosodykit.encoders.bins import BIN_COUNT, binned
from prosodykit.encoders.examples import Examples, pad
from prosodykit.encoders.processor import ProsodyProcessor
from prosodykit.encoders.t5 import T5_REMEDY, ProsodyT5
from prosodykit.encoders.tree_symbols import PARENTHESES, PARENTHESIS_NAMES, symbol_sequences
from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.evidence.arms import Evidence, Scores
from prosodykit.estimation.learners.base import fold_seeds, join_folds
from prosodykit.estimation.learners.network import calibrate, with_weights
from prosodykit.estimation.learners.tree_decoder import tree_losses, unconditioned
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.recipes.settings import Recipes, Settings
from prosodykit.estimation.recipes.sweeps import Plan, checkpoint_origin, describe, make_job, run_plans
from prosodykit.estimation.recipes.training import Outcome, decide, scoring_batches
from prosodykit.estimation.study import Study
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned
from prosodykit.reading.trees import TreeSteps
from prosodykit.reading.words import Words

# Arm -> whether it has a prosody encoder, and whether it reads the text. The length arm's prosody is constant.
_ARMS = {"Y": (False, False), "Y|N": (True, False), "Y|P": (True, False), "Y|T": (False, True), "Y|P,T": (True, True)}


def fit_t5(
    study: Study, evidence: Evidence, options: EstimateOptions, keep: bool, progress: Progress, cluster: Executor | None
) -> tuple[dict[str, Scores], Recipes]:
    assert study.trees is not None
    origin = checkpoint_origin(options.model, T5_REMEDY)
    # Bare parentheses do not fix the number of words, so only there does H(S) need a model of its own.
    arms = [
        arm
        for arm, (_, text) in _ARMS.items()
        if (arm != "Y" or options.target == PARENTHESES) and (evidence.text or not text)
    ]
    plans, spellings = {}, []
    for index, (fold, seed) in enumerate(zip(study.folds, fold_seeds(options.seed, study.folds), strict=True)):
        (fit, dev), learned = fold.inner[0], Learned(dict(study.learned.arrays))
        names = PARENTHESIS_NAMES if options.target == PARENTHESES else study.trees.common_names(fit)
        labels, spelling = _labels(study.trees, names)
        spellings.append(spelling)
        for arm in arms:
            hears, reads = _ARMS[arm]
            processor = ProsodyProcessor(
                options.features * hears,
                options.target,
                names,
                normalise="speaker" if study.channels.by_speaker else "none",
                text_model=options.model if reads else None,
                columns=study.channels.features if hears else {},
                learned=learned,
            )
            examples = _examples(processor, study.words, evidence, fit, seed).having(labels=labels)
            if arm == "Y|N":
                examples = examples.having(bins=[np.zeros_like(bins) for bins in examples.columns["bins"]])
            if evidence.given and arm != "Y":
                processor, examples = _knowing(processor, examples, evidence.given.cells(evidence.rows_of(fit))[0])
            parts = [examples.take(items) for items in (fit, dev, fold.test)]
            job = make_job(
                f"{arm}, fold {index}", partial(_build, processor, options.model), repr((origin, names)), parts, seed
            )
            plans[index, arm] = Plan(job, options.recipe(), keep and (index, arm) == (0, arms[-1]))
    outcomes = dict(zip(plans, run_plans(list(plans.values()), "Fitting T5", progress, cluster), strict=True))
    scored = [
        _scores({arm: outcomes[index, arm] for arm in arms}, spellings[index], evidence, fold)
        for index, fold in enumerate(study.folds)
    ]
    networks = {"": partial(_calibrated, plans[0, arms[-1]], outcomes[0, arms[-1]])}
    return join_folds(scored), Recipes([describe(plans[key], outcomes[key]) for key in plans], dict(networks))


def _build(processor: ProsodyProcessor, checkpoint: str, settings: Settings) -> ProsodyT5:
    return ProsodyT5.from_processor(processor, checkpoint)


def _labels(trees: TreeSteps, names: list[str]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each tree's symbols, and the cost of spelling its rare labels."""
    if names == PARENTHESIS_NAMES:
        return symbol_sequences(trees, with_words=False), np.zeros(len(trees.offsets) - 1)
    renumbered, spelling = trees.renumber(names)
    return symbol_sequences(renumbered), spelling


def _examples(processor: ProsodyProcessor, words: Words, evidence: Evidence, fit: np.ndarray, seed: int) -> Examples:
    examples, rows = processor.unbinned(words), evidence.rows_of(fit)
    if not processor.features:
        return examples
    bins = binned(evidence.pair("", rows, seed)[False], evidence.row_speakers, rows, processor.learned)
    return examples.having(bins=np.split(bins, words.offsets[1:-1]))


def _knowing(processor: ProsodyProcessor, examples: Examples, parts: np.ndarray) -> tuple[ProsodyProcessor, Examples]:
    """With each word's part of a breakdown as one more channel of the prosody encoder."""
    channels = [(parts * (BIN_COUNT // (parts.max() + 1)))[:, None]]
    if processor.features:
        channels.append(np.concatenate(examples.columns["bins"]))
    bins = np.hstack(channels)
    wider = Learned({"bins": np.ones((2, bins.shape[1]))})
    examples = examples.having(bins=np.split(bins, examples.lengths.cumsum()[:-1]))
    return replace(processor, features=[*processor.features, "part"], learned=wider), examples


def _scores(outcomes: dict[str, Outcome], spelling: np.ndarray, evidence: Evidence, fold: Fold) -> dict[str, Scores]:
    scores = {}
    for arm, outcome in outcomes.items():
        losses, accuracy = tree_losses(outcome.test, calibrate(outcome.dev), np.arange(len(fold.test)))
        scores[arm] = Scores(losses + spelling[fold.test], accuracy)
    return {"Y": unconditioned(scores["Y|N"], evidence, fold)} | scores


def _calibrated(plan: Plan, outcome: Outcome) -> Any:
    model: Any = with_weights(plan.job.build(outcome.settings), outcome.weights)
    sharpness = calibrate(outcome.dev)
    with torch.no_grad():
        for weight in model.output.parameters():
            weight *= sharpness
    return model


def apply_t5(
    model: ProsodyT5, words: Words, evidence: Evidence, trees: TreeSteps, scored: np.ndarray, progress: Progress
) -> tuple[list[list[int]], np.ndarray]:
    """A fitted model's tree for every utterance, and its loss on the `trees` of those `scored`."""
    assert model.processor is not None
    examples = _examples(model.processor, words, evidence, np.arange(len(words)), 0)
    written: dict[int, list[int]] = {}
    for indices in scoring_batches(examples):
        batch = pad([examples[index] for index in indices]).to(model.device)
        written.update(zip(indices.tolist(), model.generate(**batch).tolist(), strict=True))
        progress.advance(len(indices))
    losses = np.empty(0)
    if len(scored):
        labels, spelling = _labels(trees, model.processor.names)
        decided = decide(model, examples.take(scored).having(labels=labels))
        losses = tree_losses(decided, 1.0, np.arange(len(scored)))[0] + spelling
    return [written[index] for index in range(len(words))], losses
