"""Standardising columns, over all speakers or within each. NaN is unknown, and stays so."""

import numpy as np
from scipy import sparse

from prosodykit.reading.learned import Learned
from prosodykit.reading.words import dense

NORMALISATIONS = ("speaker", "none")
MIN_ITEMS_TO_NORMALISE = 10

_LIMIT_SD = 5.0
_MIN_SPEAKERS_TO_POOL = 4
# A column that hardly varies for one speaker must not be blown up to the size of the others.
_MIN_VARIANCE = 0.01
# With less of its variance than this inside speakers (one item in thirty differs from its speaker's usual class), a
# label is more and more a property of speakers, whose voices are then the evidence.
SPEAKERS_OWN = 0.12
# The weight of differences between speakers in a class's effect. It counts only for a class that no speaker mixes.
_BETWEEN_WEIGHT = 1e-3


def standardise(
    values: np.ndarray,
    speakers: np.ndarray | None,
    training: np.ndarray,
    learned: Learned | None = None,
    *,
    own_spread: bool = True,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """Columns with mean 0 and variance 1, within each speaker where `speakers` is given. Without `own_spread`, all
    speakers are scaled alike.

    The moments come from the `training` rows, unless they are `learned` already. A speaker with too few of those
    uses all their own rows, which needs no label; one with too few rows in all uses everyone's.

    With the training rows' `classes`, speakers' differences are removed only as far as they are ones of voice, and
    do not come from each speaker's mix of classes.
    """
    learned = learned or Learned()
    centre, spread = learned("moments", lambda: _moments(values[training])).astype(np.float32)
    scaled = (values - centre) / spread
    if speakers is None:
        return scaled
    speakers = dense(speakers)
    is_trained = np.bincount(speakers, training) >= MIN_ITEMS_TO_NORMALISE
    is_new = ~is_trained & (np.bincount(speakers) >= MIN_ITEMS_TO_NORMALISE)
    counted = training & is_trained[speakers] | is_new[speakers]
    members = sparse.csr_array((counted.astype(np.float32), (speakers, np.arange(len(speakers)))))

    def typical(rows: np.ndarray, default: float, kept: Learned) -> np.ndarray:
        def share() -> np.ndarray | float:
            known = training & is_trained[speakers]
            return 1.0 if classes is None else voice_share(rows[known], speakers[known], classes[known])

        own = _speaker_means(rows, members, is_trained, default, kept)
        return (own - (own - default) * (1 - kept("voice share", share)).astype(np.float32))[speakers]

    scaled -= typical(scaled, 0.0, learned / "means")
    if not own_spread:
        return standardise(scaled, None, training, learned / "centred")
    return scaled / np.sqrt(np.maximum(typical(scaled**2, 1.0, learned / "variances"), _MIN_VARIANCE))


def bounded(standardised: np.ndarray) -> np.ndarray:
    """For a linear model: with the mean for what is unknown, and no wild value."""
    return np.nan_to_num(standardised).clip(-_LIMIT_SD, _LIMIT_SD)


def _indicators(codes: np.ndarray) -> sparse.csr_array:
    """[distinct codes, rows]"""
    return sparse.csr_array((np.ones(len(codes)), (dense(codes), np.arange(len(codes)))))


def within_speakers(speakers: np.ndarray, classes: np.ndarray) -> float:
    """The share of a label's variance that lies within speakers: 0 if each has one class, near 1 if all mix alike."""
    counts = (_indicators(speakers) @ _indicators(classes).T).toarray()
    total = len(classes) - (counts.sum(0) ** 2).sum() / len(classes)
    return float((len(classes) - (counts**2 / counts.sum(1, keepdims=True)).sum()) / total) if total > 0 else 1.0


def voices_are_nuisance(speakers: np.ndarray, classes: np.ndarray) -> float:
    """1 for a label that varies within speakers, falling smoothly to 0 for one that is a property of theirs."""
    return min(within_speakers(speakers, classes) / SPEAKERS_OWN, 1.0) ** 2


def voice_share(values: np.ndarray, speakers: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each column, the share of the differences between speakers' means that their voices account for.

    Each class's effect is measured within speakers, where no voice can pass for it. A speaker's mix of classes then
    predicts part of their mean, and the rest is voice. Each part is discounted where it could be chance.
    """
    if len(np.unique(speakers)) < 2:
        return np.ones(values.shape[1])
    voices, kinds = _indicators(speakers), _indicators(classes)
    counts = (voices @ kinds.T).toarray()
    sizes, known = counts.sum(1), ~np.isnan(values)
    means = (voices @ np.nan_to_num(values)) / np.maximum(voices @ known, 1)
    deviations = np.where(known, values - voices.T @ means, 0)
    means -= sizes @ means / sizes.sum()
    mixes = counts / sizes[:, None] - counts.sum(0) / sizes.sum()
    inside = np.diag(counts.sum(0)) - counts.T @ (counts / sizes[:, None])
    across = (mixes.T * sizes) @ means  # [classes, columns]
    inverse = np.linalg.pinv(inside + _BETWEEN_WEIGHT * (mixes.T * sizes) @ mixes, rcond=1e-9, hermitian=True)
    effects = inverse @ (kinds @ deviations + _BETWEEN_WEIGHT * across)
    noise = (deviations**2).mean(0)
    of_classes = (effects * (kinds @ deviations)).sum(0) / sizes.sum()
    # Sums of squares between speakers, less what sampling alone would give.
    freedom = len(sizes) - 1
    mix = np.maximum((effects * across).sum(0) - freedom * of_classes, 0)
    voice = np.maximum(sizes @ means**2 - freedom * noise - mix, 0)
    doubt = 2 * noise * (across * (inverse @ across)).sum(0)
    mix, voice = (part * np.maximum(1 - doubt / (part**2 + 1e-12), 0) for part in (mix, voice))
    share = np.where(mix > 0, voice / (voice + mix + 1e-12), 1.0)
    return share * voices_are_nuisance(speakers, classes)


def _moments(values: np.ndarray) -> np.ndarray:
    count = np.maximum((~np.isnan(values)).sum(0), 1)
    centre = np.nansum(values, 0, dtype=np.float64) / count
    spread = np.sqrt(np.nansum((values - centre) ** 2, 0) / count)
    return np.stack([centre, np.where(spread > 1e-6 * np.abs(centre), spread, 1)])


def _speaker_means(
    values: np.ndarray, members: sparse.csr_array, is_trained: np.ndarray, default: float, learned: Learned
) -> np.ndarray:
    """[speakers, columns]: each one's mean, drawn towards the common one by the share of it that is sampling noise.

    Subtracting a noisy mean would add noise to the feature, and cost information where speakers do not differ.
    """
    counts, sums, squares = (members @ np.nan_to_num(part) for part in (~np.isnan(values), values, values**2))
    divisor = np.maximum(counts, 1)
    means = np.where(counts > 0, sums / divisor, default)

    def pool() -> list[np.ndarray]:
        if is_trained.sum() < _MIN_SPEAKERS_TO_POOL:
            return []
        within = (squares - sums * means)[is_trained].sum(0) / np.maximum((divisor - 1)[is_trained].sum(0), 1)
        within = np.maximum(within, 0)
        between = np.maximum(means[is_trained].var(0, ddof=1) - (within / divisor[is_trained]).mean(0), 0)
        return [means[is_trained].mean(0), within, between]

    if not len(pooled := learned("pooled", pool)):
        return means.astype(np.float32)
    common, within, between = pooled
    trust = (counts > 0) * between / (between + within / divisor + 1e-12)
    return (common + (means - common) * trust).astype(np.float32)
