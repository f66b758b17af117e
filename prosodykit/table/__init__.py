"""The table, which is all that extraction and estimation know of each other. Arrow loads only with its schema."""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.table.schema import (
        CONTOUR_POINTS,
        FRAME_SCHEMA,
        SCHEMA,
        TIMBRE_SIZE,
        check_version,
        label_columns,
        metadata,
        stored_settings,
    )

__all__ = [
    "CONTOUR_POINTS",
    "FRAME_SCHEMA",
    "SCHEMA",
    "TIMBRE_SIZE",
    "check_version",
    "label_columns",
    "metadata",
    "stored_settings",
]
__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "schema"))
