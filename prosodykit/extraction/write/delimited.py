"""The word table as CSV or TSV, for R and spreadsheets: no lists, and no text that passes for something else."""

from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from prosodykit import table
from prosodykit.extraction import arrays

# A spreadsheet runs what starts with = + - or @, and R reads NA as missing, quoted or not. Text that already has
# apostrophes before either gets one more, so that taking one away always restores it.
_MISREAD = r"^('*(?:\s*[=+\-@]|[\t\r]|NA$))"
_WIDTHS = {
    "f0_contour_st": table.CONTOUR_POINTS,
    "energy_contour_db": table.CONTOUR_POINTS,
    "timbre": table.TIMBRE_SIZE,
}


def write_flat(file: IO[bytes], delimiter: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> int:
    """Returns how many cells were given an apostrophe."""
    names = kept_as_text(arrays.strings(_names(schema))).to_pylist()
    marked = 0
    for number, batch in enumerate(batches):
        columns = list(_columns(batch))
        for index, column in enumerate(columns):
            if column.type == pa.string():
                columns[index] = kept_as_text(column)
                marked += pc.not_equal(column, columns[index]).true_count
        options = csv.WriteOptions(include_header=not number, delimiter=delimiter)
        csv.write_csv(pa.RecordBatch.from_arrays(columns, names=names), file, options)
    return marked


def kept_as_text(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, pattern=_MISREAD, replacement=r"'\1", max_replacements=1)


def _names(schema: pa.Schema) -> list[str]:
    own = [
        f"{name}_{point + 1}" if name in _WIDTHS else name
        for name in table.SCHEMA.names
        for point in range(_WIDTHS.get(name, 1))
    ]
    return own + table.label_columns(schema.names[len(table.SCHEMA) :], own)


def _columns(batch: pa.RecordBatch) -> Iterator[pa.Array]:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name == "flags":
            yield pc.binary_join(column, arrays.strings([";"])[0])
        elif name in _WIDTHS:
            values, known = column.flatten(), arrays.known(column)
            firsts = np.maximum(np.cumsum(known) - 1, 0) * _WIDTHS[name]
            yield from (values.take(arrays.numbers(firsts + point, known)) for point in range(_WIDTHS[name]))
        else:
            yield column
