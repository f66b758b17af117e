"""What every frozen model's states have in common: they are computed once, in batches, and kept in the cache."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

import numpy as np

from prosodykit.cache import cache_entry
from prosodykit.files import atomic
from prosodykit.progress import Progress

# Each item's number and its rows, in any order.
Encoded = Generator[tuple[int, np.ndarray], None, None]

_TOKENISED_AT_ONCE = 4096
_Text = TypeVar("_Text")


def cached_states(
    kind: str,
    key: Sequence[str | bytes],
    encoded: Encoded,
    *,
    sizes: Sequence[int],
    row_shape: tuple[int, ...],
    title: str,
    progress: Progress,
) -> np.ndarray:
    """The rows of all the items in turn, of which each has its number in `sizes`, as float16 mapped from disk.

    `encoded` is started only if the cache has nothing under `key`, so it should load its model itself.
    """
    path, offsets = cache_entry(kind, *key, suffix=".npy"), np.cumsum([0, *sizes]).tolist()
    if not path.exists():
        progress.start(title, len(sizes))
        # The draft is written and not mapped: on a full disk a write raises an error, and a mapping kills the process.
        with atomic(path, through_link=False) as draft, draft.open("wb") as file, closing(encoded):
            header = {"descr": "<f2", "fortran_order": False, "shape": (offsets[-1], *row_shape)}
            np.lib.format.write_array_header_1_0(file, header)
            start, row_bytes = file.tell(), 2 * int(np.prod(row_shape))
            for item, rows in encoded:
                file.seek(start + offsets[item] * row_bytes)
                file.write(rows.astype("<f2").tobytes())
                progress.advance()
    return np.load(path, mmap_mode="r")


def token_batches(
    texts: list[_Text], tokenise: Callable[[list[_Text]], Iterable[np.ndarray]], batch_tokens: int
) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """The numbers of some texts, and their stacked [..., tokens] arrays. A batch has one length: nothing is padded."""
    by_length: dict[int, list[tuple[int, np.ndarray]]] = {}
    for start in range(0, len(texts), _TOKENISED_AT_ONCE):
        for number, tokens in enumerate(tokenise(texts[start : start + _TOKENISED_AT_ONCE]), start):
            by_length.setdefault(tokens.shape[-1], []).append((number, tokens))
    for length, members in by_length.items():
        size = max(1, batch_tokens // max(length, 1))
        for start in range(0, len(members), size):
            numbers, arrays = zip(*members[start : start + size], strict=True)
            yield numbers, np.stack(arrays)
