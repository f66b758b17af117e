"""The options of one extraction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prosodykit import __version__, table
from prosodykit.errors import UsageError, unknown_choice

PITCH_CHOICES = ("native", "praat", "world")
DEFAULT_FEATURE_TIERS = ("duration_s", "pause_after_s", "f0_mean_hz", "f0_rel_st", "f0_slope_st_per_s", "energy_rel_db")
_TIER_CHOICES = table.SCHEMA.names[table.SCHEMA.names.index("punctuation") : table.SCHEMA.names.index("text")]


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
    feature_textgrids: Path | None = None
    feature_tiers: tuple[str, ...] = ()
    frames: Path | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        # A worker on another machine has another working folder.
        for name in ("save_textgrids", "frames"):
            if folder := getattr(self, name):
                object.__setattr__(self, name, folder.absolute())
        for name in self.feature_tiers:
            if name not in _TIER_CHOICES:
                raise unknown_choice("feature tier", name, _TIER_CHOICES)
        if self.feature_tiers and not self.feature_textgrids:
            raise UsageError("--feature-tier chooses tiers for --feature-textgrids. Name a folder with that too.")
        if self.pitch not in PITCH_CHOICES:
            raise unknown_choice("pitch tracker", self.pitch, PITCH_CHOICES)
        try:
            b"text".decode("utf-8" if self.encoding is None else self.encoding, "replace")
        except (LookupError, TypeError, ValueError):
            raise UsageError(
                f"There is no encoding {self.encoding!r}. Give one of Python's, such as cp1251, gbk or shift_jis."
            ) from None
        for channel in self.channels.values():
            if not isinstance(channel, int) or channel < 0:
                raise UsageError(f"There is no channel {channel!r}. Channels count from 0, which is the left one.")

    def folders(self) -> list[Path]:
        """The folders that get a file for each recording."""
        return [folder for folder in (self.save_textgrids, self.feature_textgrids, self.frames) if folder]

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
            "encoding": self.encoding,
        }


@dataclass(frozen=True, slots=True)
class Plan:
    """How a run goes. None of it changes a value."""

    jobs: int | None = None
    scheduler: str | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs is {self.jobs}. Give 1 or more, or leave it out to use every core.")
        if not isinstance(self.scheduler, str | None):
            raise UsageError("scheduler takes an address, such as a Dask cluster's `scheduler_address`.")
