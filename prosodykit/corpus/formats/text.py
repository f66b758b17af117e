"""Files as bytes and as text."""

import json
import os
from typing import Any

from prosodykit.errors import ProsodyError

MAX_FILE_BYTES = 1 << 30


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        # A Path object would cost as much as reading a short file does.
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise ProsodyError(f"{path} is over 1 GiB, the limit for a text file. Split it into several files.")
            return file.readall()
    except OSError as error:
        raise ProsodyError(f"{path} cannot be read: {error.strerror}. Check the file and its permissions.") from error


def decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or "" if data else ""


def read_text(path: str | os.PathLike[str]) -> str:
    return decode(read_bytes(path))


def parse_json(text: str, path: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ProsodyError(f"{path} is not valid JSON ({error}). Save or export it again.") from error
