"""The table as CSV or TSV, for R and spreadsheets: no lists, and no text that passes for something else."""

from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from prosodykit.extraction import arrays
from prosodykit.table.columns import Column
from prosodykit.table.schema import label_columns

# A spreadsheet runs what starts with = + - or @, and R reads NA as missing, quoted or not. Text that already has
# apostrophes before either gets one more, so that taking one away always restores it.
_MISREAD = r"^('*(?:\s*[=+\-@]|[\t\r]|NA$))"


def write_flat(
    file: IO[bytes], delimiter: str, declared: dict[str, Column], schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> int:
    """Returns how many cells were given an apostrophe."""
    names = kept_as_text(arrays.strings(_names(declared, schema))).to_pylist()
    marked = 0
    for number, batch in enumerate(batches):
        columns = list(_columns(batch, declared))
        for index, column in enumerate(columns):
            if column.type == pa.string():
                columns[index] = kept_as_text(column)
                marked += pc.not_equal(column, columns[index]).true_count
        options = csv.WriteOptions(include_header=not number, delimiter=delimiter)
        csv.write_csv(pa.RecordBatch.from_arrays(columns, names=names), file, options)
    return marked


def kept_as_text(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, pattern=_MISREAD, replacement=r"'\1", max_replacements=1)


def _names(declared: dict[str, Column], schema: pa.Schema) -> list[str]:
    own = [
        f"{name}_{point + 1}" if column.width > 1 else name
        for name, column in declared.items()
        for point in range(column.width)
    ]
    return own + label_columns(schema.names[len(declared) :], own)


def _columns(batch: pa.RecordBatch, declared: dict[str, Column]) -> Iterator[pa.Array]:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if not pa.types.is_list(column.type):
            yield column
        elif declared[name].kind == "strings":
            yield pc.binary_join(column, arrays.strings([";"])[0])
        else:
            points = arrays.numbers(np.arange(declared[name].width))
            yield from (pc.list_element(column, point) for point in points)
