"""The repeated sentences that a label goes with.

Prosody shows which sentence was said. A model that has heard a sentence in training scores by recognising it, so where
the label goes with sentences, the folds must keep those apart.
"""

from collections.abc import Sequence

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.estimation.design.groups import agreement, script_codes
from prosodykit.estimation.design.ties import TOLERABLE, can_keep_apart, label_residuals, tie
from prosodykit.reading.labels import Labels
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.ragged import positions
from prosodykit.reading.words import Words, crossed, dense
from prosodykit.results.statistics import effective_number

# Texts of so many words are stimuli if their repeats make up this share of the corpus, and are about equally common.
_STIMULI = ((1, 0.8), (3, 0.25))


def _scripts(words: Words, labels: Labels) -> np.ndarray:
    """Each item's repeated text, or -1. A short text counts only among stimuli, and so not conversation's "yeah"."""
    for shortest, share in _STIMULI:
        scripts = script_codes(words, shortest)[labels.utterances]
        sizes = np.bincount(scripts + 1)[1:]
        if sizes.sum() >= share * len(scripts) and 2 * effective_number(sizes) >= np.count_nonzero(sizes):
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
    if not repeated.any() or agreement(dense(texts), labels.classes) > 0.9:  # The label is the text itself.
        return unchanged
    residuals = label_residuals(words, labels, [positions(words.offsets), *known])
    ties = tie(residuals[repeated], crossed(scripts, places)[repeated]), tie(residuals, repeated)
    found = max(ties, key=lambda each: (each.matters, each.share))
    if not found.matters:
        return unchanged
    if can_keep_apart(labels, texts):
        return scripts
    if found.share > TOLERABLE:
        problem = f"'{target}' goes with which of {len(np.unique(texts))} sentences was said, and prosody shows that."
        if may_refuse:
            raise ProsodyError(
                f"{problem} To tell the label from the sentence takes two or three sentences for each class, and "
                "four in all. Give --given text to measure within each sentence, or name a --group to let it count."
            )
        ledger.notes.append(f"{problem} With the groups that you chose, recognising the sentence counts.")
    return unchanged
