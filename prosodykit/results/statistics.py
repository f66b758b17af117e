"""From per-item held-out losses to entropies and information, with 95% intervals. Nothing is clipped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from prosodykit.errors import unknown_choice

NATS_PER_UNIT = {"bits": float(np.log(2)), "nats": 1.0}
ARMS = ("Y", "Y|N", "Y|P", "Y|T", "Y|P,T", "Y|A", "Y|A,T", "Y|A,P,T")

# Each quantity is the first entropy less the second, and for the interaction, less the third and plus the fourth.
FORMULAS = {
    "Y;N": ("Y", "Y|N"),
    "Y;P": ("Y", "Y|P"),
    "Y;P|N": ("Y|N", "Y|P"),
    "Y;T": ("Y", "Y|T"),
    "Y;P|T": ("Y|T", "Y|P,T"),
    "Y;T|P": ("Y|P", "Y|P,T"),
    "Y;P;T": ("Y", "Y|P", "Y|T", "Y|P,T"),
    "Y;A": ("Y", "Y|A"),
    "Y;A|T": ("Y|T", "Y|A,T"),
    "Y;A|P,T": ("Y|P,T", "Y|A,P,T"),
    "Y;A-Y;T": ("Y|T", "Y|A"),
}
_SIGNS = (1, -1, -1, 1)

# Two fitted models differ by chance, by some nats over the whole sample, however alike they find each item.
_FITTING_NOISE_NATS = 3.0
# A network's chance differences do not average out over test items. In a mean they are about this share of the
# items' spread, and at most this share of the loss. `benchmarks.validity noise` checks both on real trees.
_NETWORK_NOISE_OF_SPREAD = 0.04
_NETWORK_NOISE_OF_LOSS = 0.005
# Set so that with four groups an interval spans the whole of a bit. `benchmarks.designs sittings` checks the coverage.
_FEW_GROUPS_NATS = 4.0


@dataclass(frozen=True)
class Quantity:
    """`low` and `high` are a 95% interval and `p` is two-sided. `share` is of H(Y). `wilcoxon_p` is the papers'
    signed-rank test, which takes items to be independent."""

    value: float
    low: float
    high: float
    p: float
    share: float | None = None
    wilcoxon_p: float | None = None


@dataclass(frozen=True)
class Losses:
    """Each arm's loss in nats on the same items. Items in one of the `groups` depend on each other, and so do items
    in one of the `scripts` (-1 for none). `bare_networks` says that each arm is a network, with no blend to
    guard against its chance errors. `least_noise_nats` is from `few_groups_noise`."""

    arms: Mapping[str, np.ndarray]
    groups: np.ndarray
    scripts: np.ndarray
    bare_networks: bool = False
    least_noise_nats: float = 0.0

    def take(self, items: np.ndarray) -> "Losses":
        arms = {arm: losses[items] for arm, losses in self.arms.items()}
        return replace(self, arms=arms, groups=self.groups[items], scripts=self.scripts[items])

    def contrast(self, key: str) -> np.ndarray:
        return np.sum([sign * self.arms[arm] for sign, arm in zip(_SIGNS, FORMULAS[key], strict=False)], axis=0)

    def entropies(self, unit: str) -> dict[str, Quantity]:
        return {arm: self.mean(self.arms[arm], [arm], unit) for arm in ARMS if arm in self.arms}

    def information(self, unit: str) -> dict[str, Quantity]:
        """Every quantity whose arms are here."""
        keys = [key for key, arms in FORMULAS.items() if set(arms) <= set(self.arms)]
        return {key: self.mean(self.contrast(key), FORMULAS[key], unit) for key in keys}

    def mean(self, values: np.ndarray, arms: Sequence[str], unit: str) -> Quantity:
        """The mean of per-item `values` in nats, which came from `arms`. Needs two groups."""
        variance, freedom = self.sampling_variance(values)
        if self.bare_networks:
            loss = min(self.arms[arm].mean() for arm in arms)
            variance += min(_NETWORK_NOISE_OF_SPREAD * values.std(), _NETWORK_NOISE_OF_LOSS * loss) ** 2
        error = np.sqrt(variance + max(_FITTING_NOISE_NATS / len(values), self.least_noise_nats) ** 2)
        total, scale = self.arms["Y"].mean() if "Y" in self.arms else 0, nats_per(unit)
        return replace(
            student(values.mean() / scale, error / scale, freedom),
            share=float(values.mean() / total) if total > 1e-9 else None,
            wilcoxon_p=signed_rank_p(values) if len(arms) == 2 else None,
        )

    def sampling_variance(self, values: np.ndarray) -> tuple[float, float]:
        """The variance of the mean of per-item `values`, in any unit, and its degrees of freedom."""
        variance, freedom = _clustered(values, self.groups)
        if (self.scripts >= 0).any():
            # Two-way clustering (Cameron, Gelbach and Miller), never allowed to narrow the interval.
            texts = text_clusters(self.scripts)
            cells = np.unique(np.stack([self.groups, texts]), axis=1, return_inverse=True)[1]
            by_text, of_texts = _clustered(values, texts)
            if (added := by_text - _clustered(values, cells)[0]) > 0:
                # Satterthwaite's degrees of freedom: many speakers do not make up for few texts.
                freedom = min(freedom, (variance + added) ** 2 / (variance**2 / freedom + added**2 / of_texts))
                variance += added
        return variance, freedom


def student(mean: float, error: float, freedom: float) -> Quantity:
    reach, p = stats.t.ppf(0.975, freedom) * error, 2 * stats.t.sf(abs(mean) / error, freedom)
    return Quantity(float(mean), float(mean - reach), float(mean + reach), float(p))


def nats_per(unit: str) -> float:
    if unit not in NATS_PER_UNIT:
        raise unknown_choice("unit", unit, NATS_PER_UNIT)
    return NATS_PER_UNIT[unit]


def _clustered(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The mean's variance by the delete-a-group jackknife, and its degrees of freedom. Unequal groups count as
    fewer."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    shifts = np.bincount(groups, values - values.mean()) / np.maximum(len(values) - sizes, 1)
    return float((shifts**2).sum()), max(effective_number(sizes) - 1, 1.0)


def text_clusters(scripts: np.ndarray) -> np.ndarray:
    """The items' `scripts`, with a cluster of its own for each item that has none."""
    return np.where(scripts >= 0, scripts, -1 - np.arange(len(scripts)))


def effective_number(sizes: np.ndarray) -> float:
    """Kish's number of equal groups that groups of these sizes are worth."""
    return float(sizes.sum() ** 2 / max((sizes**2).sum(), 1))


def few_groups_noise(ownership: float, groups: np.ndarray) -> float:
    """The error, in nats, of a label that belongs to a few `groups`, to the degree `ownership` from 0 to 1.

    A model then has only those few to learn from. It may rightly believe none of them, and so score exactly 0 in
    every group although the cue is real.
    """
    sizes = np.unique(groups, return_counts=True)[1]
    return _FEW_GROUPS_NATS * (max(ownership, 0.0) / effective_number(sizes)) ** 2


def signed_rank_p(differences: np.ndarray) -> float:
    # Ranks ignore size, so rounding error must not count as a difference.
    differences = differences.round(6)
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def plug_in_entropy(classes: np.ndarray, unit: str) -> float:
    return float(stats.entropy(np.bincount(classes)) / nats_per(unit))
