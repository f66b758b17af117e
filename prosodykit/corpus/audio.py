"""Reading audio as float32 samples, with full scale at 1, a block at a time.

A file is known by its content, not its name. libsndfile reads what it can, and FFmpeg (the `video` extra) the rest.
Channels count from 0.
"""

import io
import os
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import soundfile

from prosodykit.errors import ProsodyError, import_extra

_FFMPEG_SUFFIXES = frozenset({".aac", ".avi", ".m4a", ".mkv", ".mov", ".mp4", ".webm", ".wma"})
AUDIO_SUFFIXES = _FFMPEG_SUFFIXES | {
    *(".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".nist"),
    *(".oga", ".ogg", ".opus", ".rf64", ".sph", ".w64", ".wav"),
}

_BLOCK_FRAMES = 1 << 17
# Lossy formats state their length to within a few packets.
_LENGTH_SLACK_S = 0.25
# In the log of WAV, AIFF, AU, Wave64 and RF64.
_SHORT_DATA = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
# A program that writes to a pipe cannot go back to fill in the size, and leaves one of about 2 or 4 GB.
_UNKNOWN_SIZES = (range(0x7F000000, 0x80000100), range(0xFFFFFF00, 0x100000000))
_UNKNOWN_FRAMES = 1 << 62
# A WAV file's first 44 bytes: the RIFF header, the format chunk, and the next chunk's name and size.
_WAV_HEADER = struct.Struct("<4s4x8sIHHI4xHH4sI")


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
        for block in self._decode(round(start_s * self.sample_rate)):
            yield self._mono(block, channel)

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

    @abstractmethod
    def close(self) -> None:
        """Release the file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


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
            and 0 < self._frame_bytes == 2 * self.channels <= size <= file.seek(0, os.SEEK_END) - self._offset
            and self.sample_rate
        ):
            raise ValueError
        self._frames = size // self._frame_bytes
        self.duration_s = self._frames / self.sample_rate

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        for position in range(start, self._frames, _BLOCK_FRAMES):
            block = np.empty((min(_BLOCK_FRAMES, self._frames - position), self.channels), "<i2")
            self._file.seek(self._offset + position * self._frame_bytes)
            if self._file.readinto(block.data) != block.nbytes:
                raise self._cut_short("it became shorter while it was read")
            yield block

    def close(self) -> None:
        self._file.close()


def _plain_wav(path: str | Path) -> Audio | None:
    try:
        file = io.FileIO(path)
    except OSError:
        return None
    try:
        return _PlainWav(path, file)
    except (OSError, ValueError):
        file.close()
        return None


class _ForwardFile(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which restarts the decoder: slow, and a glitch in MP3."""

    def seekable(self) -> bool:
        return False


class _Endless(io.BytesIO):
    """For an MP3 that states no length. libsndfile guesses one from the file's size and first bit rate, and stops
    there even if sound remains, so the size that it sees is one that no bit rate can exceed."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = super().seek(offset, whence)
        return super().seek(40 * position) if (offset, whence) == (0, os.SEEK_END) else position


def _states_length(mp3: str | Path) -> bool:
    head = _head(mp3)
    if head.startswith(b"ID3"):
        head = _head(mp3, 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])))
    return b"Xing" in head or b"Info" in head


class _SndfileAudio(Audio):
    def __init__(self, path: str | Path) -> None:
        self.path = path
        self._unbounded = False
        self._file = self._open()
        self._fresh = True
        self.sample_rate, self.channels = self._file.samplerate, self._file.channels
        self.duration_s = self._file.frames / self.sample_rate
        if detail := self._missing_end():
            self.close()
            raise self._cut_short(detail)
        self._unbounded = self._file.format == "MP3" and not _states_length(path)
        if self._unbounded or self._file.frames >= _UNKNOWN_FRAMES:
            self.close()
            self.duration_s = 0.0
            self.duration_s = sum(len(block) for block in self._decode(0)) / self.sample_rate

    def _open(self) -> soundfile.SoundFile:
        if self._unbounded:
            return _ForwardFile(_Endless(Path(self.path).read_bytes()))
        # As bytes, a name that is not valid in the file system's encoding still opens.
        return _ForwardFile(str(self.path) if os.name == "nt" else os.fsencode(self.path))

    def _missing_end(self) -> str | None:
        """libsndfile reads a cut file as a shorter one, and says so only in its log."""
        log = self._file.extra_info
        if "(should be" in log and (sizes := _SHORT_DATA.search(log)):
            stated, found = int(sizes[1]), int(sizes[2])
            if stated > found + 8 and not any(stated in unknown for unknown in _UNKNOWN_SIZES):
                return f"its header promises {stated} bytes of sound, and it holds {found}"
        kind = self._file.format
        if kind == "NIST":
            count = re.search(rb"sample_count -i (\d+)", _head(self.path))
            if count and int(count[1]) > self._file.frames * self.channels:
                return f"its header promises {int(count[1])} samples, and it holds {self._file.frames}"
        if kind == "OGG" and "Junk after the last page" in log:
            return "it stops in the middle of a page"
        return None

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        file = self._file if self._fresh else self._open()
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
            while wanted := min(_BLOCK_FRAMES, file.frames - position):
                block = file.read(out=np.empty((wanted, self.channels), dtype))
                if not len(block):
                    self._check_length(position, _LENGTH_SLACK_S if file.format in ("MP3", "OGG") else 0.0)
                    return
                position += len(block)
                yield block
        except soundfile.LibsndfileError as error:
            reason = error.error_string.removeprefix("Error : ").rstrip(".")
            raise self._cut_short(f"decoding fails after {position / self.sample_rate:.2f} s ({reason})") from error
        finally:
            file.close()

    def close(self) -> None:
        self._file.close()
        self._fresh = False


class _FfmpegAudio(Audio):
    """The first sound track of a container, on the container's clock, which is the one that annotations use."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        try:
            self._av: Any = import_extra("av", "video")
        except ProsodyError as error:
            raise ProsodyError(f"{path} is video or compressed audio that FFmpeg reads. {error}") from error
        try:
            with self._open() as container:
                if not container.streams.audio:
                    raise ProsodyError(f"{path} has no sound track. Give a recording that has one.")
                stream = container.streams.audio[0]
                self.sample_rate, self.channels = stream.rate, stream.channels
                # Raw AAC has no stated length, only a guess from its bit rate.
                stated = stream.duration and container.format.name != "aac"
                late_s = float((stream.start_time or 0) * stream.time_base) - self._origin_s(container)
                self.duration_s = late_s + float(stream.duration * stream.time_base) if stated else 0.0
        except self._av.FFmpegError as error:
            raise _not_audio(path, error.strerror) from error
        if not self.sample_rate:
            raise _not_audio(path, "its sound track has no sample rate")
        self.duration_s = self.duration_s or sum(len(block) for block in self._decode(0)) / self.sample_rate

    def _open(self) -> Any:
        # A playlist under a video's name must not reach the network.
        return self._av.open(str(Path(self.path).absolute()), options={"protocol_whitelist": "file"})

    def _origin_s(self, container: Any) -> float:
        return (container.start_time or 0) / self._av.time_base

    def _packets(self) -> Iterator[np.ndarray]:
        with self._open() as container:
            stream = container.streams.audio[0]
            to_float = self._av.AudioResampler("flt", stream.layout, self.sample_rate)
            origin_s, position = self._origin_s(container), 0
            for frame in container.decode(stream):
                # A track that starts late, or drops out, is filled with silence to keep later words in place.
                late = 0 if frame.time is None else round((frame.time - origin_s) * self.sample_rate) - position
                if late > 0.03 * self.sample_rate:
                    for done in range(0, late, _BLOCK_FRAMES):
                        yield np.zeros((min(_BLOCK_FRAMES, late - done), self.channels), np.float32)
                    position += late
                for converted in to_float.resample(frame):
                    position += converted.samples
                    yield converted.to_ndarray().reshape(-1, self.channels)

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        position, given = 0, start
        held: list[np.ndarray] = []
        try:
            for packet in self._packets():
                if position + len(packet) > start:
                    held.append(packet[max(start - position, 0) :])
                position += len(packet)
                if position - given >= _BLOCK_FRAMES:
                    yield np.concatenate(held)
                    held, given = [], position
        except (self._av.FFmpegError, ValueError) as error:
            raise self._cut_short(f"decoding fails after {position / self.sample_rate:.2f} s") from error
        self._check_length(position, _LENGTH_SLACK_S)
        if held:
            yield np.concatenate(held)

    def close(self) -> None:
        """Each pass opens and closes the container itself."""


def _head(path: str | Path, offset: int = 0) -> bytes:
    try:
        with Path(path).open("rb") as file:
            file.seek(offset)
            return file.read(1024)
    except OSError as error:
        raise ProsodyError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from error


def _not_audio(path: str | Path, reason: str) -> ProsodyError:
    return ProsodyError(
        f"{path} cannot be read as audio ({reason.rstrip('.')}). "
        "Check that it is whole and plays, or convert it to WAV or FLAC."
    )


def open_audio(path: str | Path) -> Audio:
    """Open a recording, or say what is wrong with it."""
    if os.fspath(path).endswith((".wav", ".WAV")) and (audio := _plain_wav(path)):
        return audio
    try:
        audio = _SndfileAudio(path)
    except soundfile.LibsndfileError as error:
        head = _head(path)
        if not head:
            raise ProsodyError(f"{path} is empty (0 bytes). Copy or export it again.") from error
        if head.startswith(b"version https://git-lfs"):
            raise ProsodyError(f"{path} is a Git LFS pointer, not the audio. Run: git lfs pull") from error
        # MP4, WebM (browsers record it, whatever name they are given) and shorten-compressed SPHERE.
        container = head[4:8] == b"ftyp" or head.startswith(b"\x1aE\xdf\xa3") or b"embedded-shorten" in head
        if not container and Path(path).suffix.lower() not in _FFMPEG_SUFFIXES:
            raise _not_audio(path, "its content is in no known audio format, or its header is damaged") from error
        audio = _FfmpegAudio(path)
    if not audio.duration_s:
        audio.close()
        raise ProsodyError(f"{path} holds no samples. Record or export it again.")
    return audio


def read_audio(
    path: str | Path,
    *,
    channel: int | None = None,
    sample_rate: int | None = None,
    start_s: float = 0.0,
    end_s: float | None = None,
) -> tuple[np.ndarray, int]:
    """Mono samples from `start_s` to `end_s` (or the end, if that comes first), and their rate."""
    if not (start_s >= 0 and (end_s is None or end_s >= start_s)):
        raise ProsodyError(f"{path}: {start_s} to {end_s} s is no span of time. Give 0 <= start <= end.")
    with open_audio(path) as audio:
        rate = audio.sample_rate
        left = _UNKNOWN_FRAMES if end_s is None else round(end_s * rate) - round(start_s * rate)
        parts = [np.empty(0, np.float32)]
        for block in audio.blocks(channel, start_s=start_s):
            parts.append(block[:left])
            if (left := left - len(block)) <= 0:
                break
    samples = np.concatenate(parts)
    if sample_rate is None or sample_rate == rate:
        return samples, rate
    import soxr

    return soxr.resample(samples, rate, sample_rate), sample_rate
