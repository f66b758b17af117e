"""Writing a file so that its final name never holds half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prosodykit.errors import ProsodyError


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.tmp")


def _unwritable(path: Path, error: OSError) -> ProsodyError:
    return ProsodyError(f"{path} cannot be written: {error.strerror or error}. Check the folder and its free space.")


def check_writable(path: Path) -> None:
    """Fail now, before any long work, if `path` could not be written at the end."""
    if path.is_dir():
        raise ProsodyError(f"{path} is a folder. Give the name of a file to write.")
    draft = _draft_beside(path)
    try:
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write. It replaces `path` only if the block succeeds."""
    draft = _draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        draft.unlink(missing_ok=True)
