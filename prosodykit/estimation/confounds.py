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
from prosodykit.estimation.label_targets import MAX_LONE_SHARE, Labels, lone_classes
from prosodykit.estimation.ledger import Ledger
from prosodykit.reading.classes import by_utterance, class_column
from prosodykit.reading.ragged import positions
from prosodykit.reading.words import Words, number, speaker_codes

_CHANCE = 0.001
# Shares of the label's variance. Below the first, recognising the groups could gain only about a thousandth of a bit,
# and below the second about a hundredth: too little to refuse an estimate for.
_NEGLIGIBLE, _TOLERABLE = 0.002, 0.02
# Runs are fitted to the label, so a folder or column that explains nearly as much is the better account.
_FITTED_ADVANTAGE = 0.9
_RUNS = "run of consecutive files"
_STRETCHES = 20
# A column with fewer values, which neither its name nor the order of files marks as a sitting, is another label.
_MANY_VALUES = 10
_SITTING_NAME = re.compile(
    r"session|sitting|chapter|episode|batch|folder|(?<![a-z])(book|block|date|day|take|visit|run|room|mic)s?(?![a-z])"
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


def _residuals(classes: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """[items, classes]: each item's class, less its stratum's frequencies. Rare classes are taken together."""
    rank = np.argsort(np.argsort(-np.bincount(classes), kind="stable")).clip(max=31)
    marks, strata = np.eye(rank.max() + 1, dtype=np.float32)[rank[classes]], _dense(strata)
    return marks - _means(marks, strata)[strata]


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


def file_order(words: Words) -> np.ndarray:
    """Each utterance's rank by speaker, file and time. Numbers in names count as numbers: clip9 precedes clip10."""
    codes, names = number(words.first("recording"))
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)) for name in names]
    files = np.append(np.argsort(np.argsort(padded)), -1)[codes]
    return np.argsort(np.lexsort((words.spans_s()[0], files, speaker_codes(words))))


def groups_for_label(
    words: Words,
    labels: Labels,
    target: str,
    grouping: Grouping,
    *,
    known: np.ndarray | None = None,
    columns: Sequence[str] = (),
    standardised: bool = False,
) -> Grouping:
    """The default `grouping`, widened or refused where the label goes with speakers or with sittings.

    Sittings are sought only if speakers cannot be kept apart: among recordings, folders, the `columns` and runs in
    file order. What goes with the speaker, or with the `known` cell of each item, does not count for them.
    """
    grouping = speakers_for_label(words, labels, target, grouping, standardised)
    if grouping.column not in ("recording", STRETCH) or target == "recording":
        return grouping
    speakers = speaker_codes(words)[labels.utterances]
    residuals = _residuals(labels.classes, speakers if known is None else crossed(speakers, known))
    order, spread = file_order(words), (residuals**2).sum(1).mean()
    named, why = dict(_candidates(words, columns, order, len(labels.names))), grouping.reason
    units = grouping.codes if grouping.column == "recording" else np.arange(len(words))
    while spread > 1e-9:
        # Each turn asks whether the groups so far, taken whole, still agree within something wider.
        _, first_items, unit_of = np.unique(units[labels.utterances], return_index=True, return_inverse=True)
        values, firsts = _means(residuals, unit_of), labels.utterances[first_items]
        ties = {name: tie(values, codes[firsts]) for name, codes in named.items()}
        in_order = np.argsort(order[firsts])
        runs, found = _runs(values[in_order])
        ties[_RUNS] = Tie(found.share * _FITTED_ADVANTAGE, found.p)
        run_of = np.zeros(len(words), dtype=np.int64)
        run_of[labels.utterances] = runs[np.argsort(in_order)][unit_of]
        options, scale = named | {_RUNS: run_of}, values.var(0).sum() / spread
        for name in sorted(ties, key=lambda name: -ties[name].share):
            codes, found = options[name][labels.utterances], Tie(ties[name].share * scale, ties[name].p)
            count = len(np.unique(codes))
            if not found.matters or count >= len(values):
                continue
            if _can_keep_apart(labels, codes):
                units, grouping = options[name], Grouping(name, options[name], f"{why}; the label goes with it")
                break
            if found.share > _TOLERABLE:
                raise ProsodyError(
                    f"'{target}' goes with the {name} ({count} of them), so the label and the sitting cannot be told "
                    "apart: anything that drifts between sittings would pass for prosody. That takes "
                    f"{FOLDS} sittings or more, with each class in two. If the classes were really recorded mixed "
                    "together, or you accept the risk, override this with --group utterance."
                )
        else:
            break
    return grouping


def _can_keep_apart(labels: Labels, groups: np.ndarray) -> bool:
    return len(np.unique(groups)) >= FOLDS and lone_classes(labels, groups)[labels.classes].mean() <= MAX_LONE_SHARE


def _candidates(
    words: Words, columns: Sequence[str], order: np.ndarray, classes: int
) -> Iterator[tuple[str, np.ndarray]]:
    """What may mark a sitting, with a code for each utterance."""
    recordings, names = number(words.first("recording"))
    yield "recording", recordings
    folders = [str(name).split("/")[:-1] for name in names]
    deepest = max(map(len, folders), default=0)
    for depth in range(deepest, 0, -1):
        codes = _dense(np.array([*("/".join(folder[:depth]) for folder in folders), ""]))
        yield "folder" if depth == deepest else f"folder at depth {depth}", codes[recordings]
    for name in columns:
        codes, varies = by_utterance(class_column(words.column(name))[0], words)
        codes = codes[words.offsets[:-1]]
        count, changes = len(np.unique(codes)), np.count_nonzero(np.diff(codes[np.argsort(order)]))
        is_in_runs = changes < count * len(np.unique(speaker_codes(words)))
        if not varies and (count >= max(_MANY_VALUES, classes + 1) or is_in_runs or _SITTING_NAME.search(name.lower())):
            yield name, codes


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


def label_scripts(
    words: Words, labels: Labels, known: np.ndarray, target: str, *, has_split: bool, may_refuse: bool, ledger: Ledger
) -> np.ndarray:
    """Each item's repeated text, or -1, if the label goes with those texts; else -1 throughout.

    A short text counts only in a corpus of stimuli, whose few texts are all said about equally often.
    """
    scripts, unchanged = script_codes(words, shortest=1)[labels.utterances], np.full(len(known), -1)
    sizes = np.bincount(scripts + 1)[1:].astype(float)
    are_stimuli = sizes.sum() >= 0.8 * len(scripts) and sizes.sum() ** 2 >= (sizes > 0).sum() * (sizes**2).sum() / 2
    if has_split or not are_stimuli:
        scripts = script_codes(words)[labels.utterances]
    places = 0 * scripts if labels.rows is None else positions(words.offsets)[labels.rows]
    texts = np.where(scripts >= 0, scripts, scripts.max() + 1 + labels.utterances)
    repeated = scripts >= 0
    if not repeated.any() or agreement(_dense(texts), labels.classes) > 0.9:  # The label is the text itself.
        return unchanged
    residuals = _residuals(labels.classes, crossed(places, known))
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
                "two. Give --given text to measure within each sentence, or name a --group to let it count."
            )
        ledger.notes.append(f"{problem} With the groups that you chose, recognising the sentence counts.")
    return unchanged
