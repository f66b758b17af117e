"""What an extraction found, for the closing summary."""

from collections import Counter
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from prosodykit.corpus.problems import Problem, counted

_SUMS = ("recordings", "audio_s", "utterances", "words", "segments", "trees", "timing", "flags")
_SETS = ("speakers", "tiers", "channel_speakers")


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
    # The cells of a CSV or TSV file that were given an apostrophe.
    marked: int = 0
    # The recordings whose audio came inside a table.
    unpacked: int = 0

    @property
    def skipped(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.skipped]

    @property
    def unpacked_note(self) -> str:
        return (
            f"audio_path is null for {counted(self.unpacked, 'recording')} whose audio lies inside a table, so "
            "estimate --audio, plot, pretrain and style --listen cannot hear them. For those, save the clips as "
            "files, and extract the files."
        )

    def add(self, other: "Summary") -> None:
        """Add a part's counts. Its problems stay with it, to be listed in the corpus's order."""
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for name in _SETS:
            getattr(self, name).update(getattr(other, name))
        for source, speakers in other.guessed.items():
            self.guessed.setdefault(source, set()).update(speakers)

    def counts(self) -> dict[str, Any]:
        """A part's summary, as JSON can hold it once sets are lists."""
        counts = {name: getattr(self, name) for name in (*_SUMS, *_SETS, "guessed")}
        return counts | {"problems": list(map(astuple, self.problems))}

    @classmethod
    def from_counts(cls, counts: dict[str, Any]) -> "Summary":
        empty = cls()
        return cls(
            **{name: type(getattr(empty, name))(counts[name]) for name in (*_SUMS, *_SETS)},
            guessed={source: set(speakers) for source, speakers in counts["guessed"].items()},
            problems=[Problem(kind, text, skipped, tuple(items)) for kind, text, skipped, items in counts["problems"]],
        )

    def by_kind(self) -> dict[str, list[Problem]]:
        """The problems, with skipped recordings last, where they are seen."""
        kinds: dict[str, list[Problem]] = {}
        for problem in sorted(self.problems, key=lambda problem: problem.skipped):
            kinds.setdefault(problem.kind, []).append(problem)
        return kinds
