"""Sittings and sentences that a label goes with.

Prosody shows which sitting a clip comes from and which sentence was said. If the label goes with either, a model that
has heard the same sitting or sentence in training scores by recognising it, so the folds must keep those apart.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from prosodykit.errors import ProsodyError
from prosodykit.estimation.folds import FOLDS
from prosodykit.estimation.given import crossed
from prosodykit.estimation.grouping import STRETCH, Grouping, agreement, script_codes, speakers_for_label
from prosodykit.estimation.label_targets import MAX_LONE_SHARE, Labels, groups_of_classes
from prosodykit.estimation.ledger import Ledger
from prosodykit.reading.classes import by_utterance, class_column
from prosodykit.reading.ragged import positions
from prosodykit.reading.words import Words, number

_CHANCE = 0.001
# Shares of the label's variance. Below the first, recognising the groups could gain only about a thousandth of a bit,
# and below the second about a hundredth: too little to refuse an estimate for.
_NEGLIGIBLE, _TOLERABLE = 0.002, 0.02
# Runs are fitted to the label, and a column is finer for each speaker, so a plain one wins a near tie.
_DISCOUNT = 0.9
# A class must be learned from two groups and tested on a third, in most folds.
_GROUPS_A_CLASS = 2.5
# Texts of so many words are stimuli if their repeats make up this share of the corpus, and are about equally common.
_STIMULI = ((1, 0.8), (3, 0.25))
_RUNS = "run of consecutive files"
_STRETCHES = 20
_MANY_VALUES = 8
_SITTING_NAME = re.compile(
    r"session|sitting|chapter|section|episode|batch|folder|meeting|lecture|video|studio"
    r"|(?<![a-z])(book|block|date|day|week|take|tape|visit|run|room|mic)s?(?![a-z])"
)


class Tie(NamedTuple):
    """How a label goes with some groups: the share of its variance between them, and the chance of so much."""

    share: float
    p: float

    @property
    def matters(self) -> bool:
        return self.p < _CHANCE and self.share > _NEGLIGIBLE


def _means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """[codes, columns], for codes from 0 with none skipped."""
    return sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes))))) @ values


def _dense(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]


def _residuals(words: Words, labels: Labels, strata: Sequence[np.ndarray]) -> np.ndarray:
    """[items, classes]: each item's class, less what the `strata` of its word add up to. Rare classes go together."""
    rank = np.argsort(np.argsort(-np.bincount(labels.classes), kind="stable")).clip(max=31)
    marks = np.eye(rank.max() + 1, dtype=np.float32)[rank[labels.classes]]
    for codes in [_dense(each[labels.first_rows(words.offsets)]) for each in strata] * len(strata):
        marks = marks - _means(marks, codes)[codes]
    return marks


def _dimensions(centred: np.ndarray) -> float:
    """How many independent columns these are worth."""
    scatter = centred.T @ centred
    return float(np.trace(scatter) ** 2 / (scatter**2).sum())


def tie(values: np.ndarray, groups: np.ndarray) -> Tie:
    """The sum of squares between `groups`, against its mean and variance when the rows are shuffled."""
    groups, centred = _dense(groups), values - values.mean(0)
    sizes, squares = np.bincount(groups), (centred**2).sum(1)
    rows, between, within = len(groups), len(sizes) - 1, len(groups) - len(sizes)
    if not between or not within or squares.mean() < 1e-9:
        return Tie(0.0, 1.0)
    found = sizes @ (_means(centred, groups) ** 2).sum(1) / squares.sum() * (rows - 1)
    normal = 2 / _dimensions(centred)
    # The second term is for a rare class in small groups, whose tails are heavier than a normal's.
    heavier = max(squares.var() / squares.mean() ** 2 - normal, 0) * ((1 / sizes).sum() - len(sizes) ** 2 / rows)
    variance = normal * between * within / (rows + 1) + max(heavier, 0)
    p = stats.gamma.sf(found, between**2 / variance, scale=variance / between)
    return Tie(float((found - between) / within), float(p))


def _file_order(words: Words, speakers: np.ndarray) -> np.ndarray:
    """Each utterance's rank by speaker, file and time. Numbers in names count as numbers: clip9 precedes clip10."""
    codes, names = number(words.first("recording"))
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)) for name in names]
    files = np.append(np.argsort(np.argsort(padded)), -1)[codes]
    return np.argsort(np.lexsort((words.spans_s()[0], files, speakers)))


def groups_for_label(
    words: Words,
    labels: Labels,
    target: str,
    grouping: Grouping,
    *,
    known: Sequence[np.ndarray] = (),
    columns: Sequence[str] = (),
    standardised: bool = False,
) -> Grouping:
    """The default `grouping`, widened or refused where the label goes with speakers or with sittings.

    Sittings are sought only if speakers cannot be kept apart: among recordings, folders, the `columns` and runs in
    file order. What goes with the speaker, or with the `known` covariates of each word, does not count for them.
    """
    grouping = speakers_for_label(words, labels, target, grouping, standardised)
    speakers = number(words.first("speaker"))[0]
    why = "the speakers are not named" if (speakers < 0).all() else grouping.reason
    if (grouping.column not in ("recording", STRETCH) and (speakers >= 0).any()) or target == "recording":
        return grouping
    residuals = _residuals(words, labels, [np.repeat(speakers, words.lengths), *known])
    order, spread = _file_order(words, speakers), (residuals**2).sum(1).mean()
    named = list(_candidates(words, labels, columns, speakers, order))
    units = np.arange(len(words)) if grouping.column == STRETCH else grouping.codes
    while spread > 1e-9:
        # Each turn asks whether the groups so far, taken whole, still agree within something wider.
        _, first_items, unit_of = np.unique(units[labels.utterances], return_index=True, return_inverse=True)
        values, firsts = _means(residuals, unit_of), labels.utterances[first_items]
        in_order = np.argsort(order[firsts])
        runs, of_runs = _runs(values[in_order])
        run_of = np.zeros(len(words), dtype=np.int64)
        run_of[labels.utterances] = runs[np.argsort(in_order)][unit_of]
        tied = [(each, tie(values, each.codes[firsts])) for each in named]
        tied.append((_Candidate(_RUNS, run_of, _DISCOUNT), of_runs))
        for each, found in sorted(tied, key=lambda pair: -pair[0].weight * pair[1].share):
            codes, found = each.codes[labels.utterances], Tie(found.share * values.var(0).sum() / spread, found.p)
            count = len(np.unique(codes))
            if not found.matters or count >= len(values):
                continue
            if _can_keep_apart(labels, codes):
                units, grouping = each.codes, Grouping(each.name, each.codes, f"{why}; the label goes with it")
                break
            if found.share > _TOLERABLE and each.is_sitting:
                raise ProsodyError(
                    f"'{target}' goes with the {each.name} ({count} of them), so the label and the sitting cannot be "
                    f"told apart: anything that drifts between sittings would pass for prosody. That takes {FOLDS} "
                    "sittings or more, with each class in about three. If the classes were really recorded mixed "
                    "together, or you accept the risk, override this with --group utterance."
                )
        else:
            break
    return grouping


def _can_keep_apart(labels: Labels, groups: np.ndarray) -> bool:
    counts = groups_of_classes(labels, groups)
    is_lone = counts[labels.classes] == 1
    return len(np.unique(groups)) >= FOLDS and counts.mean() >= _GROUPS_A_CLASS and is_lone.mean() <= MAX_LONE_SHARE


class _Candidate(NamedTuple):
    """What may mark a sitting, with a code for each utterance. Unless it `is_sitting`, it may be another label."""

    name: str
    codes: np.ndarray
    weight: float = 1.0
    is_sitting: bool = True


def _candidates(
    words: Words, labels: Labels, columns: Sequence[str], speakers: np.ndarray, order: np.ndarray
) -> Iterator[_Candidate]:
    recordings, names = number(words.first("recording"))
    yield _Candidate("recording", recordings)
    folders = [str(name).split("/")[:-1] for name in names]
    deepest = max(map(len, folders), default=0)
    for depth in range(deepest, 0, -1):
        codes = _dense(np.array([*("/".join(folder[:depth]) for folder in folders), ""]))
        yield _Candidate("folder" if depth == deepest else f"folder at depth {depth}", codes[recordings])
    for name in columns:
        codes, varies = by_utterance(class_column(words.column(name))[0], words)
        codes = _dense(codes[words.offsets[:-1]])
        own = crossed(speakers, codes)
        is_in_runs = np.count_nonzero(np.diff(own[np.argsort(order)])) == own.max()
        is_sitting = is_in_runs or bool(_SITTING_NAME.search(name.lower()))
        if not varies and (is_sitting or _looks_like_ids(codes[labels.utterances], labels.classes)):
            yield _Candidate(name, codes, 1.0, is_sitting)
            yield _Candidate(f"{name} of a speaker", own, _DISCOUNT, is_sitting)


def _looks_like_ids(codes: np.ndarray, classes: np.ndarray) -> bool:
    """Many values of like size, in whose order the usual class comes and goes. A second label has a few common
    values, and a scale that the label was cut from has each class in one range."""
    counts = sparse.coo_array((np.ones(len(codes)), (_dense(codes), classes))).toarray()
    changes = np.count_nonzero(np.diff(counts.argmax(1)))
    return _effective_number(counts.sum(1)) >= _MANY_VALUES and changes > counts.shape[1]


def _effective_number(sizes: np.ndarray) -> float:
    return float(sizes.sum() ** 2 / max((sizes**2).sum(), 1))


def _runs(values: np.ndarray) -> tuple[np.ndarray, Tie]:
    """For rows in file order: each one's run of like values, and how the values go with the runs."""
    places, centred = np.arange(len(values)), values - values.mean(0)
    sizes = 2 ** np.arange(1, max(int(np.log2(len(values))), 2))
    p = min(tie(values, places // size).p for size in sizes) * len(sizes)
    if p >= _CHANCE:
        return 0 * places, Tie(0.0, 1.0)
    from sklearn.tree import DecisionTreeRegressor

    # A pruned regression tree on the place finds the changes. The price of each is Schwarz's.
    price = centred.var(0).mean() * (2 * np.log(len(values)) / _dimensions(centred) + 1) / len(values)
    tree = DecisionTreeRegressor(min_samples_leaf=max(len(values) // 1000, 2), ccp_alpha=price, random_state=0)
    runs = tree.fit(places[:, None], centred).apply(places[:, None])
    share, neighbours = tie(values, runs).share, (centred[1:] * centred[:-1]).sum() / (centred**2).sum()
    if share < neighbours / 2:
        # The runs are too short to find one by one, so long stretches cut few of them.
        return places * _STRETCHES // len(values), Tie(float(neighbours), p)
    return runs, Tie(share, p)


def _scripts(words: Words, labels: Labels) -> np.ndarray:
    """Each item's repeated text, or -1. A short text counts only among stimuli, and so not conversation's "yeah"."""
    for shortest, share in _STIMULI:
        scripts = script_codes(words, shortest)[labels.utterances]
        sizes = np.bincount(scripts + 1)[1:]
        if sizes.sum() >= share * len(scripts) and 2 * _effective_number(sizes) >= np.count_nonzero(sizes):
            return scripts
    return script_codes(words)[labels.utterances]


def label_scripts(
    words: Words, labels: Labels, known: Sequence[np.ndarray], target: str, *, may_refuse: bool, ledger: Ledger
) -> np.ndarray:
    """Each item's repeated text, or -1, if the label goes with those texts beyond the `known` covariates; else -1."""
    scripts = _scripts(words, labels)
    unchanged = np.full(len(scripts), -1)
    places = positions(words.offsets)[labels.first_rows(words.offsets)]
    texts = np.where(scripts >= 0, scripts, scripts.max() + 1 + labels.utterances)
    repeated = scripts >= 0
    if not repeated.any() or agreement(_dense(texts), labels.classes) > 0.9:  # The label is the text itself.
        return unchanged
    residuals = _residuals(words, labels, [positions(words.offsets), *known])
    ties = tie(residuals[repeated], crossed(scripts, places)[repeated]), tie(residuals, repeated)
    found = max(ties, key=lambda each: (each.matters, each.share))
    if not found.matters:
        return unchanged
    if _can_keep_apart(labels, texts):
        return scripts
    if found.share > _TOLERABLE:
        problem = f"'{target}' goes with which of {len(np.unique(texts))} sentences was said, and prosody shows that."
        if may_refuse:
            raise ProsodyError(
                f"{problem} To tell the label from the sentence takes {FOLDS} sentences or more, with each class in "
                "about three. Give --given text to measure within each sentence, or name a --group to let it count."
            )
        ledger.notes.append(f"{problem} With the groups that you chose, recognising the sentence counts.")
    return unchanged
