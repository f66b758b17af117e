"""Torch modules that encode prosody, text and audio. Fitting them to a target is in `prosodykit.estimation`.

The names load on first use: transformers takes seconds to import each family of models.
"""

# ruff: noqa: F401
from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.encoders.bins import Bins
    from prosodykit.encoders.classifier import ProsodyClassifier, ProsodyClassifierConfig
    from prosodykit.encoders.processor import ProsodyProcessor
    from prosodykit.encoders.prosody import ProsodyEncoder, ProsodyEncoderConfig
    from prosodykit.encoders.t5 import ProsodyT5, ProsodyT5Config

_HOMES = {
    "Bins": "bins",
    "ProsodyClassifier": "classifier",
    "ProsodyClassifierConfig": "classifier",
    "ProsodyEncoder": "prosody",
    "ProsodyEncoderConfig": "prosody",
    "ProsodyProcessor": "processor",
    "ProsodyT5": "t5",
    "ProsodyT5Config": "t5",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
