"""An estimate's test items divided by a column: a genre, a speaker, or whether the utterance is disfluent."""

from dataclasses import replace

import numpy as np

from prosodykit.estimation.design.folds import unseen
from prosodykit.estimation.evidence.arms import Scores
from prosodykit.estimation.study import Study
from prosodykit.reading.ledger import Ledger
from prosodykit.results.estimate import Part
from prosodykit.results.statistics import Losses

_MIN_ITEMS = 10


def break_down(study: Study, scores: dict[str, Scores], losses: Losses, ledger: Ledger) -> dict[str, Part]:
    """From the `scores` and `losses` of arms that know the part. To match lengths, items are drawn so that all parts
    have the same numbers of words."""
    if study.parts is None:
        return {}
    options, target, tested, names = study.options, study.target, study.tested, study.parts.values.tolist()
    codes, utterances = study.parts.codes[target.rows[tested]], target.utterances[tested]
    is_new = unseen(study.parts.codes[target.rows], study.folds)

    def enough(items: np.ndarray) -> bool:
        return len(items) >= _MIN_ITEMS and len(np.unique(utterances[items])) > 1

    def part(name: str, items: np.ndarray) -> Part:
        arms = {arm: target.part_losses(scores[arm], tested, items, not is_new[items].any()) for arm in losses.arms}
        within = replace(losses.take(items), arms=arms)
        if len(np.unique(within.groups)) == 1:
            single.append(name)
            within = replace(within, groups=utterances[items])
        return Part.of(within, options.unit)

    single: list[str] = []
    if blank := int((codes < 0).sum()):
        ledger.notes.append(f"The breakdown leaves out {blank:,} test items with no value.")
    members = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    members = {name: items for name, items in members.items() if enough(items)}
    if options.match_lengths and members:
        rng, lengths = np.random.default_rng(options.seed), target.words.lengths[utterances]
        quota = np.min([np.bincount(lengths[items], minlength=lengths.max() + 1) for items in members.values()], axis=0)
        for name, items in members.items():
            items = rng.permutation(items)
            items = items[np.argsort(lengths[items], kind="stable")]
            rank = np.arange(len(items)) - np.searchsorted(lengths[items], lengths[items])
            members[name] = items[rank < quota[lengths[items]]]
    parts = {name: part(name, items) for name, items in members.items() if enough(items)}
    if single:
        ledger.notes.append(f"Each of {', '.join(single)} is one group, so its interval is over its utterances.")
    if skipped := [name for name in names if name not in parts]:
        ledger.notes.append(
            f"The breakdown leaves out {', '.join(skipped)}: an interval needs {_MIN_ITEMS} test items."
        )
    return parts
