"""Several recordings in one file, read as one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from prosodykit.corpus.audio.base import Audio
from prosodykit.corpus.audio.concatenation import Piece
from prosodykit.errors import ProsodyError

# Rates that differ by more come from a damaged header, and resampling would fill the memory.
_WIDEST_RATIO = 50


class JoinedAudio(Audio):
    """It has the highest rate and the most channels of its pieces. One with fewer channels is mixed into all."""

    def __init__(self, path: str | Path, pieces: Sequence[Piece], open_piece: Callable[[Piece], Audio]) -> None:
        self.path = path
        self._parts: list[Audio] = []
        for piece in pieces:
            try:
                with open_piece(piece) as part:
                    self._parts.append(part)
            except ProsodyError as error:
                if not (read_s := sum(part.duration_s for part in self._parts)):
                    raise
                left = pieces[-1].stop - piece.start
                lost = f"{left:,} bytes, or about {read_s * left / piece.start:.1f} s, after {read_s:.2f} s"
                raise self._cut_short(f"it joins several files, and the {lost} are unreadable") from error
        self.sample_rate = max(part.sample_rate for part in self._parts)
        if (lowest := min(part.sample_rate for part in self._parts)) * _WIDEST_RATIO < self.sample_rate:
            raise self._cut_short(f"it joins files with the sample rates {lowest:,} and {self.sample_rate:,} Hz")
        self.channels = max(part.channels for part in self._parts)
        self._frames = [round(part.duration_s * self.sample_rate) for part in self._parts]
        self.duration_s = sum(self._frames) / self.sample_rate

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        for part, frames in zip(self._parts, self._frames, strict=True):
            if start < frames:
                yield from filter(len, self._converted(part, max(start, 0) / self.sample_rate))
            start -= frames

    def _converted(self, part: Audio, start_s: float) -> Iterator[np.ndarray]:
        blocks: Iterable[np.ndarray]
        if part.channels == self.channels:
            stored = part.all_channels(start_s=start_s)
            blocks = (block / np.float32(32768) if block.dtype == np.int16 else block for block in stored)
        else:
            blocks = (np.repeat(block[:, None], self.channels, axis=1) for block in part.blocks(start_s=start_s))
        if part.sample_rate == self.sample_rate:
            yield from blocks
            return
        import soxr

        stream = soxr.ResampleStream(part.sample_rate, self.sample_rate, self.channels)
        yield from map(stream.resample_chunk, blocks)
        yield stream.resample_chunk(np.empty((0, self.channels), np.float32), last=True)
