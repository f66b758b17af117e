"""The sittings that a label goes with.

Prosody drifts from one sitting to the next. A model that has heard a sitting in training scores by recognising it, so
where the label goes with sittings, the folds must keep those apart.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.groups import STRETCH, Grouping, speakers_for_label
from prosodykit.estimation.design.ties import TOLERABLE, Tie, can_keep_apart, group_means, label_residuals, runs_of, tie
from prosodykit.reading.labels import Labels, by_utterance, class_column
from prosodykit.reading.words import Words, crossed, dense, number
from prosodykit.results.statistics import effective_number

# Runs are fitted to the label, and a column is finer for each speaker, so a plain one wins a near tie.
_DISCOUNT = 0.9
_RUNS = "run of consecutive files"
_MANY_VALUES = 8
_SITTING_NAME = re.compile(
    r"session|sitting|chapter|section|episode|batch|folder|meeting|lecture|video|studio"
    r"|(?<![a-z])(book|block|date|day|week|take|tape|visit|run|room|mic)s?(?![a-z])"
)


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
    residuals = label_residuals(words, labels, [np.repeat(speakers, words.lengths), *known])
    order, spread = _file_order(words, speakers), (residuals**2).sum(1).mean()
    named = list(_candidates(words, labels, columns, speakers, order))
    units = np.arange(len(words)) if grouping.column == STRETCH else grouping.codes
    while spread > 1e-9:
        # Each turn asks whether the groups so far, taken whole, still agree within something wider.
        _, first_items, unit_of = np.unique(units[labels.utterances], return_index=True, return_inverse=True)
        values, firsts = group_means(residuals, unit_of), labels.utterances[first_items]
        in_order = np.argsort(order[firsts])
        runs, of_runs = runs_of(values[in_order])
        run_of = np.zeros(len(words), dtype=np.int64)
        run_of[labels.utterances] = runs[np.argsort(in_order)][unit_of]
        tied = [(each, tie(values, each.codes[firsts])) for each in named]
        tied.append((_Candidate(_RUNS, run_of, _DISCOUNT), of_runs))
        for each, found in sorted(tied, key=lambda pair: -pair[0].weight * pair[1].share):
            codes, found = each.codes[labels.utterances], Tie(found.share * values.var(0).sum() / spread, found.p)
            count = len(np.unique(codes))
            if not found.matters or count >= len(values):
                continue
            if can_keep_apart(labels, codes):
                units, grouping = each.codes, Grouping(each.name, each.codes, f"{why}; the label goes with it")
                break
            if found.share > TOLERABLE and each.is_sitting:
                raise ProsodyError(
                    f"'{target}' goes with the {each.name} ({count} of them), so the label and the sitting cannot be "
                    f"told apart: anything that drifts between sittings would pass for prosody. That takes two or "
                    "three sittings for each class, and four in all. If the classes were really recorded mixed "
                    "together, or you accept the risk, override this with --group utterance."
                )
        else:
            break
    return grouping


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
        codes = dense(np.array([*("/".join(folder[:depth]) for folder in folders), ""]))
        yield _Candidate("folder" if depth == deepest else f"folder at depth {depth}", codes[recordings])
    for name in columns:
        codes, varies = by_utterance(class_column(words.column(name))[0], words)
        codes = dense(codes[words.offsets[:-1]])
        own = crossed(speakers, codes)
        is_in_runs = np.count_nonzero(np.diff(own[np.argsort(order)])) == own.max()
        is_sitting = is_in_runs or bool(_SITTING_NAME.search(name.lower()))
        if not varies and (is_sitting or _looks_like_ids(codes[labels.utterances], labels.classes)):
            yield _Candidate(name, codes, 1.0, is_sitting)
            yield _Candidate(f"{name} of a speaker", own, _DISCOUNT, is_sitting)


def _looks_like_ids(codes: np.ndarray, classes: np.ndarray) -> bool:
    """Many values of like size, in whose order the usual class comes and goes. A second label has a few common
    values, and a scale that the label was cut from has each class in one range."""
    counts = sparse.coo_array((np.ones(len(codes)), (dense(codes), classes))).toarray()
    changes = np.count_nonzero(np.diff(counts.argmax(1)))
    return effective_number(counts.sum(1)) >= _MANY_VALUES and changes > counts.shape[1]
