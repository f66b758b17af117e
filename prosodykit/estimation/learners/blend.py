"""The default learner for labels. Each arm starts from the prior and covariates, and takes in its channels in stages.

A stage offers shallow models, and on enough data a network; development loss decides how far each is believed.
The two arms of a pair pass through the same stages, one with the real prosody and one with its control.
"""

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import special
from torch import nn

from prosodykit.encoders.layers import Dropout
from prosodykit.encoders.paired.label_head import LabelHead
from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.folds import Fold
from prosodykit.estimation.design.groups import agreement
from prosodykit.estimation.design.ties import tie
from prosodykit.estimation.evidence.arms import PAIRS, Evidence, Scores
from prosodykit.estimation.learners.base import PairedLearner, Tick
from prosodykit.estimation.learners.blend_stages import GIVEN, SOUNDLESS, Family, members, network, route, tuned
from prosodykit.estimation.learners.blend_weights import Panel, improve
from prosodykit.estimation.learners.linear import Opinion, Trial, shifts
from prosodykit.estimation.learners.logistic import log_prior
from prosodykit.estimation.learners.network import Batcher, Decider, Decisions, train, weights_of, with_weights
from prosodykit.estimation.learners.predictors import Summaries
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.reading.labels import Labels
from prosodykit.reading.learned import DAMAGED, Learned
from prosodykit.reading.ragged import packed_rows
from prosodykit.reading.words import Words
from prosodykit.results.estimate import Part

MIN_NETWORK_ITEMS = 2000
TUNED = "fine-tuned"
FROZEN = "frozen"


class PairFit(NamedTuple):
    """Each family's models' opinions, and all that the models learned."""

    opinions: dict[Family, list[Opinion]]
    learned: Learned


class Blend(PairedLearner[Labels]):
    is_quick = True

    def models(self, model: Learned) -> str:
        has_network = any("/network/" in name for name in model.arrays)
        return f"a blend of logistic regressions{' and small networks' if has_network else ''}"

    def cautions(self, found: Part, trained_on: int | None) -> list[str]:
        if trained_on is None or trained_on >= MIN_NETWORK_ITEMS:
            return []
        return [
            f"With under {MIN_NETWORK_ITEMS:,} training items, the models read summaries of the prosody and not its "
            "whole sequence, so they may miss an intricate cue."
        ]

    def fit(self, context: str, fold: Fold, seed: int, tick: Tick) -> PairFit:
        trial, learned = self.trial(fold), Learned()
        opinions: dict[Family, list[Opinion]] = {}
        planned = members(Summaries(self.evidence, self.answers, fold.train, _scope(learned, context)), context, seed)
        share = 0.5 if self._wants_network(context, fold) else 1.0
        for name, (family, fit, blocks) in planned.items():
            model = _scope(learned, context) / name
            opinion = Opinion(fit(trial, blocks, model), shifts(fit, model, blocks, fold.test), {model.prefix: 1})
            opinions.setdefault(family, []).append(opinion)
            tick(share / len(planned))
        if share < 1:
            opinions |= self._networks(context, fold, seed, learned, lambda done: tick(done * (1 - share)))
        return PairFit(opinions, learned)

    def score(self, fold: Fold, fitted: dict[str, PairFit]) -> dict[str, Scores]:
        """With fine-tuned models, each arm ends by taking them in, and each kind of model is also scored alone."""
        offered = {family: opinions for part in fitted.values() for family, opinions in part.opinions.items()}
        learned = {name: array for part in fitted.values() for name, array in part.learned.contents().items()}
        trial, classes, count = self.trial(fold), self.answers.classes, len(self.answers.names)
        priors = [np.tile(log_prior(trial.classes[fit], count)[:, None], len(held)) for fit, held in trial.inner]
        dev = trial.dev
        panel = Panel(classes[dev], self.design.groups[dev], self.design.scripts[dev], np.hstack(priors))
        by_voice = self._with_speakers(panel, trial)
        prior, truth = log_prior(classes[fold.train], count), classes[fold.test]
        silent = Opinion(np.zeros((count, len(dev))), np.zeros((count, len(truth))), {})
        start = improve(silent, offered[GIVEN], panel, always=True) if GIVEN in offered else silent

        def take_in(opinion: Opinion, stage: list[Family]) -> Opinion:
            if not (newcomers := [newcomer for family in stage for newcomer in offered.get(family, [])]):
                return opinion
            # A network has seen all but the first development set, so only that one may judge it.
            judged = newcomers[0].dev.shape[1]
            judges = (panel if set(stage) <= SOUNDLESS else by_voice).head(judged)
            return improve(replace(opinion, dev=opinion.dev[:, :judged]), newcomers, judges)

        def scores(opinion: Opinion) -> Scores:
            model = Learned(dict(learned))
            model.update({"prior": prior, "items": np.array(len(fold.train))})
            (model / "blend").update({name: np.array(weight) for name, weight in opinion.weights.items() if weight})
            return replace(self.loss(_chances(model, opinion.test), prior, truth), model=model)

        arms = {"Y": scores(start)} if GIVEN in offered else {}
        for context in self.evidence.contexts:
            within = [tuned(part) for part in PAIRS if set(part) <= set(context)]
            for arm, is_control in zip(PAIRS[context], (True, False), strict=True):
                opinion = reduce(take_in, route(self.evidence, context, is_control), start)
                arms[arm] = scores(take_in(opinion, within))
                if is_control and tuned(context) in offered:
                    arms[f"{FROZEN} {arm}"] = scores(opinion)
                    arms[f"{TUNED} {arm}"] = scores(take_in(start, [tuned(context)]))
        return arms

    @classmethod
    def chances(cls, saved: SavedModel, words: Words, evidence: Evidence, labels: Labels) -> np.ndarray:
        """[classes, items]: the chances that a saved arm gives new items."""
        model, items, blend = saved.learned, np.arange(len(labels.classes)), (saved.learned / "blend").contents()
        shift = np.zeros((len(labels.names), len(items)))
        for name, other in cls.tuned_shifts(saved, words, labels).items():
            shift += blend.pop(name) * other
        for context in evidence.contexts:
            learned = _scope(model, context)
            for name, (_, fit, blocks) in members(Summaries(evidence, labels, items, learned), context, 0).items():
                if weight := blend.pop((learned / name).prefix, None):
                    shift += weight * shifts(fit, learned / name, blocks, items)
            if weight := blend.pop((learned / "network").prefix, None):
                net = _Network(evidence, labels, context, items, 0, learned / "network")
                head = with_weights(net.decider.build(), (learned / "network" / "weights").contents())
                shift += weight * net.shifts(head, items, False)
        if blend:
            raise ProsodyError(
                f"The stored model gives weight to '{min(blend)}', which is none of its parts. {DAMAGED}"
            )
        return _chances(model, shift)

    @staticmethod
    def tuned_shifts(saved: SavedModel, words: Words, labels: Labels) -> dict[str, np.ndarray]:
        """[classes, items] from each fine-tuned model in a saved blend."""
        return {}

    def _with_speakers(self, panel: Panel, trial: Trial) -> Panel:
        """The panel that judges prosody and audio."""
        if self.evidence.speakers is None or not self.evidence.voices_only:
            return panel
        dev, tested = (self.evidence.speakers[self.answers.utterances[items]] for items in (trial.dev, trial.test))
        could_leak = np.isin(tested, dev).any() and tie(np.eye(trial.count)[panel.classes], dev).matters
        return replace(panel, speakers=dev, known_voices=tested if could_leak else None)

    def trial(self, fold: Fold) -> Trial:
        return Trial.of(fold, self.answers.classes, len(self.answers.names))

    def network_items(self, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        """The items that a network fits, and those that stop and judge it."""
        trial = self.trial(fold)
        return fold.inner[0][0], trial.pool[trial.inner[0][1]]

    def _wants_network(self, context: str, fold: Fold) -> bool:
        """A network needs thousands of separate examples, and its channels word by word."""
        evidence, groups = self.evidence, self.design.groups[fold.train]
        is_of_groups = agreement(self.answers.classes[fold.train], groups) > 0.9
        examples = len(np.unique(groups)) if is_of_groups else len(groups)
        has_text = "T" not in context or (evidence.text is not None and evidence.text.matches_rows)
        return examples >= MIN_NETWORK_ITEMS and has_text and ("A" not in context or evidence.audio_words is not None)

    def _networks(
        self, context: str, fold: Fold, seed: int, learned: Learned, tick: Tick
    ) -> dict[Family, list[Opinion]]:
        (fit, dev), kept = self.network_items(fold), _scope(learned, context) / "network"
        net = _Network(self.evidence, self.answers, context, fit, seed, kept)
        fit_on, stop_on = np.unique(self.answers.utterances[fit]), np.unique(self.answers.utterances[dev])
        model = train(net.decider, fit_on, stop_on, effort=self.effort * 0.4, seed=seed, tick=tick)
        (kept / "weights").update(weights_of(model))
        return {
            network(context, c): [Opinion(net.shifts(model, dev, c), net.shifts(model, fold.test, c), {kept.prefix: 1})]
            for c in (False, True)
        }


class _Network:
    """How a `LabelHead` reads and decides the items."""

    def __init__(
        self, evidence: Evidence, labels: Labels, context: str, fit: np.ndarray, seed: int, learned: Learned
    ) -> None:
        self._labels, self._offsets, per_word = labels, evidence.offsets, labels.rows is not None
        classes = labels.row_classes(self._offsets) if evidence.voices_only else None
        self._batcher = batcher = Batcher(evidence, context, np.unique(labels.utterances[fit]), seed, learned, classes)
        self._item_at = np.full(self._offsets[-1] if per_word else len(self._offsets) - 1, -1)
        self._item_at[labels.utterances if labels.rows is None else labels.rows] = np.arange(len(labels.classes))
        count = len(labels.names)
        self._prior = batcher.tensor(learned("prior", lambda: log_prior(labels.classes[fit], count).astype(np.float32)))
        build = partial(LabelHead, batcher.dimensions, count, per_word=per_word)
        self.decider = Decider(build, self._decide, np.diff(self._offsets))

    def _decide(self, model: nn.Module, utterances: np.ndarray, is_control: bool, dropout: Dropout) -> Decisions:
        batcher, labels = self._batcher, self._labels
        items = self._item_at[utterances if labels.rows is None else packed_rows(self._offsets, utterances, 1)[0]]
        labelled = np.flatnonzero(items >= 0)
        logits = model(batcher(utterances, is_control, dropout))[batcher.tensor(labelled)]
        return Decisions(items[labelled], logits + self._prior, batcher.tensor(labels.classes[items[labelled]]))

    def shifts(self, model: nn.Module, items: np.ndarray, is_control: bool) -> np.ndarray:
        decided = self.decider.predict(model, np.unique(self._labels.utterances[items]), is_control)
        order = np.argsort(decided.items)
        rows = order[np.searchsorted(decided.items, items, sorter=order)]
        return (decided.logits - self._prior.cpu()).numpy()[rows].T


def _scope(learned: Learned, context: str) -> Learned:
    return learned / PAIRS[context][1]


def _chances(model: Learned, shift: np.ndarray) -> np.ndarray:
    """Training on n items cannot vouch for an error rate under 1 / n, so that much stays with the prior."""
    prior, doubt = model["prior"][:, None], 1 / model["items"]
    return (1 - doubt) * special.softmax(prior + shift, axis=0) + doubt * np.exp(prior)
