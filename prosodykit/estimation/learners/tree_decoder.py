"""The default learner for trees: one word-synchronous decoder for each pair of arms."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from prosodykit.encoders.layers import Dropout
from prosodykit.encoders.paired.tree_decoder import TreeDecoder
from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.evidence.arms import PAIRS, Evidence, Scores
from prosodykit.estimation.learners import network
from prosodykit.estimation.learners.base import PairedLearner, Tick
from prosodykit.estimation.learners.network import ROW_MULTIPLE, Batcher, Decider, Decisions
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned
from prosodykit.reading.ragged import packed_rows
from prosodykit.reading.trees import SYMBOL, TreeSteps, is_phrase
from prosodykit.reading.words import Words


class Decoded(NamedTuple):
    """A saved model's own tree for each utterance, and the arguments of its loss on the table's trees, if any."""

    names: list[str]
    symbols: dict[int, list[int]]
    decided: Decisions | None
    spelling: np.ndarray
    sharpness: float = 1.0


class PairedDecoders(PairedLearner[TreeSteps]):
    bare_networks = True

    def models(self, model: Learned) -> str:
        return "a word-synchronous tree decoder"

    def fit(self, context: str, fold: Fold, seed: int, tick: Tick) -> dict[str, Scores]:
        (fit, dev), learned = fold.inner[0], Learned()
        learned["symbols"] = self.answers.common_names(fit)
        trees, spelling = self.answers.renumber(learned["symbols"].tolist())
        decider = _decider(Batcher(self.evidence, context, fit, seed, learned), self.evidence, trees)
        model = network.train(decider, fit, dev, effort=self.effort, seed=seed, tick=tick)
        (learned / "network").update(network.weights_of(model))
        scores = {}
        for arm, is_control in zip(PAIRS[context], (True, False), strict=True):
            sharpness = network.calibrate(decider.predict(model, dev, is_control))
            found = self.loss(decider.predict(model, fold.test, is_control), sharpness, spelling[fold.test])
            scores[arm] = replace(found, model=None if is_control else learned)
        learned["sharpness"] = sharpness
        return scores

    @staticmethod
    def write(saved: SavedModel, words: Words, evidence: Evidence, trees: TreeSteps, progress: Progress) -> Decoded:
        learned, everything, scored = saved.learned, np.arange(len(words)), np.flatnonzero(trees.present)
        trees, spelling = trees.renumber(learned["symbols"].tolist())
        batcher = Batcher(evidence, evidence.contexts[-1], everything, 0, learned)
        decider = _decider(batcher, evidence, trees)
        model: Any = network.with_weights(decider.build(), (learned / "network").contents())
        written: dict[int, list[int]] = {}
        for batch in decider.scoring_batches(everything):
            found = model.greedy(batcher(batch, False, Dropout()), list(map(is_phrase, trees.names)))
            written.update(zip(batch.tolist(), found, strict=True))
            progress.advance(len(batch))
        decided = decider.predict(model, scored, False) if len(scored) else None
        return Decoded(trees.names, written, decided, spelling, float(learned["sharpness"]))


def _decider(batcher: Batcher, evidence: Evidence, trees: TreeSteps) -> Decider:
    def decide(model: nn.Module, utterances: np.ndarray, is_control: bool, dropout: Dropout) -> Decisions:
        rows, owner, count = packed_rows(trees.offsets, utterances, 2 * ROW_MULTIPLE)
        steps = batcher.tensor(trees.rows[rows]).long()
        logits = model(batcher(utterances, is_control, dropout), steps, batcher.tensor(owner))
        return Decisions(utterances[owner[:count]], logits[:count], steps[:count, SYMBOL])

    return Decider(lambda: TreeDecoder(batcher.dimensions, len(trees.names)), decide, np.diff(evidence.offsets))
