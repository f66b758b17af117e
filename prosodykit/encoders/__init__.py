"""Torch modules that encode prosody, text and audio. Fitting them to a target is in `prosodykit.estimation`.

The names load on first use: transformers takes seconds to import each family of models.
"""

from typing import TYPE_CHECKING

from prosodykit.lazy import lazy_names

if TYPE_CHECKING:
    from prosodykit.encoders.bins import Bins
    from prosodykit.encoders.classifier import ProsodyClassifier, ProsodyClassifierConfig
    from prosodykit.encoders.processor import ProsodyProcessor
    from prosodykit.encoders.prosody import ProsodyEncoder, ProsodyEncoderConfig
    from prosodykit.encoders.t5 import ProsodyT5, ProsodyT5Config

__all__ = [
    "Bins",
    "ProsodyClassifier",
    "ProsodyClassifierConfig",
    "ProsodyEncoder",
    "ProsodyEncoderConfig",
    "ProsodyProcessor",
    "ProsodyT5",
    "ProsodyT5Config",
]

_HOMES = {
    "Bins": "bins",
    "ProsodyClassifier": "classifier",
    "ProsodyEncoder": "prosody",
    "ProsodyProcessor": "processor",
    "ProsodyT5": "t5",
}
__getattr__ = lazy_names(__name__, {name: _HOMES[name.removesuffix("Config")] for name in __all__})
