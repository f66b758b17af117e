"""Where a file holds more sound than its first header states: files joined end to end, and sizes never filled in.

A decoder stops where that header says. So such a file is cut into pieces, each of which it reads as a whole file.
"""

import io
import mmap
import os
import re
import struct
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

# Fewer bytes than this after a WAV's sound are padding or a tag.
WAV_TRAILER_BYTES = 1024
_CHUNK_NAME = re.compile(rb"[\w ]{4}|\(c\) ")
# A program that writes to a pipe cannot go back to fill in the size, and leaves a round one of 1 to 4 GB.
_LEAST_PLACEHOLDER = 999_000_000
_PLACEHOLDERS = (range(0x7F000000, 0x80000100), range(0xFFFFFF00, 0x100000000))


class _Chunked(NamedTuple):
    """A format made of named chunks: a chunk's header, where the first lies, the sound's name, and their padding."""

    chunk: struct.Struct
    first: int
    sound: bytes
    multiple: int


_RIFF = _Chunked(struct.Struct("<4sI"), 12, b"data", 2)
_CHUNKED = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"RIFX": _Chunked(struct.Struct(">4sI"), 12, b"data", 2),
    b"FORM": _Chunked(struct.Struct(">4sI"), 12, b"SSND", 2),
    b"caff": _Chunked(struct.Struct(">4sQ"), 8, b"data", 1),
}
# RF64 states the sizes of the file and of its sound here, in its first chunk (EBU Tech 3306).
_RF64_SIZES = slice(20, 36)

# The marker, and the header of the STREAMINFO block when other blocks follow it (RFC 9639).
_FLAC_START = b"fLaC\0\0\0\x22"
_FLAC_FRAME = b"\xff\xf8"
_FLAC_TAIL_BYTES = 1 << 17  # The last frame starts within these.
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
# A shorter file is read sooner than it is mapped.
_SHORT_BYTES = 1 << 18
_Content = bytes | mmap.mmap


class Piece(NamedTuple):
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


def find_pieces(path: str | Path, head: bytes) -> tuple[Piece, ...]:
    """The pieces of the file that starts with `head`, or none if it can be read as it is."""
    find = _chunked if head[:4] in _CHUNKED else {b"fLaC": _flacs, b"OggS": _oggs, b".snd": _aus}.get(head[:4])
    find = find or (_mp4s if head[4:8] == b"ftyp" else _mp3s if _MP3_FRAME.match(head) else None)
    if find is None:
        return ()
    status = os.stat(path)  # noqa: PTH116
    if status.st_size > _SHORT_BYTES:
        pieces = _search_long(os.fspath(path), find, (status.st_ino, status.st_size, status.st_mtime_ns))
    else:
        with io.FileIO(path) as file:
            pieces = tuple(find(file.read(status.st_size)))
    return pieces if len(pieces) > 1 or any(piece.header for piece in pieces) else ()


@lru_cache(maxsize=4096)
def _search_long(path: str, find: Callable[[_Content], Iterator[Piece]], _version: object) -> tuple[Piece, ...]:
    """The result is kept, since a long recording is opened again for each clip that is read from it."""
    with io.FileIO(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return tuple(find(content))


def is_placeholder(stated: int, found: int) -> bool:
    """Whether a header's size in bytes means "unknown", and not that the file was cut short."""
    is_round = (stated + 256) % 10**8 < 512 or any(stated in sizes for sizes in _PLACEHOLDERS)
    return stated >= _LEAST_PLACEHOLDER and (is_round or found < stated // 10)


def _chunked(content: _Content) -> Iterator[Piece]:
    mark = content[:4]
    layout = _CHUNKED[mark]
    start, at = 0, layout.first
    while at + layout.chunk.size <= len(content):
        name, size = layout.chunk.unpack_from(content, at)
        if name == mark:
            yield Piece(start, at)
            start, at = at, at + layout.first
            continue
        at += layout.chunk.size
        if name == layout.sound:
            if mark == b"RF64":
                size = int.from_bytes(content[start : start + _RF64_SIZES.stop][-8:], "little")
            if _runs_on(content, layout, start, at, size):
                yield Piece(start, len(content), _to_the_end(content[start:at], len(content) - at))
                return
        elif not _CHUNK_NAME.fullmatch(name):
            break
        at += size + size % layout.multiple
    yield Piece(start, len(content))


def _runs_on(content: _Content, layout: _Chunked, start: int, at: int, size: int) -> bool:
    """Whether the sound that begins `at` fills the rest of the file, though its header gives it another `size`."""
    left = len(content) - at - size
    if left <= WAV_TRAILER_BYTES:
        return is_placeholder(size, len(content) - at)
    whole = start + layout.chunk.size + layout.chunk.unpack_from(content, start)[1] == len(content)
    # Not every writer pads a chunk of odd size.
    for after in {at + size, at + size + size % 2}:
        name, length = layout.chunk.unpack_from(content, after)
        if name.startswith((b"ID3", b"APET", content[:4])):
            return False
        if _CHUNK_NAME.fullmatch(name) and (whole or length <= left):
            return False
    return True


def _to_the_end(stated: bytes, size: int) -> bytes:
    """The header `stated`, changed so that libsndfile reads the `size` bytes after it as sound."""
    header, mark = bytearray(stated), stated[:4]
    if mark == b"RF64":
        header[_RF64_SIZES] = struct.pack("<QQ", len(header) + size - 8, size)
    elif mark == b"caff":
        header[-8:] = size.to_bytes(8)
    else:
        # It takes these two sizes to mean a file that was never closed.
        header[:8], header[-4:] = _CHUNKED[mark].chunk.pack(mark, 0 if mark == b"FORM" else 8), bytes(4)
    return bytes(header)


def _aus(content: _Content) -> Iterator[Piece]:
    """The header states where the sound starts and its size, in which all ones mean "to the end"."""
    start = 0
    while (stop := start + sum(struct.unpack(">4xII", content[start : start + 12].ljust(12)))) > start:
        if content[stop : stop + 4] != b".snd":
            break
        yield Piece(start, stop)
        start = stop
    runs_on = len(content) - stop > WAV_TRAILER_BYTES
    yield Piece(start, len(content), content[start : start + 8] + b"\xff" * 4 if runs_on else b"")


def _flacs(content: _Content) -> Iterator[Piece]:
    """Nothing states a stream's size in bytes, so the next one has to be searched for."""
    first = content.find(b"fLaC")
    starts = [0]
    for mark in {_FLAC_START, content[first : first + len(_FLAC_START)]}:
        at = len(content)
        # Searching backwards is the quicker way.
        while (at := content.rfind(mark, first + 1, at)) > 0:
            starts.append(at)
    starts.sort()
    for start, stop in zip(starts, [*starts[1:], len(content)], strict=True):
        info = (start or first) + len(_FLAC_START)
        block, fields = (int.from_bytes(content[info + at : info + end]) for at, end in ((2, 4), (10, 18)))
        # The last 36 bits count the samples. With 0 there, the decoder reads to the end.
        if 0 < (stated := fields % 2**36) < _flac_samples(content, start, stop, block):
            yield Piece(start, stop, content[start : info + 10] + (fields - stated).to_bytes(8))
        else:
            yield Piece(start, stop)


def _flac_samples(content: _Content, start: int, stop: int, block: int) -> int:
    """At least so many, by the last frame's header, where earlier frames hold `block` each. 0 if none is found."""
    at = stop
    while (at := content.rfind(_FLAC_FRAME, max(start, stop - _FLAC_TAIL_BYTES), at)) >= 0:
        header = content[at : at + 16].ljust(16)
        size_code, rate_code = divmod(header[2], 16)
        # The frame's number is coded as UTF-8 codes a letter. A size or rate that has no code follows it.
        number = header[4:8].decode(errors="replace")[0]
        size_at = 4 + len(number.encode())
        rate_at = size_at + {6: 1, 7: 2}.get(size_code, 0)
        if not _crc8(header[: rate_at + {12: 1, 13: 2, 14: 2}.get(rate_code, 0) + 1]):
            size = 1 << size_code if size_code >= 8 else int.from_bytes(header[size_at:rate_at]) + 1
            return ord(number) * block + size
    return 0


def _crc8(data: bytes) -> int:
    remainder = 0
    for byte in data:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder << 1 ^ 0x107 if remainder & 0x80 else remainder << 1
    return remainder


def _mp4s(content: _Content) -> Iterator[Piece]:
    """A file is a series of boxes, of which the first is `ftyp`. A size of 1 means that a longer one follows."""
    start = at = 0
    while at + 16 <= len(content):
        size, name, long_size = struct.unpack_from(">I4sQ", content, at)
        if name == b"ftyp" and at:
            yield Piece(start, at)
            start = at
        if (size := long_size if size == 1 else size) < 8:
            break
        at += size
    yield Piece(start, len(content))


def _oggs(content: _Content) -> Iterator[Piece]:
    start = at = 0
    while (found := content.find(_FIRST_OGG_PAGE, at + 1)) > 0:
        # Streams that play together have their first pages in a row.
        if content.find(b"OggS", at + 1) < found:
            yield Piece(start, found)
            start = found
        at = found
    yield Piece(start, len(content))


def _mp3s(content: _Content) -> Iterator[Piece]:
    """A piece ends where its stated count of frames does, at the next such count, or where the format changes."""
    tag = id3_bytes(content[:10])
    if content[tag : tag + 4] == b"fLaC":
        yield from _flacs(content)
        return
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


def _mp3_frames(content: _Content) -> Iterator[tuple[int, int, tuple[int, bool]]]:
    """Each frame's place, its size, and its sample rate and whether it is mono."""
    at, expected = 0, -1
    while match := _MP3_FRAME.search(content, at):
        at, header = match.start(), match[0]
        if header.startswith(b"ID3"):
            at += id3_bytes(header)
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
