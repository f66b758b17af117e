"""From a word table to a study: the target's items, their folds and the evidence. Then every fit that it needs."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.folds import FOLDS, Fold, halved, make_folds, unseen
from prosodykit.estimation.design.groups import split_roles
from prosodykit.estimation.evidence import channels as read
from prosodykit.estimation.evidence.arms import PAIRS, Evidence, Scores
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.evidence.covariates import Covariate, Given, kinds_of, read_given, read_parts
from prosodykit.estimation.learners.base import Learner, Run
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.saved_model import SavedModel
from prosodykit.estimation.targets.base import Scaling, Target
from prosodykit.reading.learned import Learned
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.prosody import choose_columns
from prosodykit.reading.words import Words, number, sentences

_MOST_UNSEEN = 0.1


@dataclass(frozen=True)
class Study:
    """`parts` is the column of a breakdown, and `learned` what reading the table took from it."""

    options: EstimateOptions
    target: Target
    folds: list[Fold]
    parts: Covariate | None
    scaling: Scaling
    channels: Channels
    learner: Learner
    learned: Learned

    @property
    def tested(self) -> np.ndarray:
        """The test items, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])


@dataclass(frozen=True)
class StudyFits:
    """The arms' scores: with all the features, with each alone, knowing the part of a breakdown, and with half the
    training items. `model` is that of the arm that sees most. `records` and `networks` are as in `CrossFit`."""

    scores: dict[str, Scores]
    each_feature: dict[str, dict[str, Scores]]
    in_parts: dict[str, Scores]
    half_training: dict[str, Scores]
    model: SavedModel
    records: list[dict[str, Any]]
    networks: dict[str, Callable[[], Any]]


def prepare_study(words: Words, kind: type[Target], options: EstimateOptions, ledger: Ledger) -> Study:
    learner, learned = kind.learner(options.recipe), Learned()
    words, channels = _usable(words, kind, learner, options, ledger)
    target = kind.read(words, channels, options, ledger)
    folds = _folds(target, options)
    _check_given(read_given(target.words, channels.given, Learned()), target, folds)
    parts = read_parts(target.words, options.by, target.items_are_words) if options.by else None
    asked = options.normalise
    scaling = Scaling(asked == "speaker", "as asked") if asked else target.scaling(folds[0].train)
    per_word = target.items_are_words or target.reads_each_word
    channels = replace(
        channels,
        per_word=per_word,
        by_speaker=scaling.by_speaker,
        text_depths=target.text_depths,
        audio_depths=read.WORD_AUDIO_DEPTHS if per_word else read.UTTERANCE_AUDIO_DEPTHS,
    )
    if channels.text_model and channels.segments and channels.per_word:
        channels = _without_text(channels, ledger)
    evidence = replace(read.gather(target.words, channels, learned, options.progress), voices_only=scaling.voices_only)
    fitter = learner(evidence, target.answers, target.design, target.loss, options.effort)
    return Study(options, target, folds, parts, scaling, channels, fitter, learned)


def _usable(
    words: Words, kind: type[Target], learner: type[Learner], options: EstimateOptions, ledger: Ledger
) -> tuple[Words, Channels]:
    """Every arm is scored on the same items, so an utterance that lacks any channel is left out of all."""
    text_model = options.text_model if learner.reads_frozen_text else options.text_model and "scratch"
    named: list[Any] = [text_model, options.audio_model, options.prosody_model]
    channels = Channels(*named)
    words = read.with_sound(words, channels, ledger, options.progress)
    channels = replace(channels, features=choose_columns(words, options.feature), given=kinds_of(words, options.given))
    words = read.measured(words, channels, Learned(), ledger)
    for column in filter(None, (options.group, options.split)):
        words = ledger.leave_out(words, number(words.first(column))[0] < 0, f"with no value for '{column}'")
    if options.min_duration_s is not None:
        start_s, end_s = words.spans_s()
        too_short = ~(end_s - start_s >= options.min_duration_s - 1e-9)
        words = ledger.leave_out(words, too_short, f"shorter than {options.min_duration_s:g} s")
    if most := learner.most_words:
        sizes = np.array([len(sentence) for sentence in sentences(words)])
        words = ledger.leave_out(words, sizes > most, f"of over {most} words, a recipe's limit")
    segmented = read.are_segments(words)
    if options.target not in kind.needing_words and segmented.mean() > 0.5:
        channels = replace(channels, segments=True)
        if channels.text_model and not any(sentences(words.subset(segmented))):
            channels = _without_text(channels, ledger)
    return read.of_one_kind(words, channels, ledger), channels


def _without_text(channels: Channels, ledger: Ledger) -> Channels:
    ledger.notes.append("The table has acoustic segments with no words for the text arm, so text was left out.")
    return replace(channels, text_model=None)


def _folds(target: Target, options: EstimateOptions) -> list[Fold]:
    groups, column = target.design.groups, target.grouping.column
    if (count := len(np.unique(groups))) < (options.folds or 3):
        raise ProsodyError(
            f"The items fall in {count} groups by {column}, too few for {options.folds or 3} folds. "
            "Give --group a column with more values."
        )
    plan = target.fold_plan(options)
    if options.folds:
        plan = plan._replace(cross_fit=True, whole_script=False)
    roles = split_roles(target.words, options.split)[target.utterances] if options.split else None
    folds = make_folds(target.design, count=options.folds or FOLDS, roles=roles, seed=options.seed, **plan._asdict())
    if len(np.unique(groups[np.concatenate([fold.test for fold in folds])])) < 2:
        raise ProsodyError(
            f"The test items all belong to one {column}, and an interval needs two. "
            "Give --group a finer column, such as recording."
        )
    return folds


def _check_given(given: Given | None, target: Target, folds: list[Fold]) -> None:
    column = target.grouping.column
    for each in given.covariates if given else ():
        share = unseen(each.codes[target.rows], folds).mean()
        if share > _MOST_UNSEEN and (not each.is_number or each.name == column):
            raise ProsodyError(
                f"--given cannot take '{each.name}': the folds keep each {column} apart, so {share:.0%} of "
                f"the test items have a value of it that training lacks. Give --by {each.name} for each value's own "
                "figures, or a --group that divides its values."
            )


def fit_study(study: Study, cluster: Executor | None) -> StudyFits:
    options, target, evidence = study.options, study.target, study.learner.evidence
    run = Run(target.words, study.channels, study.learned, options, cluster, keeps=bool(options.save_model))
    learner = study.learner.prepared(study.folds, run)

    def joined(of_folds: list[dict[str, Scores]], evidence: Evidence, folds: list[Fold]) -> dict[str, Scores]:
        for arms, fold in zip(of_folds, folds, strict=True):
            arms["Y"] = arms.get("Y") or target.prior(fold, evidence, arms)
        return {arm: Scores.join([arms[arm] for arms in of_folds]) for arm in of_folds[0]}

    def refit(evidence: Evidence, step: str, folds: list[Fold] = study.folds) -> dict[str, Scores]:
        fitted = replace(learner, evidence=evidence).cross_fit(folds, step, replace(run, keeps=False))
        return joined(fitted.scores, evidence, folds)

    whole = learner.cross_fit(study.folds, "Fitting", run)
    scores = in_parts = joined(whole.scores, evidence, study.folds)
    alone, half, unheard = {}, {}, replace(evidence, audio_words=None, audio_utterances=None)
    for name in dict.fromkeys(evidence.prosody.features if options.compare else ()):
        alone[name] = refit(replace(unheard, prosody=evidence.prosody.only(name)), f"Fitting {name} alone")
    if study.parts and not unseen(study.parts.codes[target.rows], study.folds).all():
        given = evidence.given or Given((), by_word=False)
        given = replace(given, covariates=(*given.covariates, study.parts))
        in_parts = refit(replace(evidence, given=given), f"Fitting by {options.by}")
    if evidence.text and learner.is_quick:
        rng = np.random.default_rng(options.seed)
        halves = [smaller for fold in study.folds if (smaller := halved(fold, rng))]
        if len(halves) == len(study.folds):
            half = refit(unheard, "Fitting half the items", halves)
    arm = PAIRS[evidence.contexts[-1]][1]
    learned = Learned(study.learned.arrays | (scores[arm].model or Learned()).arrays)
    saved = SavedModel(target.name, target.kind, options.recipe, arm, target.classes, study.channels, learned)
    return StudyFits(scores, alone, in_parts, half, saved, whole.records, whole.networks)
