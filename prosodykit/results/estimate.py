"""What an estimate returns, and its JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prosodykit.files import atomic, write_json
from prosodykit.results.statistics import Losses, Quantity

THE_WORDS = "the words"
_ANY_MODEL = "what the text model reads from the words"


@dataclass(frozen=True)
class Part:
    """The entropies and information on some test items: all of them, or those with one value of a column."""

    items: int
    groups: int
    entropy_intervals: dict[str, Quantity]
    information: dict[str, Quantity]

    @classmethod
    def of(cls, losses: Losses, unit: str) -> "Part":
        return Part(len(losses.groups), len(np.unique(losses.groups)), losses.entropies(unit), losses.information(unit))

    @property
    def entropy(self) -> dict[str, float]:
        return {arm: quantity.value for arm, quantity in self.entropy_intervals.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "groups": self.groups,
            "entropy": self.entropy,
            "entropy_intervals": {arm: {"low": q.low, "high": q.high} for arm, q in self.entropy_intervals.items()},
            "information": {key: asdict(quantity) for key, quantity in self.information.items()},
        }


@dataclass(frozen=True, kw_only=True)
class Result(Part):
    """An estimate. docs/estimates.md describes each field of the JSON.

    `letter` stands for the target in formulas. `losses` has one row a test item, and `held_out` has the same items
    with the clusters that an interval needs.
    """

    target: str
    features: list[str]
    unit: str
    summary: str
    given: list[str] = field(default_factory=list)
    beyond: str = _ANY_MODEL
    half_training: Quantity | None = None
    letter: str = "Y"
    accuracy_name: str = "accuracy"
    item: str = "item"
    plug_in_entropy: float | None = None
    classes: dict[str, int] = field(default_factory=dict)
    accuracy: dict[str, float] = field(default_factory=dict)
    folds: str = ""
    normalisation: str = ""
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    by: dict[str, Part] = field(default_factory=dict)
    each_feature: dict[str, Part] = field(default_factory=dict)
    each_model: dict[str, Part] = field(default_factory=dict)
    fits: list[dict[str, Any]] = field(default_factory=list)
    overlap: Quantity | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    losses: pa.Table | None = field(default=None, repr=False, compare=False)
    held_out: Losses | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        about = ("target", "features", "given", "unit", "item")
        plain = ("summary", "plug_in_entropy", "classes", "accuracy", "folds", "normalisation", "left_out", "notes")
        parts = ("by", "each_feature", "each_model")
        return {
            **{name: getattr(self, name) for name in about},
            **super().to_dict(),
            **{name: getattr(self, name) for name in plain},
            **{name: {key: part.to_dict() for key, part in getattr(self, name).items()} for name in parts},
            "fits": self.fits,
            "beyond": self.beyond,
            "half_training": self.half_training and asdict(self.half_training),
            "overlap": self.overlap and asdict(self.overlap),
            "settings": self.settings,
        }

    def save_json(self, path: str | Path) -> None:
        write_json(path, self.to_dict())

    def save_losses(self, path: str | Path) -> None:
        """Write `losses` as Parquet."""
        import pyarrow.parquet as pq

        with atomic(Path(path)) as draft:
            pq.write_table(self.losses, draft)


def summarise(
    part: Part,
    target: str,
    features: list[str],
    unit: str,
    text_known: str = _ANY_MODEL,
    per_word: bool = False,
    given: Sequence[str] = (),
) -> str:
    """One plain sentence on what was found."""
    subject = "Prosody" if features in ([], ["all"]) else f"Prosody ({', '.join(features)})"
    if given:
        subject = f"Given {', '.join(given)}, p{subject[1:]}"
    clauses: list[str] = []
    for key, beyond in (
        ("Y;P|N", " beyond length and position" if per_word else " beyond length"),
        ("Y;P", ""),
        ("Y;P|T", f" beyond {text_known}"),
    ):
        found = part.information.get(key)
        if found is None or (key == "Y;P" and clauses):
            continue
        span = f"95% interval {found.low:.3f} to {found.high:.3f}"
        if found.low > 0:
            share = f"{found.share:.1%} of its entropy; " if found.share is not None else ""
            amount, span = f"{found.value:.3f} {unit}", share + span
        else:
            amount = "no detectable information"
        clauses.append(f"{amount}{'' if clauses else f' about {target}'}{beyond} ({span})")
    return f"{subject} carries {', and '.join(clauses)}." if clauses else "No pair of arms here differs in prosody."
