"""The options of one extraction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prosodykit import __version__
from prosodykit.errors import UsageError, unknown_choice

PITCH_CHOICES = ("native", "praat", "world")


@dataclass(frozen=True, slots=True)
class Settings:
    """`channels` maps a speaker's name, or None for everyone, to a channel counted from 0."""

    labels: Path | None = None
    speaker: str | None = None
    pitch: str = "native"
    tiers: tuple[str, ...] = ()
    label_tiers: tuple[str, ...] = ()
    channels: Mapping[str | None, int] = field(default_factory=dict)
    align_model: str | None = None
    transcribe: str | None = None
    save_textgrids: Path | None = None

    def __post_init__(self) -> None:
        if self.pitch not in PITCH_CHOICES:
            raise unknown_choice("pitch tracker", self.pitch, PITCH_CHOICES)
        for channel in self.channels.values():
            if not isinstance(channel, int) or channel < 0:
                raise UsageError(f"There is no channel {channel!r}. Channels count from 0, which is the left one.")

    def recorded(self) -> dict[str, Any]:
        """What decides the table's values, for its metadata."""
        return {
            "prosodykit": __version__,
            "pitch": self.pitch,
            "labels": self.labels and self.labels.name,
            "speaker": self.speaker,
            "tiers": self.tiers,
            "label_tiers": self.label_tiers,
            "channels": {name or "": channel for name, channel in self.channels.items()},
            "align_model": self.align_model,
            "transcribe": self.transcribe,
        }
