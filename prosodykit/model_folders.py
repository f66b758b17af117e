"""A model's folder: its manifest and format version, and writing it whole, in place of nothing but an earlier model."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from prosodykit.errors import ProsodyError
from prosodykit.files import atomic, check_writable, hidden_beside, keep_permissions, make_folder, unwritable

MODEL_FORMAT_VERSION = 2

# What we wrote, so that a later run can tell it from a user's own files.
_CONTENTS = "prosodykit_files.json"


def check_model_version(version: int, newest: int = MODEL_FORMAT_VERSION) -> None:
    if version > newest:
        raise ProsodyError(
            f"The model has format version {version}, and this prosodykit reads up to {newest}. Upgrade prosodykit."
        )


def write_manifest(path: Path, content: Mapping[str, Any], version: int = MODEL_FORMAT_VERSION) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps({"format_version": version, **content}, indent=2, ensure_ascii=False), "utf-8")


@contextmanager
def opened_manifest(
    path: Path, remedy: str, newest: int = MODEL_FORMAT_VERSION
) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield what `write_manifest` wrote, and its version. Whatever the block finds missing or damaged gets `remedy`."""
    try:
        content = json.loads(path.read_bytes())
        check_model_version(version := content.pop("format_version", 1), newest)  # A processor of format 1 has none.
        yield content, version
    except ProsodyError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile, RuntimeError) as error:
        cause = f"{path.name} lacks {error}" if isinstance(error, KeyError) else error
        raise ProsodyError(f"{path.parent} does not load as a model: {cause}. {remedy}") from error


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
