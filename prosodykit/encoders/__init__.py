"""Torch modules that encode prosody, text and audio. Training is in `prosodykit.estimation`."""

from prosodykit.encoders.bins import Bins
from prosodykit.encoders.prosody import ProsodyEncoder, ProsodyEncoderConfig

__all__ = ["Bins", "ProsodyEncoder", "ProsodyEncoderConfig"]
