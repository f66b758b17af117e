"""An encoder's states, computed once and kept in the cache."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from prosodykit.files import atomic

# (first row, the values of that row and those after it)
WriteRows = Callable[[int, np.ndarray], None]


def stored_array(path: Path, shape: tuple[int, ...], fill: Callable[[WriteRows], None]) -> np.ndarray:
    """The float16 array at the cache entry `path`, mapped from disk. If it is absent, `fill` writes every row, in any
    order and from any thread.

    The draft is written and not mapped: on a full disk a write raises an error, and a mapping kills the process.
    """
    if not path.exists():
        with atomic(path, through_link=False) as draft, draft.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "<f2", "fortran_order": False, "shape": shape})
            start, row_bytes, turn = file.tell(), 2 * int(np.prod(shape[1:])), threading.Lock()

            def write(first: int, rows: np.ndarray) -> None:
                with turn:
                    file.seek(start + int(first) * row_bytes)
                    file.write(rows.astype("<f2").tobytes())

            fill(write)
    return np.load(path, mmap_mode="r")
