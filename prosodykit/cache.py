"""Where costly results (alignments, parses, encoder states) are kept between runs.

An entry is one file, named by a hash of the content and settings that decide it. Write it with `files.atomic`.
"""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

from prosodykit.errors import ProsodyError


def cache_root() -> Path:
    """`PROSODYKIT_CACHE`, or else the platform's cache folder for this user."""
    return Path(os.environ.get("PROSODYKIT_CACHE") or user_cache_path("prosodykit"))


def cache_entry(kind: str, *key: str | bytes | memoryview, suffix: str) -> Path:
    """The path of the entry for `key`. Its folder exists; the file may not."""
    digest = hashlib.sha256()
    for part in key:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    folder = cache_root() / kind
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ProsodyError(
            f"The cache folder {folder} cannot be made: {error.strerror}. Set PROSODYKIT_CACHE to a writable folder."
        ) from error
    return folder / f"{digest.hexdigest()[:32]}{suffix}"
