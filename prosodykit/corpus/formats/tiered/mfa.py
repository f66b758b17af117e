"""The Montreal Forced Aligner's JSON output: a TextGrid's tiers, each a list of `[start, end, label]`."""

from typing import Any

import numpy as np

from prosodykit.corpus.token_tracks import Tier
from prosodykit.errors import ProsodyError


def mfa_tiers(document: Any, path: str) -> list[Tier] | None:
    """The tiers, or None for JSON in another layout."""
    if not isinstance(document, dict) or not isinstance(document.get("tiers"), dict):
        return None
    try:
        return [_tier(name, tier["entries"]) for name, tier in document["tiers"].items()]
    except (LookupError, TypeError, ValueError) as error:
        raise ProsodyError(f"{path}: a tier's entries are not [start, end, label]. Export it again.") from error


def _tier(name: str, entries: list[list[Any]]) -> Tier:
    starts_s, ends_s = (np.array([float(entry[edge]) for entry in entries]) for edge in (0, -2))
    kind = "TextTier" if entries and len(entries[0]) == 2 else "IntervalTier"
    return Tier(name, starts_s, ends_s, [str(entry[-1]) for entry in entries], kind)
