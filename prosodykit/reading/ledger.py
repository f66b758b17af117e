"""What an estimate left out, and what else its reader must know."""

from dataclasses import dataclass, field

import numpy as np

from prosodykit.errors import ProsodyError
from prosodykit.reading.clips import lacks_audio, outlasts_audio
from prosodykit.reading.words import Words


@dataclass
class Ledger:
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def count(self, dropped: np.ndarray, what: str) -> None:
        """Record the items that `dropped` marks. `what` reads after a number: "words with no label"."""
        if dropped.all():
            problem = f"Nothing is left to estimate on: all {len(dropped):,} are {what}."
            raise ProsodyError(" ".join([problem, *self.notes]))
        if dropped.any():
            self.left_out[what] = self.left_out.get(what, 0) + int(dropped.sum())

    def leave_out(self, words: Words, dropped: np.ndarray, reason: str) -> Words:
        self.count(dropped, f"utterances {reason}")
        return words.subset(~dropped)

    def audible(self, words: Words, purpose: str = "") -> Words:
        """The utterances whose sound is all there."""
        words = self.leave_out(words, lacks_audio(words), f"with no audio{purpose}")
        return self.leave_out(words, outlasts_audio(words), "whose audio file ends before they do")
