"""What every decoder offers: mono blocks, and a clear error for a damaged file."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from prosodykit.errors import ProsodyError

BLOCK_FRAMES = 1 << 17
# Lossy formats state their length to within a few packets.
LENGTH_SLACK_S = 0.25
UNKNOWN_FRAMES = 1 << 62


class Audio(ABC):
    """An open recording. Use it as a context manager."""

    path: str | Path
    sample_rate: int
    channels: int
    duration_s: float

    def blocks(self, channel: int | None = None, *, start_s: float = 0.0) -> Iterator[np.ndarray]:
        """Consecutive stretches of one channel, or of the mean of all. Each call reads the file anew."""
        if channel is not None and not 0 <= channel < self.channels:
            raise ProsodyError(
                f"{self.path} has {self.channels} channel(s), counted from 0, so there is no channel {channel}."
            )
        for block in self.all_channels(start_s=start_s):
            yield self._mono(block, channel)

    def all_channels(self, *, start_s: float = 0.0) -> Iterator[np.ndarray]:
        """Consecutive blocks of (frames, channels) as they are stored: int16, or float32."""
        return self._decode(round(start_s * self.sample_rate))

    def read(self, channel: int | None, sample_rate: int | None, start_s: float, end_s: float | None) -> np.ndarray:
        """Mono samples from `start_s` to `end_s` (or the end, if that comes first), at any `sample_rate` given."""
        rate = self.sample_rate
        left = UNKNOWN_FRAMES if end_s is None else round(end_s * rate) - round(start_s * rate)
        parts = [np.empty(0, np.float32)]
        for block in self.blocks(channel, start_s=start_s):
            parts.append(block[:left])
            if (left := left - len(block)) <= 0:
                break
        samples = np.concatenate(parts)
        if sample_rate is None or sample_rate == rate:
            return samples
        import soxr

        return soxr.resample(samples, rate, sample_rate)

    def _mono(self, block: np.ndarray, channel: int | None) -> np.ndarray:
        chosen = range(self.channels) if channel is None else [channel]
        scale = (1 / 32768 if block.dtype == np.int16 else 1) / len(chosen)
        if block.dtype != np.int16 and not np.isfinite(block).all():
            raise ProsodyError(f"{self.path} holds samples that are NaN or infinite. Export it again from its source.")
        if len(chosen) == 1:
            mono = np.ascontiguousarray(block[:, chosen[0]], np.float32)
        else:
            # Converting the block whole is quicker than converting each strided channel.
            block = block.astype(np.float32, copy=False)
            mono = block[:, 0] + block[:, 1]
        for other in chosen[2:]:
            mono += block[:, other]
        if scale != 1:
            mono *= np.float32(scale)
        return mono

    def _cut_short(self, detail: str) -> ProsodyError:
        return ProsodyError(f"{self.path} is truncated or damaged: {detail}. Copy or export it again.")

    def _check_length(self, frames_read: int, slack_s: float) -> None:
        if (read_s := frames_read / self.sample_rate) < self.duration_s - slack_s:
            raise self._cut_short(f"it should last {self.duration_s:.2f} s, and its sound ends at {read_s:.2f} s")

    @abstractmethod
    def _decode(self, start: int) -> Iterator[np.ndarray]:
        """Blocks of (frames, channels), int16 or float32, from frame `start` on."""

    def close(self) -> None:  # noqa: B027
        """Release the file, if it stays open between passes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def first_bytes(path: str | Path, offset: int = 0) -> bytes:
    try:
        with io.FileIO(path) as file:
            file.seek(offset)
            return file.read(1024)
    except OSError as error:
        raise ProsodyError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from error


def not_audio(path: str | Path, reason: str) -> ProsodyError:
    return ProsodyError(
        f"{path} cannot be read as audio ({reason.rstrip('.')}). "
        "Check that it is whole and plays, or convert it to WAV or FLAC."
    )
