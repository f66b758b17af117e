"""Arrow arrays straight from buffers. `pyarrow.array` imports pandas wherever it is installed, which takes as long as
extracting half an hour of speech."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def _validity(valid: np.ndarray | None) -> pa.Buffer | None:
    return None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))


def _offsets(sizes: Sequence[int] | np.ndarray) -> pa.Buffer:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return pa.py_buffer(offsets)


def _lists(values: pa.Array, sizes: Sequence[int] | np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    buffers = [_validity(valid), _offsets(sizes)]
    return pa.Array.from_buffers(pa.list_(values.type), len(sizes), buffers, children=[values])


def numbers(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """NaN becomes null."""
    if values.dtype.kind == "f":
        valid = ~np.isnan(values)
    buffers = [_validity(valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def seconds(values: Sequence[float] | np.ndarray) -> pa.Array:
    """To the nanosecond: enough to hide the error of subtracting floats, and too little to move a time."""
    return numbers(np.round(values, 9))


def strings(values: Sequence[str | None]) -> pa.Array:
    # A file name may hold bytes that are not text.
    encoded = [value.encode(errors="backslashreplace") if value else b"" for value in values]
    valid = np.array([value is not None for value in values]) if None in values else None
    buffers = [_validity(valid), _offsets(list(map(len, encoded))), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def repeated(values: Sequence[str | None], counts: np.ndarray | int = 1) -> pa.DictionaryArray:
    """Each value `counts` times over, with its text stored once."""
    places = {value: code for code, value in enumerate(dict.fromkeys(value for value in values if value is not None))}
    indices = np.repeat(np.array([places.get(value, -1) for value in values], np.int32), counts)  # type: ignore[arg-type]
    return pa.DictionaryArray.from_arrays(numbers(indices, indices >= 0), strings(list(places)))


def vectors(matrix: np.ndarray) -> pa.Array:
    """A list for each row, or null where the whole row is NaN."""
    valid = ~np.isnan(matrix).all(axis=1)
    return _lists(numbers(matrix[valid].ravel()), valid * matrix.shape[1], valid)


def string_lists(rows: Sequence[Sequence[str]]) -> pa.Array:
    return _lists(strings([value for row in rows for value in row]), list(map(len, rows)))


def codes(column: pa.DictionaryArray) -> np.ndarray:
    """Each row's place in the dictionary; -1 for a null, as `repeated` leaves it."""
    return np.frombuffer(column.indices.buffers()[1], np.int32, len(column), 4 * column.offset)


def text_bytes(column: pa.DictionaryArray) -> np.ndarray:
    """How long each row's text is; 0 for a null."""
    values = column.dictionary
    sizes = np.diff(np.frombuffer(values.buffers()[1], np.int32, len(values) + 1))
    return np.append(sizes, 0)[codes(column)]
