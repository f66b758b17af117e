"""The quick path for plain 16-bit WAV files."""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from prosodykit.corpus.audio.base import BLOCK_FRAMES, Audio
from prosodykit.corpus.audio.concatenation import WAV_TRAILER_BYTES

# A WAV file's first 44 bytes: the RIFF header, the format chunk, and the next chunk's name and size.
_WAV_HEADER = struct.Struct("<4s4x8sIHHI4xHH4sI")


class _PlainWav(Audio):
    """A whole 16-bit WAV file with the usual header. For a short clip, libsndfile takes longer to open than to read."""

    def __init__(self, path: str | Path, file: io.FileIO) -> None:
        """Raises ValueError for any other file, even a damaged one, which is left to libsndfile."""
        self.path, self._file = path, file
        head = file.read(_WAV_HEADER.size).ljust(_WAV_HEADER.size)
        *form, self.channels, self.sample_rate, self._frame_bytes, bits, name, size = _WAV_HEADER.unpack(head)
        self._offset = len(head)
        # FFmpeg signs its files here.
        if name == b"LIST":
            self._offset = file.seek(size + size % 2, os.SEEK_CUR) + 8
            name, size = struct.unpack("<4sI", file.read(8).ljust(8))
        if not (
            (*form, bits, name) == (b"RIFF", b"WAVEfmt ", 16, 1, 16, b"data")
            and 0 < self._frame_bytes == 2 * self.channels <= size
            and 0 <= file.seek(0, os.SEEK_END) - self._offset - size <= WAV_TRAILER_BYTES
            and self.sample_rate
        ):
            raise ValueError
        self._frames = size // self._frame_bytes
        self.duration_s = self._frames / self.sample_rate

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        for position in range(start, self._frames, BLOCK_FRAMES):
            block = np.empty((min(BLOCK_FRAMES, self._frames - position), self.channels), "<i2")
            self._file.seek(self._offset + position * self._frame_bytes)
            if self._file.readinto(block.data) != block.nbytes:
                raise self._cut_short("it became shorter while it was read")
            yield block

    def close(self) -> None:
        self._file.close()


def plain_wav(path: str | Path) -> Audio | None:
    if not os.fspath(path).endswith((".wav", ".WAV")):
        return None
    try:
        file = io.FileIO(path)
    except OSError:
        return None
    try:
        return _PlainWav(path, file)
    except (OSError, ValueError):
        file.close()
        return None
