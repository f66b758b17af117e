"""The example's folder. A manifest of checksums tells our files from the user's, and only ours are ever replaced."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from prosodykit.errors import ProsodyError
from prosodykit.files import atomic

_MANIFEST = ".synthetic-example"
_REMEDY = "Give a new or empty folder."


def clear_folder(folder: Path, names: Iterable[str]) -> None:
    """Make room for the files `names`, by removing an earlier example. Refuses before it touches anything."""
    manifest = folder / _MANIFEST
    if folder.exists() and not folder.is_dir():
        raise ProsodyError(f"{folder} is a file. {_REMEDY}")
    earlier = {}
    if manifest.is_file():
        for line in manifest.read_text(encoding="utf-8", errors="replace").splitlines():
            checksum, _, name = line.partition(" ")
            earlier[folder / name] = checksum
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ProsodyError(
            f"{folder} holds files that are not a synthetic example, and they stay as they are. {_REMEDY}"
        )

    present = set(folder.rglob("*"))
    doomed = sorted(present & {*earlier, *(folder / name for name in names)})
    for path in doomed:
        if not path.is_file() or _checksum(path) != earlier.get(path):
            raise ProsodyError(f"{path} is not as the example wrote it, so it may be your work. Move it. {_REMEDY}")
    for path in doomed:
        path.unlink()
    for parent in {path.parent for path in doomed} - {folder}:
        if not any(parent.iterdir()):
            parent.rmdir()
    folder.mkdir(parents=True, exist_ok=True)
    manifest.write_bytes(b"")


@contextmanager
def new_file(folder: Path, name: str) -> Iterator[Path]:
    """Yield a path to write. The manifest lists the file before it appears, so an interrupted run can be repeated."""
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    with atomic(path) as draft:
        yield draft
        with (folder / _MANIFEST).open("a", encoding="utf-8") as manifest:
            manifest.write(f"{_checksum(draft)} {name}\n")


def _checksum(path: Path) -> str:
    return f"{zlib.crc32(path.read_bytes()):08x}"
