"""Where a file holds more sound than its first header states: files joined end to end, and WAV sizes never filled in.

libsndfile stops where that header says. So such a file is cut into pieces, each of which it reads as a whole file.
"""

import io
import mmap
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Fewer bytes than this after a WAV's sound are padding or a tag.
WAV_TRAILER_BYTES = 1024
_CHUNK = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
# A program that writes to a pipe cannot go back to fill in the size, and leaves a round one of 1 to 4 GB.
_LEAST_PLACEHOLDER = 999_000_000
_PLACEHOLDERS = (range(0x7F000000, 0x80000100), range(0xFFFFFF00, 0x100000000))

# The first page of a stream has the flag 2, and no position yet (RFC 3533).
_FIRST_OGG_PAGE = b"OggS\0\2" + bytes(8)

# The header of an MPEG layer III frame (ISO 11172-3 and 13818-3), and the frame that counts those after it.
_MP3_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef].|ID3[\2-\4]\0.[\0-\x7f]{4}", re.DOTALL)
_MP3_COUNT = re.compile(rb"\0{7}(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f](....)(....)", re.DOTALL)
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MP3_RATES = (44_100, 48_000, 32_000, 0)
# A shorter run of frames is a miscount, or part of a tag.
_FEWEST_FRAMES = 4


@dataclass(frozen=True, slots=True)
class Piece:
    """The bytes from `start` to `stop`, with `header` in place of the first of them."""

    start: int
    stop: int
    header: bytes = b""


class PieceFile(io.FileIO):
    """A piece, as a file of its own. Past its end nothing is read, whatever `size` it claims."""

    def __init__(self, path: str | Path, piece: Piece, size: int) -> None:
        super().__init__(path)
        self._piece, self._size, self._at = piece, size, 0

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        # A seek back from the end is a search for a tag, which lies at the true end.
        end = self._piece.stop - self._piece.start if offset else self._size
        self._at = max(0, offset + (0, self._at, end)[whence])
        return self._at

    def readinto(self, buffer: Any, /) -> int:
        piece, view = self._piece, memoryview(buffer)
        start = super().seek(min(piece.start + self._at, piece.stop))
        count = super().readinto(view[: piece.stop - start]) or 0
        header = piece.header[self._at : self._at + count]
        view[: len(header)] = header
        self._at += count
        return count


def find_pieces(path: str | Path, head: bytes) -> list[Piece]:
    """The pieces of the file that starts with `head`, or none if it can be read as it is."""
    is_wav = head.startswith(b"RIFF") and head[8:12] == b"WAVE"
    find = _wavs if is_wav else _oggs if head.startswith(b"OggS") else _mp3s if _MP3_FRAME.match(head) else None
    if find is None:
        return []
    with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        pieces = list(find(content))
    return pieces if len(pieces) > 1 or any(piece.header for piece in pieces) else []


def is_placeholder(stated: int, found: int) -> bool:
    """Whether a header's size in bytes means "unknown", and not that the file was cut short."""
    is_round = (stated + 256) % 10**8 < 512 or any(stated in sizes for sizes in _PLACEHOLDERS)
    return stated >= _LEAST_PLACEHOLDER and (is_round or found < stated // 10)


def _wavs(content: mmap.mmap) -> Iterator[Piece]:
    start, at = 0, 12
    while at + _CHUNK.size <= len(content):
        name, size = _CHUNK.unpack_from(content, at)
        at += _CHUNK.size
        if name == b"RIFF":
            yield Piece(start, at - _CHUNK.size)
            start, size = at - _CHUNK.size, 4
        elif name == b"data" and _runs_on(content, start, at, size):
            # libsndfile takes these two sizes to mean a file that was never closed, and reads it to its end.
            yield Piece(start, len(content), _CHUNK.pack(b"RIFF", 8) + content[start + 8 : at - 4] + bytes(4))
            return
        elif not _CHUNK_NAME.fullmatch(name):
            break
        at += size + size % 2
    yield Piece(start, len(content))


def _runs_on(content: mmap.mmap, start: int, at: int, size: int) -> bool:
    """Whether the sound that begins `at` fills the rest of the file, though its header gives it another `size`."""
    left = len(content) - at - size
    if left <= WAV_TRAILER_BYTES:
        return is_placeholder(size, len(content) - at)
    whole = start + _CHUNK.size + _CHUNK.unpack_from(content, start)[1] == len(content)
    # Not every writer pads a chunk of odd size.
    for after in {at + size, at + size + size % 2}:
        name, length = _CHUNK.unpack_from(content, after)
        if name.startswith((b"ID3", b"APET", b"RIFF")) or (_CHUNK_NAME.fullmatch(name) and (whole or length <= left)):
            return False
    return True


def _oggs(content: mmap.mmap) -> Iterator[Piece]:
    start = at = 0
    while (found := content.find(_FIRST_OGG_PAGE, at + 1)) > 0:
        # Streams that play together have their first pages in a row.
        if content.find(b"OggS", at + 1) < found:
            yield Piece(start, found)
            start = found
        at = found
    yield Piece(start, len(content))


def _mp3s(content: mmap.mmap) -> Iterator[Piece]:
    """A piece ends where its stated count of frames does, at the next such count, or where the format changes."""
    start = stop = frames = 0
    form, stated = None, None
    for at, size, own_form in _mp3_frames(content):
        count = _MP3_COUNT.search(content, at, at + 60)
        if count and form is None and abs(len(content) - at - int.from_bytes(count[2])) <= size + 128:
            return  # The first count covers the file, as in nearly every MP3.
        if count or own_form != form or frames == stated:
            if frames >= _FEWEST_FRAMES:
                yield Piece(start, stop)
            start, frames, form, stated = at, 0, own_form, count and int.from_bytes(count[1]) + 1
        stop, frames = at + size, frames + 1
    if frames >= _FEWEST_FRAMES:
        yield Piece(start, stop)


def _mp3_frames(content: mmap.mmap) -> Iterator[tuple[int, int, tuple[int, bool]]]:
    """Each frame's place, its size, and its sample rate and whether it is mono."""
    at, expected = 0, -1
    while match := _MP3_FRAME.search(content, at):
        at, header = match.start(), match[0]
        if header.startswith(b"ID3"):
            at += id3_bytes(header)
            if content[at : at + 4] == b"fLaC":
                return
            continue
        version = header[1] >> 3 & 3
        rate = _MP3_RATES[header[2] >> 2 & 3] >> (2, 0, 1, 0)[version]
        bytes_per_s = 144_000 * _MPEG1_KBPS[header[2] >> 4] if version == 3 else 72_000 * _MPEG2_KBPS[header[2] >> 4]
        size = rate and bytes_per_s // rate + (header[2] >> 1 & 1)
        # Other bytes can look like a header, but seldom with another one right after their frame.
        if size and (at == expected or content[at + size : at + size + 2] == header[:2]):
            yield at, size, (rate, header[3] >> 6 == 3)
            at = expected = at + size
        else:
            at += 1


def id3_bytes(head: bytes) -> int:
    """The size of the ID3v2 tag that `head` starts with, if it does."""
    return 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) if head.startswith(b"ID3") else 0
