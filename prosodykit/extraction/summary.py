"""What an extraction found, for the closing summary."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from prosodykit.corpus.problems import Problem


@dataclass(slots=True)
class Summary:
    recordings: int = 0
    audio_s: float = 0.0
    utterances: int = 0
    words: int = 0
    segments: int = 0
    trees: int = 0
    speakers: set[str] = field(default_factory=set)
    # The speakers that were guessed, under what they were guessed from.
    guessed: dict[str, set[str]] = field(default_factory=dict)
    # Recordings by how they got their times, and rows by flag.
    timing: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    # The values of --tier, and the speakers in --channel, that found something.
    tiers: set[str | None] = field(default_factory=set)
    channel_speakers: set[str | None] = field(default_factory=set)
    labels: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    problems_file: Path | None = None

    @property
    def skipped(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.skipped]

    def add(self, other: "Summary") -> None:
        for name in ("recordings", "audio_s", "utterances", "words", "segments", "trees", "timing", "flags"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.speakers |= other.speakers
        self.tiers |= other.tiers
        self.channel_speakers |= other.channel_speakers
        self.problems += other.problems
        for source, speakers in other.guessed.items():
            self.guessed.setdefault(source, set()).update(speakers)

    def by_kind(self) -> dict[str, list[Problem]]:
        """The problems, with skipped recordings last, where they are seen."""
        kinds: dict[str, list[Problem]] = {}
        for problem in sorted(self.problems, key=lambda problem: problem.skipped):
            kinds.setdefault(problem.kind, []).append(problem)
        return kinds
