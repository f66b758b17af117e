"""Where an utterance's audio is, and the spans of it that a speech encoder averages over."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosodykit.corpus.audio import open_audio, read_audio
from prosodykit.errors import ProsodyError
from prosodykit.reading.words import Words, number

CLIP_COLUMNS = ("audio_path", "channel")
SAMPLE_RATE = 16_000

_MARGIN_S = 0.25
# Aligners round the last word's end up, and a lossy file states its length to within a few packets.
OVERHANG_S = 0.1
_MOVED = "If the corpus has moved, extract it again."


@dataclass(frozen=True)
class Clip:
    """An utterance: the spans to average, as [spans, 2] seconds in its file. An untimed span is NaN."""

    path: str
    channel: int | None
    spans_s: np.ndarray

    def read(self) -> tuple[np.ndarray, float]:
        """The samples around the spans at `SAMPLE_RATE`, and the time of the first."""
        start_s, end_s = max(np.nanmin(self.spans_s) - _MARGIN_S, 0.0), np.nanmax(self.spans_s) + _MARGIN_S
        samples, _ = read_audio(
            Path(self.path), channel=self.channel, sample_rate=SAMPLE_RATE, start_s=start_s, end_s=end_s
        )
        # Whole tenths of a second: few shapes for the matrix library to compile, and never too short to encode.
        return np.pad(samples, (0, -len(samples) % 1600 if len(samples) else 1600)), start_s


def lacks_audio(words: Words) -> np.ndarray:
    """The utterances with no file, or no times to find them in it."""
    return (number(words.first("audio_path"))[0] < 0) | np.isnan(np.add(*words.spans_s()))


def outlasts_audio(words: Words) -> np.ndarray:
    """The utterances whose file ends before they do. Silence in place of their sound would pass for evidence."""
    codes, paths = number(words.first("audio_path"))
    lengths_s = np.array([*map(_length_s, paths), np.inf])
    return words.spans_s()[1] > lengths_s[codes] + OVERHANG_S


def _length_s(path: str) -> float:
    if not Path(path).is_file():
        raise ProsodyError(f"The table's audio {path} cannot be read: it is not there. {_MOVED}")
    with open_audio(path) as audio:
        return audio.duration_s


def clips_of(words: Words, per_word: bool) -> list[Clip]:
    """One clip an utterance, with a span for each word or one for them all."""
    edges = (words.numbers("start_s"), words.numbers("end_s")) if per_word else words.spans_s()
    spans = np.split(np.column_stack(edges), words.offsets[1:-1] if per_word else len(words))
    return list(map(Clip, words.first("audio_path").to_pylist(), words.first("channel").to_pylist(), spans))


def clips_digest(clips: Sequence[Clip]) -> bytes:
    """A cache key for the clips' content, wherever their files lie."""
    digests = {path: _digest(path) for path in {clip.path for clip in clips}}
    return b"".join(digests[clip.path] + repr(clip.channel).encode() + clip.spans_s.tobytes() for clip in clips)


def _digest(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise ProsodyError(f"The table's audio {path} cannot be read: {error.strerror}. {_MOVED}") from error
