"""A model's folder: its format version, and writing it whole, in place of nothing but an earlier model."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prosodykit.errors import ProsodyError
from prosodykit.files import check_writable, hidden_beside, keep_permissions, make_folder, unwritable

MODEL_FORMAT_VERSION = 2

# What we wrote, so that a later run can tell it from a user's own files.
_CONTENTS = "prosodykit_files.json"


def check_model_version(version: int) -> None:
    if version > MODEL_FORMAT_VERSION:
        raise ProsodyError(
            f"The model has format version {version}, and this prosodykit reads up to {MODEL_FORMAT_VERSION}. "
            "Upgrade prosodykit."
        )


def _files(folder: Path) -> Iterator[str]:
    """A link counts as a file, whatever it leads to."""
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())


def check_model_folder(folder: Path, marker: str) -> None:
    """Fail now, before any long work, unless `folder` can be written and holds at most an earlier model of the
    same kind: one with the file `marker`."""
    folder = folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise ProsodyError(f"{folder} is a file. Give the name of a folder for the model.")
    if folder == Path.cwd().resolve():
        raise ProsodyError("The model needs a folder of its own, not the working folder. Name a new one.")
    if os.path.ismount(folder):
        raise ProsodyError(f"{folder} is a mount point, which cannot be replaced whole. Name a folder inside it.")
    try:
        ours = [_CONTENTS, *json.loads((folder / _CONTENTS).read_bytes())]
    except (OSError, ValueError, TypeError):
        ours = []
    if other := next((name for name in _files(folder) if name not in ours), None):
        raise ProsodyError(f"{folder} holds {other}, which is no part of an earlier model. Name a new folder.")
    if ours and marker not in ours:
        raise ProsodyError(f"{folder} holds another kind of model. Name a new folder.")
    make_folder(folder.parent)
    check_writable(hidden_beside(folder, "test"))


@contextmanager
def model_folder(folder: Path, marker: str) -> Iterator[Path]:
    """Yield a hidden folder to fill. It replaces `folder` only if the block succeeds."""
    folder = folder.resolve()
    draft, earlier = (hidden_beside(folder, f"{os.urandom(6).hex()}.{kind}") for kind in ("tmp", "old"))
    try:
        draft.mkdir()
        keep_permissions(folder, draft, adding=0o700)
        yield draft
        (draft / _CONTENTS).write_text(json.dumps(sorted(_files(draft))), "utf-8")
        check_model_folder(folder, marker)
        if folder.exists():
            for name in (*_files(draft), "."):
                keep_permissions(folder / name, draft / name)
            folder.rename(earlier)
        draft.rename(folder)
        shutil.rmtree(earlier, ignore_errors=True)
    except OSError as error:
        raise unwritable(folder, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
