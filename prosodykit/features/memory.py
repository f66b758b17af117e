"""Working matrices for the kernels: aligned, and reused from chunk to chunk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# In floats. A matrix starts on a cache line, so that no aligned load straddles two.
_LINE = 16
_ARENA = 1 << 21


def _aligned(size: int) -> np.ndarray:
    memory = np.empty(size + _LINE, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % _LINE
    return memory[skip : skip + size]


class _Arena(threading.local):
    def __init__(self) -> None:
        self.memory = _aligned(_ARENA)
        self.used = _ARENA


_arena = _Arena()


@contextmanager
def recycling() -> Iterator[None]:
    """Inside this block, `empty` hands out the memory of this thread's last one. Copy whatever must outlive it.

    Fresh memory costs a page fault every 4 kB, which takes as long as the analysis itself.
    """
    _arena.used = 0
    try:
        yield
    finally:
        _arena.used = _ARENA


def empty(rows: int, columns: int = _LINE) -> np.ndarray:
    """An unfilled float32 matrix."""
    start, size = _arena.used, rows * columns
    if start + size > _ARENA:
        return _aligned(size).reshape(rows, columns)
    _arena.used = start + size + -size % _LINE
    return _arena.memory[start : start + size].reshape(rows, columns)
