"""Fitting a study with the models that its options ask for: the default ones, T5, or fine-tuned encoders too."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prosodykit.estimation.design.folds import halved, unseen
from prosodykit.estimation.evidence.arms import PAIRS, Evidence, Scores
from prosodykit.estimation.evidence.covariates import Given
from prosodykit.estimation.learners.base import cross_fit
from prosodykit.estimation.learners.blend import TUNED, LabelLearner
from prosodykit.estimation.learners.tree_decoder import TreeLearner
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.recipes.settings import Recipes
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.estimation.study import Study
from prosodykit.progress import Progress
from prosodykit.reading.learned import Learned


@dataclass(frozen=True)
class Fits:
    """The arms' scores: with all the features, with each alone, knowing the part of a breakdown, and with half the
    training items. `model` is that of the arm that sees most."""

    scores: dict[str, Scores]
    each_feature: dict[str, dict[str, Scores]]
    in_parts: dict[str, Scores]
    half_training: dict[str, Scores]
    recipes: Recipes
    model: SavedModel


def fit_study(study: Study, options: EstimateOptions, keep: bool, progress: Progress, cluster: Executor | None) -> Fits:
    """`keep` says that the recipes' networks will be saved."""

    def fit(evidence: Evidence, step: str, keep: bool) -> tuple[dict[str, Scores], Recipes]:
        if options.is_t5:
            from prosodykit.estimation.recipes.t5 import fit_t5

            return fit_t5(study, evidence, options, keep, progress, cluster)
        return cross_fit(learner(evidence), study.folds, options.seed, step, progress, cluster, tuned), recipes

    def learner(evidence: Evidence) -> Any:
        if study.labels is not None:
            return LabelLearner(evidence, study.labels, study.design, options.effort)
        assert study.trees is not None
        return TreeLearner(evidence, study.trees, options.effort)

    evidence, tuned, recipes = study.evidence, None, Recipes([], {})
    if options.finetune:
        from prosodykit.estimation.recipes.fine_tuning import fine_tune

        opinions, recipes = fine_tune(study, learner(evidence), options, keep, progress, cluster)
        tuned = [{TUNED: fitted} for fitted in opinions]
    scores, recipes = fit(evidence, "Fitting", keep)
    alone, unheard = {}, replace(evidence, audio_words=None, audio_utterances=None)
    for name in dict.fromkeys(evidence.prosody.features if options.compare else ()):
        alone[name] = fit(replace(unheard, prosody=evidence.prosody.only(name)), f"Fitting {name} alone", False)[0]
    in_parts, half = scores, {}
    if study.parts and not unseen(study.parts.codes[study.rows], study.folds).all():
        given = evidence.given or Given((), by_word=False)
        given = replace(given, covariates=(*given.covariates, study.parts))
        in_parts = fit(replace(evidence, given=given), f"Fitting by {options.by}", False)[0]
    if study.labels and evidence.text and not options.finetune:
        rng = np.random.default_rng(options.seed)
        halves = [smaller for fold in study.folds if (smaller := halved(fold, rng))]
        if len(halves) == len(study.folds):
            half = cross_fit(learner(unheard), halves, options.seed, "Fitting half the items", progress, cluster)
    arm = PAIRS[evidence.contexts[-1]][1]
    learned = Learned(study.learned.arrays | (scores[arm].model or Learned()).arrays)
    classes = study.labels.names if study.labels else []
    saved = SavedModel(options.target, arm, classes, options.is_t5, study.channels, learned)
    return Fits(scores, alone, in_parts, half, recipes, saved)
