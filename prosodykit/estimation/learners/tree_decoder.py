"""Held-out losses for trees: a decoder for each pair of arms, and a model of the number of words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from torch import nn

from prosodykit.encoders.layers import FORBIDDEN, Dropout
from prosodykit.encoders.paired.tree_decoder import TreeDecoder
from prosodykit.estimation.design.folds import MIN_TRAINING_ITEMS, Fold
from prosodykit.estimation.evidence.arms import PAIRS, ROW_MULTIPLE, Batcher, Evidence, Scores
from prosodykit.estimation.learners.network import (
    Decisions,
    Task,
    calibrate,
    predict,
    scoring_batches,
    train,
    weights_of,
    with_weights,
)
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned
from prosodykit.reading.ragged import packed_rows
from prosodykit.reading.trees import SYMBOL, TreeSteps, is_phrase


@dataclass(frozen=True)
class TreeLearner:
    """Items are utterances."""

    evidence: Evidence
    trees: TreeSteps
    effort: float

    def fit(self, context: str, fold: Fold, seed: int, tick: Callable[[float], None]) -> dict[str, Scores]:
        (fit, dev), learned = fold.inner[0], Learned()
        learned["symbols"] = self.trees.common_names(fit)
        trees, spelling = self.trees.renumber(learned["symbols"].tolist())
        task = _task(Batcher(self.evidence, context, fit, seed, learned), self.evidence, trees)
        model = train(task, fit, dev, effort=self.effort, seed=seed, tick=tick)
        (learned / "network").update(weights_of(model))
        scores = {}
        for arm, is_control in zip(PAIRS[context], (True, False), strict=True):
            sharpness = calibrate(predict(task, model, dev, is_control))
            losses, accuracy = tree_losses(predict(task, model, fold.test, is_control), sharpness, fold.test)
            scores[arm] = Scores(losses + spelling[fold.test], accuracy, None if is_control else learned)
        learned["sharpness"] = sharpness
        return scores

    def score(self, fold: Fold, fitted: dict[str, dict[str, Scores]]) -> dict[str, Scores]:
        scores = {arm: score for pair in fitted.values() for arm, score in pair.items()}
        return {"Y": unconditioned(scores["Y|N"], self.evidence, fold), **scores}


def _task(batcher: Batcher, evidence: Evidence, trees: TreeSteps) -> Task:
    def decide(model: nn.Module, utterances: np.ndarray, is_control: bool, dropout: Dropout) -> Decisions:
        rows, owner, count = packed_rows(trees.offsets, utterances, 2 * ROW_MULTIPLE)
        steps = batcher.tensor(trees.rows[rows]).long()
        logits = model(batcher(utterances, is_control, dropout), steps, batcher.tensor(owner))
        return Decisions(utterances[owner[:count]], logits[:count], steps[:count, SYMBOL])

    return Task(lambda: TreeDecoder(batcher.dimensions, len(trees.names)), decide, np.diff(evidence.offsets))


def apply_decoder(
    learned: Learned, evidence: Evidence, trees: TreeSteps, scored: np.ndarray, progress: Progress
) -> tuple[list[list[int]], np.ndarray]:
    """A fitted decoder's tree for every utterance, and its loss on the `trees` of those `scored`."""
    everything = np.arange(len(evidence.offsets) - 1)
    batcher = Batcher(evidence, evidence.contexts[-1], everything, 0, learned)
    task = _task(batcher, evidence, trees)
    model: Any = with_weights(task.build(), (learned / "network").contents())
    written: dict[int, list[int]] = {}
    for batch in scoring_batches(everything, task.lengths):
        found = model.greedy(batcher(batch, False, Dropout()), list(map(is_phrase, trees.names)))
        written.update(zip(batch.tolist(), found, strict=True))
        progress.advance(len(batch))
    sharpness = float(learned["sharpness"])
    losses = tree_losses(predict(task, model, scored, False), sharpness, scored)[0] if len(scored) else np.empty(0)
    return [written[index] for index in everything.tolist()], losses


def tree_losses(decided: Decisions, sharpness: float, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's loss, and the share of its open choices that were right."""
    is_open = (decided.logits > FORBIDDEN / 2).sum(1) > 1
    losses, right, choices = (
        np.bincount(decided.items, weights)[items]
        for weights in (decided.losses(sharpness), is_open & (decided.logits.argmax(1) == decided.answers), is_open)
    )
    return losses, right / choices


def unconditioned(given_length: Scores, evidence: Evidence, fold: Fold) -> Scores:
    """A tree fixes its number of words, so H(S) is H(N) + H(S|N) and needs no arm of its own.

    Utterances with like covariates get a model of N of their own, where training favours it over the common one.
    """
    lengths, given = np.diff(evidence.offsets), evidence.given
    if given and given.by_word:
        return Scores(given_length.losses, None)
    common, losses = lengths[fold.train], length_losses(lengths[fold.train], lengths[fold.test])
    if given:
        cells = given.cells(evidence.rows_of(fold.train))[0][evidence.offsets[:-1]]
        for cell in np.unique(cells[fold.test]):
            own, tested = common[cells[fold.train] == cell], cells[fold.test] == cell
            if len(own) < MIN_TRAINING_ITEMS:
                continue
            if length_losses(own, own, left_out=True).sum() < length_losses(common, own, left_out=True).sum():
                losses[tested] = length_losses(own, lengths[fold.test[tested]])
    return Scores(given_length.losses + losses, None)


def length_losses(training: np.ndarray, test: np.ndarray, left_out: bool = False) -> np.ndarray:
    """-log p(N), from the training histogram smoothed towards a log-normal by the weight that leave-one-out favours.

    With `left_out`, the test items are among the training items, and each is scored without its own count.
    """
    logs = np.log(training)
    smooth = stats.lognorm(max(logs.std(), 0.3), scale=np.exp(logs.mean()))
    lengths = np.arange(max(training.max(), test.max()) + 1)
    # The second term is a heavy tail, 1 / (n (n + 1)), for a length far from any seen.
    base = 0.99 * (smooth.sf(lengths - 0.5) - smooth.sf(lengths + 0.5)) / smooth.sf(0.5)
    base += 0.01 / (np.maximum(lengths, 1) * (lengths + 1))
    counts = np.bincount(training, minlength=len(lengths))

    def losses(of: np.ndarray, weight: float, own: int) -> np.ndarray:
        return -np.log((counts[of] - own + weight * base[of]) / (len(training) - own + weight))

    best = min(np.geomspace(1, 10_000, 13), key=lambda weight: losses(training, weight, 1).sum())
    return losses(test, best, int(left_out))
