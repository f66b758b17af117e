"""Audio that a file names: where it is, and which recording it is."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from prosodykit.corpus.finding.scan import File, fold, split_name
from prosodykit.corpus.formats.registry import read_links
from prosodykit.errors import ProsodyError

# Kaldi's paths start from the recipe's folder, above `data/train`.
_FOLDERS_ABOVE = 3


def links_of(file: File) -> list[str]:
    # A file that cannot be read is reported with its recording.
    with suppress(ProsodyError):
        return [link.removeprefix("file://").removeprefix("file:") for link in read_links(file.path, file.suffix)]
    return []


def link_stems(file: File) -> set[str]:
    return {fold(split_name(PurePosixPath(link).name)[0]) for link in links_of(file)}


def on_disk(link: str, source: str) -> str | None:
    """The file that the path `link` means in the file `source`, if it is there."""
    link = os.path.expanduser(link.replace("\\", "/"))  # noqa: PTH111
    bases = [os.path.dirname(source)]  # noqa: PTH120
    if "/" in link and not link.startswith(("/", "../")) and PurePosixPath(link).parent.name:
        bases += [*map(str, Path(source).parents[1 : 1 + _FOLDERS_ABOVE]), os.curdir]
    paths = (os.path.abspath(os.path.join(base, link)) for base in bases)  # noqa: PTH100, PTH118
    # A path that starts with two slashes names another machine on Windows.
    return next((path for path in paths if not link.startswith("//") and os.path.isfile(path)), None)  # noqa: PTH113


def is_copy(path: str, other: str | None) -> bool:
    with suppress(OSError):
        return other is not None and (Path(path).samefile(other) or filecmp.cmp(path, other, shallow=False))
    return False
