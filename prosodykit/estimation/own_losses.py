"""The estimator's statistics, for held-out losses that came from anywhere."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from prosodykit.errors import ProsodyError, unknown_choice
from prosodykit.reading.words import number
from prosodykit.report.notebook import DisplayedResult
from prosodykit.results.estimate import Part, Result, summarise
from prosodykit.results.statistics import ARMS, Losses, nats_per


def from_losses(
    losses: Mapping[str, ArrayLike],
    *,
    losses_unit: str,
    groups: ArrayLike | None = None,
    unit: str = "bits",
    target: str = "the target",
) -> Result:
    """Every quantity that the given arms allow.

    Args:
        losses: For each arm ("Y", "Y|P", "Y|T", "Y|P,T", ...), its loss on the same items, in `losses_unit`.
        losses_unit: "nats" or "bits". It has no default, since a wrong guess would give a plausible number.
        groups: Each item's speaker, or whatever else makes items depend on each other. Without it they count as
            independent, and the intervals may be too narrow.
    """
    arms = {}
    for arm, values in losses.items():
        if arm not in ARMS:
            raise unknown_choice("arm", arm, ARMS)
        arms[arm] = np.asarray(values, dtype=np.float64) * nats_per(losses_unit)
        if arms[arm].ndim != 1 or not np.isfinite(arms[arm]).all() or (arms[arm] < -1e-4).any():
            raise ProsodyError(f"The losses of {arm} must be one finite -log p, 0 or more, for each item.")
    sizes = {arm: len(values) for arm, values in arms.items()}
    codes = np.arange(max(sizes.values(), default=0)) if groups is None else number(pa.array(np.asarray(groups)))[0]
    if set(sizes.values()) != {len(codes)}:
        raise ProsodyError(f"Every arm needs a loss for each of the {len(codes):,} items, but they have {sizes}.")
    if (codes < 0).any() or len(np.unique(codes)) < 2:
        raise ProsodyError("An interval needs a group for every item, and at least two groups.")
    part = Part.of(Losses(arms, codes, np.full(len(codes), -1)), unit)
    clustering = "take the items to be independent" if groups is None else f"are clustered ({part.groups:,} groups)"
    return DisplayedResult(
        **vars(part),
        target=target,
        features=[],
        unit=unit,
        summary=summarise(part, target, [], unit),
        folds=f"The losses of {part.items:,} items were given. Intervals {clustering}.",
    )
