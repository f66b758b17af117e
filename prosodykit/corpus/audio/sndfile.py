"""Decoding through libsndfile."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile

from prosodykit.corpus.audio.base import BLOCK_FRAMES, LENGTH_SLACK_S, UNKNOWN_FRAMES, Audio, first_bytes
from prosodykit.corpus.audio.concatenation import Piece, PieceFile, id3_bytes, is_placeholder

# In the log of WAV, AIFF, AU, Wave64 and RF64.
_SHORT_DATA = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
# libsndfile guesses the length of an MP3 that states none from the file's size and first bit rate, and stops there
# even if sound remains. So it is shown a size this many times the true one, which no bit rate can exceed.
_UNBOUNDED = 40


class _ForwardFile(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which restarts the decoder: slow, and a glitch in MP3."""

    def seekable(self) -> bool:
        return False


def _states_length(mp3: str | Path, start: int) -> bool:
    head = first_bytes(mp3, start + id3_bytes(first_bytes(mp3, start)))
    return b"Xing" in head or b"Info" in head


class SndfileAudio(Audio):
    def __init__(self, path: str | Path, piece: Piece | None = None) -> None:
        self.path, self._piece = path, piece
        self._unbounded = False
        with ExitStack() as resources:
            self._file = self._open(resources)
            self._resources = resources.pop_all()
        self._fresh = True
        self.sample_rate, self.channels = self._file.samplerate, self._file.channels
        self.duration_s = self._file.frames / self.sample_rate
        if detail := self._missing_end():
            self.close()
            raise self._cut_short(detail)
        self._unbounded = self._file.format == "MP3" and not _states_length(path, piece.start if piece else 0)
        if self._unbounded or self._file.frames >= UNKNOWN_FRAMES:
            self.close()
            self.duration_s = 0.0
            self.duration_s = sum(len(block) for block in self._decode(0)) / self.sample_rate

    def _open(self, resources: ExitStack) -> soundfile.SoundFile:
        if self._piece or self._unbounded:
            piece = self._piece or Piece(0, Path(self.path).stat().st_size)
            size = (piece.stop - piece.start) * (_UNBOUNDED if self._unbounded else 1)
            return _ForwardFile(resources.enter_context(PieceFile(self.path, piece, size)))
        # As bytes, a name that is not valid in the file system's encoding still opens.
        return _ForwardFile(str(self.path) if os.name == "nt" else os.fsencode(self.path))

    def _missing_end(self) -> str | None:
        """libsndfile reads a cut file as a shorter one, and says so only in its log."""
        log = self._file.extra_info
        if "(should be" in log and (sizes := _SHORT_DATA.search(log)):
            stated, found = int(sizes[1]), int(sizes[2])
            if stated > found + 8 and not is_placeholder(stated, found):
                lost = f"{self.duration_s * (stated - found) / found:,.2f} s" if found else "all"
                return f"its header promises {stated} bytes of sound, and it holds {found}, so {lost} of it is lost"
        kind = self._file.format
        if kind == "NIST":
            count = re.search(rb"sample_count -i (\d+)", first_bytes(self.path))
            if count and int(count[1]) > self._file.frames * self.channels:
                return f"its header promises {int(count[1])} samples, and it holds {self._file.frames}"
        if kind == "OGG" and "Junk after the last page" in log:
            return "it stops in the middle of a page"
        return None

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        resources = ExitStack()
        file = self._file if self._fresh else self._open(resources)
        self._fresh = False
        # libsndfile's own conversion to float takes three times as long as reading.
        dtype = np.int16 if file.subtype in ("PCM_16", "ULAW", "ALAW") else np.float32
        position = min(start, file.frames)
        try:
            if 0 < position < file.frames:
                # After a seek an MP3 decoder is silent until it has refilled its bit reservoir.
                early = min(position, self.sample_rate) if file.format == "MP3" else 0
                file.seek(position - early)
                file.read(early, "float32")
            while wanted := min(BLOCK_FRAMES, file.frames - position):
                block = file.read(out=np.empty((wanted, self.channels), dtype))
                if not len(block):
                    self._check_length(position, LENGTH_SLACK_S if file.format in ("MP3", "OGG") else 0.0)
                    return
                position += len(block)
                yield block
        except soundfile.LibsndfileError as error:
            reason = error.error_string.removeprefix("Error : ").rstrip(".")
            raise self._cut_short(f"decoding fails after {position / self.sample_rate:.2f} s ({reason})") from error
        finally:
            file.close()
            resources.close()

    def close(self) -> None:
        self._file.close()
        self._resources.close()
        self._fresh = False
