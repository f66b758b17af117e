"""What every alignment reader yields. Times are seconds from the start of the audio, and NaN where unknown."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Tier:
    """One tier of a TextGrid or ELAN file. The points of a point tier start and end at the same time."""

    name: str
    starts_s: NDArray[np.float64]
    ends_s: NDArray[np.float64]
    labels: list[str]
    kind: str = "IntervalTier"
    end_s: float = float("nan")

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, slots=True)
class Sentence:
    """What a file says about one of its sentences."""

    text: str | None = None
    tree: str | None = None
    labels: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Track:
    """One speaker's tokens in one recording, in spoken order and as the file spells them, silences included."""

    tokens: list[str]
    starts_s: list[float]
    ends_s: list[float]
    speaker: str | None = None
    channel: int | None = None
    # These four have an entry for each token. `turns` is its place in the file, counted across speakers.
    sentence_ids: list[str | None] | None = None
    punctuation: list[str] | None = None
    turns: list[int] | None = None
    columns: dict[str, list[str | None]] = field(default_factory=dict)
    sentences: dict[str, Sentence] = field(default_factory=dict)
    # Each token is a stretch of transcript, even if it is one word, and its times only bound its words.
    phrases: bool = False
    # A recogniser gave the times, so they are checked against the sound.
    recognised: bool = False
    # The same speech with its punctuation, if the file has that too.
    text: str | None = None
    # The source leaves its silences out, so a bare "sp" or "sil" in it is something that was said.
    literal: bool = False
    # The speaker's name tells people apart inside this recording only.
    anonymous: bool = False
    # Its sentence ids only count its sentences.
    numbered: bool = False
    # The `--tier` value that chose it.
    chosen_as: str | None = None
    # `--tier` left this speaker out. They get no rows, but their turns are still not the others' pauses.
    bystander: bool = False


def is_diarised(speaker: str | None) -> bool:
    """Whether a diariser made the name up, so that it is someone else's in the next recording."""
    return re.fullmatch(r"SPEAKER_\d+", speaker or "") is not None


def spoken_order(rows: list[int], starts_s: list[float]) -> list[int]:
    """`rows` sorted by start time. An untimed row stays behind the row that it follows."""
    keys = []
    latest = next((starts_s[row] for row in rows if starts_s[row] == starts_s[row]), 0.0)
    for row in rows:
        if starts_s[row] == starts_s[row]:
            latest = starts_s[row]
        keys.append(latest)
    return [rows[index] for index in sorted(range(len(rows)), key=keys.__getitem__)]
