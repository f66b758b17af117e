"""From a word table to a study: the items to score, their folds, and the evidence that the arms may see."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.breakdown import read_parts
from prosodykit.estimation.design.folds import FOLDS, Design, Fold, make_folds, unseen
from prosodykit.estimation.design.groups import Grouping, choose_groups, script_codes, split_roles
from prosodykit.estimation.design.sittings import groups_for_label
from prosodykit.estimation.design.stimuli import label_scripts
from prosodykit.estimation.design.ties import tie
from prosodykit.estimation.evidence import channels as read
from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.estimation.evidence.channels import Channels
from prosodykit.estimation.evidence.covariates import Covariate, Given, kinds_of, read_given
from prosodykit.estimation.options import EstimateOptions
from prosodykit.estimation.recipes.settings import MAX_RECIPE_WORDS
from prosodykit.estimation.targets.trees import matched_trees, origin_note
from prosodykit.progress import Progress
from prosodykit.reading import labels as label_targets
from prosodykit.reading.labels import Labels
from prosodykit.reading.learned import Learned
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.normalisation import MIN_ITEMS_TO_NORMALISE, SPEAKERS_OWN, within_speakers
from prosodykit.reading.prosody import choose_columns
from prosodykit.reading.spelling import sentences
from prosodykit.reading.trees import TreeSteps
from prosodykit.reading.words import Words, number, speaker_codes

MIN_ITEMS = 50
CROSS_FIT_TREE_WORDS = 40_000
CROSS_FIT_LABELS = 100_000

_INNER_CROSS_FIT_LABELS = 5_000
_WHOLE_SCRIPT_LABELS = 2_500
_MOST_UNSEEN = 0.1
_LIKE_MIXES = 0.05


@dataclass(frozen=True)
class Study:
    """`utterances` has each item's utterance, and `rows` its word or its utterance's first. The target is `labels` or
    `trees`. `parts` is the column of a breakdown, and `normalisation` says why features are standardised or not."""

    words: Words
    utterances: np.ndarray
    rows: np.ndarray
    labels: Labels | None
    trees: TreeSteps | None
    grouping: Grouping
    design: Design
    folds: list[Fold]
    parts: Covariate | None
    normalisation: str
    channels: Channels
    evidence: Evidence
    learned: Learned

    @property
    def tested(self) -> np.ndarray:
        """The test items, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])


def prepare(words: Words, options: EstimateOptions, ledger: Ledger, progress: Progress) -> Study:
    words, channels = _usable(words, options, ledger, progress)
    trees: TreeSteps | None
    if options.is_tree:
        words, trees, sources = matched_trees(
            words, labelled=options.target == "syntax", parser=options.parser, ledger=ledger, progress=progress
        )
        _check_enough(len(words), "utterances with a tree")
        labels, utterances, grouping = None, np.arange(len(words)), choose_groups(words, options.group)
        quartile = np.searchsorted(np.quantile(words.lengths, [0.25, 0.5, 0.75]), words.lengths)
        design, rows = Design(grouping.codes, quartile, script_codes(words)), words.offsets[:-1]
        if options.text_model:
            ledger.notes.append(origin_note(sources))
    else:
        words, found, grouping, design = _labelled(words, channels, options, ledger)
        labels, trees, utterances, rows = found, None, found.utterances, found.first_rows(words.offsets)
    folds = _folds(words, utterances, design, grouping, options)
    if given := read_given(words, channels.given, Learned()):
        _check_given(given, rows, folds, grouping)
    items_are_words = labels is not None and labels.rows is not None
    parts = read_parts(words, options.by, items_are_words) if options.by else None
    scaling = _scaling(words, labels, folds[0].train, options.normalise)
    per_word, learned = labels is None or items_are_words, Learned()
    channels = replace(
        channels,
        per_word=per_word,
        by_speaker=scaling.by_speaker,
        text_depths=read.TREE_TEXT_DEPTHS if labels is None else read.LABEL_TEXT_DEPTHS,
        audio_depths=read.WORD_AUDIO_DEPTHS if per_word else read.UTTERANCE_AUDIO_DEPTHS,
    )
    if channels.text_model and channels.segments and per_word:
        channels = _without_text(channels, ledger)
    evidence = read.gather(words, channels, learned, progress)
    evidence = replace(evidence, voices_only=scaling.voices_only)
    return Study(
        words,
        utterances,
        rows,
        labels,
        trees,
        grouping,
        design,
        folds,
        parts,
        scaling.why,
        channels,
        evidence,
        learned,
    )


def _folds(
    words: Words, utterances: np.ndarray, design: Design, grouping: Grouping, options: EstimateOptions
) -> list[Fold]:
    group_count, items, is_label = len(np.unique(design.groups)), len(utterances), not options.is_tree
    if group_count < (options.folds or 3):
        raise ProsodyError(
            f"The items fall in {group_count} groups by {grouping.column}, too few for {options.folds or 3} folds. "
            "Give --group a column with more values."
        )
    is_small = items <= CROSS_FIT_LABELS if is_label else words.offsets[-1] <= CROSS_FIT_TREE_WORDS
    folds = make_folds(
        design,
        count=options.folds or FOLDS,
        cross_fit=is_small or options.folds is not None,
        inner_cross_fit=is_label and (items <= _INNER_CROSS_FIT_LABELS or group_count < 100),
        roles=split_roles(words, options.split)[utterances] if options.split else None,
        seed=options.seed,
        whole_script=is_label and items <= _WHOLE_SCRIPT_LABELS and not (options.finetune or options.folds),
    )
    if len(np.unique(design.groups[np.concatenate([fold.test for fold in folds])])) < 2:
        raise ProsodyError(
            f"The test items all belong to one {grouping.column}, and an interval needs two. "
            "Give --group a finer column, such as recording."
        )
    return folds


def _check_given(given: Given, rows: np.ndarray, folds: list[Fold], grouping: Grouping) -> None:
    for each in given.covariates:
        share = unseen(each.codes[rows], folds).mean()
        if share > _MOST_UNSEEN and (not each.is_number or each.name == grouping.column):
            raise ProsodyError(
                f"--given cannot take '{each.name}': the folds keep each {grouping.column} apart, so {share:.0%} of "
                f"the test items have a value of it that training lacks. Give --by {each.name} for each value's own "
                "figures, or a --group that divides its values."
            )


def _usable(words: Words, options: EstimateOptions, ledger: Ledger, progress: Progress) -> tuple[Words, Channels]:
    """Every arm is scored on the same items, so an utterance that lacks any channel is left out of all."""
    channels = options.channels()
    words = read.with_sound(words, channels, ledger, progress)
    channels = replace(channels, features=choose_columns(words, options.features), given=kinds_of(words, options.given))
    words = read.measured(words, channels, Learned(), ledger)
    for column in filter(None, (options.group, options.split)):
        words = ledger.leave_out(words, number(words.first(column))[0] < 0, f"with no value for '{column}'")
    if options.min_duration_s is not None:
        start_s, end_s = words.spans_s()
        too_short = ~(end_s - start_s >= options.min_duration_s - 1e-9)
        words = ledger.leave_out(words, too_short, f"shorter than {options.min_duration_s:g} s")
    if options.is_t5 or options.finetune:
        sizes = np.array([len(sentence) for sentence in sentences(words)])
        words = ledger.leave_out(words, sizes > MAX_RECIPE_WORDS, f"of over {MAX_RECIPE_WORDS} words, a recipe's limit")
    segmented = read.are_segments(words)
    if not options.is_tree and options.target != "punctuation" and segmented.mean() > 0.5:
        channels = replace(channels, segments=True)
        if channels.text_model and not any(sentences(words.subset(segmented))):
            channels = _without_text(channels, ledger)
    return read.of_one_kind(words, channels, ledger), channels


def _without_text(channels: Channels, ledger: Ledger) -> Channels:
    ledger.notes.append("The table has acoustic segments with no words for the text arm, so text was left out.")
    return replace(channels, text_model=None)


def _check_enough(count: int, what: str) -> None:
    if count < MIN_ITEMS:
        raise ProsodyError(
            f"There is too little data: {count} {what}. An estimate needs at least {MIN_ITEMS}, and some hundreds "
            "to be of much use."
        )


def _labelled(
    words: Words, channels: Channels, options: EstimateOptions, ledger: Ledger
) -> tuple[Words, Labels, Grouping, Design]:
    target, chooses = options.target, not options.group and not options.split
    words, labels = label_targets.read_labels(words, target, ledger)
    _check_enough(len(labels.classes), f"{labels.noun} with a value for '{target}'")
    label_targets.check_classes(labels, target)
    if options.balance:
        labels = label_targets.balanced(labels, options.seed, ledger)
        _check_enough(len(labels.classes), f"{labels.noun} after balancing")
    given, everything = read_given(words, channels.given, Learned()), np.ones(words.offsets[-1], dtype=bool)
    known = given.nearest(everything) if given else []
    grouping = choose_groups(words, options.group)
    if chooses:
        grouping = groups_for_label(
            words,
            labels,
            target,
            grouping,
            known=known,
            columns=options.sitting_columns(words.table.schema),
            standardised=options.normalise != "none",
        )
    labels = label_targets.without_lone_classes(labels, grouping.codes, grouping.column, ledger)
    scripts = label_scripts(words, labels, known, target, may_refuse=chooses, ledger=ledger)
    return words, labels, grouping, Design(grouping.codes[labels.utterances], labels.classes, scripts, True)


class _Scaling(NamedTuple):
    """Whether features are standardised within speakers, and why. `voices_only` is as in `Evidence`."""

    by_speaker: bool
    why: str
    voices_only: bool = False


def _scaling(words: Words, labels: Labels | None, training: np.ndarray, asked: str | None) -> _Scaling:
    if asked is not None:
        return _Scaling(asked == "speaker", "as asked")
    if labels is None:
        return _Scaling(False, "the default for trees")
    speakers, classes = speaker_codes(words)[labels.utterances[training]], labels.classes[training]
    if np.median(np.bincount(speakers)[speakers]) < MIN_ITEMS_TO_NORMALISE:
        return _Scaling(False, f"most have fewer than {MIN_ITEMS_TO_NORMALISE} items")
    varying = within_speakers(speakers, classes)
    if varying < 1e-9:
        return _Scaling(False, "the label is constant within speakers")
    if varying < SPEAKERS_OWN:
        return _Scaling(True, "only in part, since the label is nearly constant within speakers", voices_only=True)
    if tie(np.eye(len(labels.names), dtype=np.float32)[classes], speakers).p > _LIKE_MIXES:
        return _Scaling(True, "fully, since their mixes of labels differ only by chance")
    return _Scaling(True, "as far as their voices differ once the label's own effect is set aside", voices_only=True)
