"""The word table: one row a word. It is all that extraction and estimation know of each other.

Units are in the names. What is unknown or unvoiced is null, never 0. Any column outside `SCHEMA` is a label.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from prosodykit.errors import ProsodyError

FORMAT_VERSION = 1
CONTOUR_POINTS = 5
TIMBRE_SIZE = 12
LABEL_PREFIX = "label_"

_METADATA_KEY = b"prosodykit"
_VECTOR = pa.list_(pa.float32())

SCHEMA = pa.schema(
    [
        ("recording", pa.string()),
        ("speaker", pa.string()),
        ("utterance", pa.string()),
        ("position", pa.int32()),
        ("word", pa.string()),
        ("punctuation", pa.string()),
        ("start_s", pa.float64()),
        ("end_s", pa.float64()),
        ("duration_s", pa.float64()),
        ("syllables", pa.int32()),
        ("pause_before_s", pa.float64()),
        ("pause_after_s", pa.float64()),
        ("f0_mean_hz", pa.float32()),
        ("f0_min_hz", pa.float32()),
        ("f0_max_hz", pa.float32()),
        ("f0_sd_st", pa.float32()),
        ("f0_slope_st_per_s", pa.float32()),
        ("voiced_fraction", pa.float32()),
        ("energy_mean_db", pa.float32()),
        ("energy_max_db", pa.float32()),
        ("f0_rel_st", pa.float32()),
        ("energy_rel_db", pa.float32()),
        ("f0_contour_st", _VECTOR),
        ("energy_contour_db", _VECTOR),
        ("f1_hz", pa.float32()),
        ("f2_hz", pa.float32()),
        ("timbre", _VECTOR),
        ("flags", pa.list_(pa.string())),
        ("text", pa.string()),
        ("tree", pa.string()),
        ("tree_source", pa.string()),
        ("audio_path", pa.string()),
        ("channel", pa.int32()),
    ]
)

# One row a frame, as `extract --frames` writes it.
FRAME_SCHEMA = pa.schema(
    [
        ("recording", pa.string()),
        ("channel", pa.int32()),
        ("time_s", pa.float64()),
        *((name, pa.float32()) for name in ("f0_hz", "intensity_db", "f1_hz", "f2_hz")),
        *((name, pa.float32()) for name in ("peak_width_hz", "peak_power_db", "snr_db")),
    ]
)


def label_columns(labels: Collection[str], own: Collection[str]) -> list[str]:
    """The labels' names beside a table's `own` columns. One that is taken gets a prefix."""
    taken, names = set(own), []
    for label in labels:
        name = label
        while name in taken or (name != label and name in labels):
            name = LABEL_PREFIX + name
        taken.add(name)
        names.append(name)
    return names


def metadata(settings: Mapping[str, Any]) -> dict[bytes, bytes]:
    """Schema metadata with the format version and the settings that decide the table's values."""
    return {_METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, "settings": dict(settings)}).encode()}


def _stored(schema: pa.Schema, name: str) -> tuple[int, dict[str, Any]]:
    try:
        stored = json.loads((schema.metadata or {}).get(_METADATA_KEY) or metadata({})[_METADATA_KEY])
        return int(stored["format_version"]), dict(stored.get("settings") or {})
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ProsodyError(f"{name} has damaged metadata. Copy it, or extract the corpus again.") from error


def stored_settings(schema: pa.Schema) -> dict[str, Any]:
    """The settings that made a table. Empty for one with no metadata."""
    return _stored(schema, "The table")[1]


def check_version(schema: pa.Schema, name: str) -> None:
    """Refuse a table that a later release wrote. A table with no metadata is the user's own, and passes."""
    version = _stored(schema, name)[0]
    if version > FORMAT_VERSION:
        raise ProsodyError(
            f"{name} has format version {version}, and this prosodykit reads up to {FORMAT_VERSION}. "
            "Upgrade prosodykit."
        )
