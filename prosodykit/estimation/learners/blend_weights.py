"""Joining models' opinions on development loss. The weights also calibrate, as they need not sum to one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, stats

from prosodykit.estimation.design.groups import LEANS_ON_GROUP, agreement
from prosodykit.estimation.learners.linear import Opinion
from prosodykit.estimation.learners.logistic import loss_and_residuals
from prosodykit.reading.normalisation import voices_are_nuisance
from prosodykit.reading.words import dense
from prosodykit.results.statistics import text_clusters

_MAX_WEIGHT = 2.5
# The one-sided p-value above which a gain is not believed at all. A false rule costs little where the label varies
# within groups, and much where a few groups stand for all their items.
_CHANCE, _CHANCE_FOR_GROUP_LABELS = 0.2, 0.05
# A false rule that recognises a tested speaker does not cost but gains, and no interval shows that it was luck.
_CHANCE_FOR_KNOWN_VOICES = 0.001


@dataclass(frozen=True)
class Panel:
    """The development items that judge a blend: their classes, groups, scripts, and log prior [classes, items].

    With their `speakers`, a gain is believed only if it also holds within speakers. Standardising leaves traces of a
    voice, and where speakers differ in their mix of classes those would pass for a cue. `known_voices` has
    the test items' speakers, if training has heard them and their mixes differ.
    """

    classes: np.ndarray
    groups: np.ndarray
    scripts: np.ndarray
    prior: np.ndarray
    speakers: np.ndarray | None = None
    known_voices: np.ndarray | None = None

    def head(self, count: int) -> "Panel":
        speakers = None if self.speakers is None else self.speakers[:count]
        items = self.classes[:count], self.groups[:count], self.scripts[:count]
        return Panel(*items, self.prior[:, :count], speakers, self.known_voices)


def without_voices(opinion: Opinion, panel: Panel) -> Opinion:
    """The opinion less what it holds of each development speaker, beyond what that speaker's classes account for.

    A model can recognise a voice that it has trained on.
    """
    if panel.speakers is None or (tested := panel.known_voices) is None:
        return opinion
    heard, speakers = np.unique(panel.speakers, return_inverse=True)
    # One term for each speaker and one for each class, so that a class's effect is measured within speakers.
    items, columns = np.tile(np.arange(len(speakers)), 2), np.r_[speakers, len(heard) + panel.classes]
    terms = sparse.csr_array((np.ones(len(items)), (items, columns)))
    inverse = np.linalg.pinv((terms.T @ terms).toarray(), rcond=1e-10, hermitian=True)
    fitted = inverse @ (terms.T @ opinion.dev.T)
    from_mean = np.eye(len(heard), len(inverse)) - np.bincount(speakers, minlength=len(inverse)) / len(speakers)
    voices = (from_mean @ fitted).T
    # A term within two errors of 0 is left in: taking away noise would itself mark the speaker.
    errors = np.outer((opinion.dev.T - terms @ fitted).var(0), (from_mean @ inverse * from_mean).sum(1))
    voices *= np.maximum(1 - 4 * errors / (voices**2 + 1e-12), 0) * voices_are_nuisance(speakers, panel.classes)
    own = voices[:, np.searchsorted(heard, tested).clip(max=len(heard) - 1)] * np.isin(tested, heard)
    return Opinion(opinion.dev - voices[:, speakers], opinion.test - own, opinion.weights)


def improve(current: Opinion, newcomers: Sequence[Opinion], panel: Panel, *, always: bool = False) -> Opinion:
    """Move `current` towards its best blend with the `newcomers`, as far as the groups agree that this helps.

    Where they do not, it stays as it is. That keeps a useless channel from costing anything, and a few speakers
    who happen to share a label from teaching a rule. With `always`, it moves all the way.
    """
    opinions = [current, *(without_voices(newcomer, panel) for newcomer in newcomers)]
    dev, test = np.stack([o.dev for o in opinions]), np.stack([o.test for o in opinions])

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, residuals = loss_and_residuals(panel.prior + np.tensordot(weights, dev, 1), panel.classes)
        return loss + weights[1:] @ weights[1:] / 2, np.tensordot(dev, residuals, 2) + np.r_[0, weights[1:]]

    unchanged = np.eye(len(opinions))[0]
    bounds = [(0, _MAX_WEIGHT)] * len(opinions)
    step = optimize.minimize(objective, unchanged, jac=True, method="L-BFGS-B", bounds=bounds).x - unchanged
    residuals = loss_and_residuals(panel.prior + current.dev, panel.classes)[1]
    weights = unchanged + step * (1.0 if always else _trust(np.tensordot(step, dev, 1), residuals, panel))
    named = {name: w * share for o, w in zip(opinions, weights, strict=True) for name, share in o.weights.items()}
    return Opinion(np.tensordot(weights, dev, 1), np.tensordot(weights, test, 1), named)


def _trust(change: np.ndarray, residuals: np.ndarray, panel: Panel) -> float:
    """From 0 towards 1: how surely this `change` of the logits helps, by the least of the tests that apply."""

    def chance(clusters: np.ndarray) -> float:
        return _CHANCE_FOR_GROUP_LABELS if agreement(panel.classes, clusters) > LEANS_ON_GROUP else _CHANCE

    gains = -(change * residuals).sum(0)
    found = [_beyond_chance(gains, panel.groups, chance(panel.groups))]
    if (panel.scripts >= 0).any():
        texts = text_clusters(panel.scripts)
        found.append(_beyond_chance(gains, texts, chance(texts)))
    if panel.speakers is not None:
        speakers = dense(panel.speakers)
        own = np.stack([np.bincount(speakers, row) for row in residuals]) / np.bincount(speakers)
        within = residuals - voices_are_nuisance(speakers, panel.classes) * own[:, speakers]
        level = chance(speakers) if panel.known_voices is None else _CHANCE_FOR_KNOWN_VOICES
        found.append(_beyond_chance(-(change * within).sum(0), panel.groups, level))
    return min(found)


def _beyond_chance(gains: np.ndarray, clusters: np.ndarray, chance: float) -> float:
    """From 0, where the items' first-order `gains` could be chance across the `clusters`, towards 1."""
    groups = dense(clusters)
    groups = groups if groups.max() >= 2 else np.arange(len(gains))
    count = groups.max() + 1
    if gains.sum() <= 0 or count < 2:
        return 0.0
    variance = (np.bincount(groups, gains - gains.mean()) ** 2).sum() * count / (count - 1)
    return max(0.0, 1 - (stats.t.isf(chance, count - 1) ** 2 * variance / gains.sum() ** 2) ** 2)
