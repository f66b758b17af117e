"""Files as bytes and as text."""

import codecs
import gzip
import hashlib
import io
import json
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prosodykit.corpus.limits import MAX_FILE_BYTES
from prosodykit.corpus.problems import Problem
from prosodykit.errors import ProsodyError

# The message of such a problem is only the path. The pipeline says the rest, once for all of them.
NOT_UNICODE = "assumed encoding"

_BLOCK_BYTES = 1 << 16
_DECODING: ContextVar[tuple[str | None, list[Problem]] | None] = ContextVar("decoding", default=None)
_AS_WESTERN = "prosodykit.cp1252"
# JSON can spell half of a character, which no table can hold.
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _as_western(bad: Any) -> tuple[str, int]:
    """Only the bytes that are not Unicode are taken for Windows-1252, so that a stray one costs one letter."""
    return bad.object[bad.start : bad.end].decode("cp1252", "replace"), bad.end


codecs.register_error(_AS_WESTERN, _as_western)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        # For a short file, a file object would cost more than the reading does.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            blocks = []
            size = 0
            while block := os.read(descriptor, _BLOCK_BYTES):
                blocks.append(block)
                size += len(block)
                # A pipe states no size.
                if size > MAX_FILE_BYTES or (size == _BLOCK_BYTES and os.fstat(descriptor).st_size > MAX_FILE_BYTES):
                    raise ProsodyError(f"{path} is over 1 GiB, the limit for one file. Split it into several.")
            return b"".join(blocks)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise ProsodyError(f"{path} cannot be read: {error.strerror}. Check the file and its permissions.") from error


def read_head(path: str, size: int) -> bytes:
    """The first bytes, by which to tell a file's format, unpacked if it is named `.gz`. Empty if it cannot be read."""
    try:
        with gzip.open(path) if path.lower().endswith(".gz") else Path(path).open("rb") as file:
            return file.read(size)
    except (OSError, EOFError, zlib.error):
        return b""


def content_digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:32].encode()


@contextmanager
def decoding(encoding: str | None) -> Iterator[list[Problem]]:
    """Inside the block, text that is not Unicode is read as `encoding`. The list fills with the files in doubt."""
    doubts: list[Problem] = []
    token = _DECODING.set((encoding and codecs.lookup(encoding).name, doubts))
    try:
        yield doubts
    finally:
        _DECODING.reset(token)


def decode(data: bytes, path: str | os.PathLike[str]) -> str:
    """Unicode is read as it is, whatever `decoding` names, since one corpus often holds both."""
    encoding, doubts = _DECODING.get() or (None, [])
    unicode = json.detect_encoding(data)
    try:
        text = data.decode(unicode)
        # A word or two of GBK can be valid UTF-8 by chance.
        sure = encoding in (None, unicode) or unicode != "utf-8" or data.isascii()
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace") if encoding else data.decode(unicode, _AS_WESTERN)
        sure = encoding is not None and "\ufffd" not in text
    if not sure:
        doubts.append(Problem(NOT_UNICODE, str(path)))
    return text


def read_text(path: str | os.PathLike[str]) -> str:
    data = read_bytes(path)
    return composed(decode(_unzipped(data, path) if data.startswith(b"\x1f\x8b") else data, path))


def _unzipped(data: bytes, path: str | os.PathLike[str]) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ProsodyError(f"{path} cannot be unpacked ({error}). Copy or download it again.") from error
    if len(data) > MAX_FILE_BYTES:
        raise ProsodyError(f"{path} unpacks to over 1 GiB, the limit for one file. Split it into several.")
    return data


def composed(text: str) -> str:
    """Text with each accent in one spelling, so that labels that look equal are equal."""
    return unicodedata.normalize("NFC", text)


def parse_json(text: str, path: str) -> Any:
    try:
        document = json.loads(text)
        if _SURROGATE.search(text):
            json.dumps(document, ensure_ascii=False).encode()
        return document
    except (ValueError, RecursionError) as error:
        raise ProsodyError(f"{path} is not valid JSON ({error}). Save or export it again.") from error
