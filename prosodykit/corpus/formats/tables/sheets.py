"""Tables as people save them: CSV, TSV, xlsx, JSON, JSON Lines and Parquet, all read into columns of text.

An empty cell is None. Which columns are numbers is decided later, over the whole corpus.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit.corpus.formats.decoding import composed, parse_json, read_text
from prosodykit.corpus.formats.tables.workbooks import read_pages
from prosodykit.corpus.labels import MISSING
from prosodykit.corpus.limits import MAX_CELLS, MAX_FILE_BYTES, MAX_PARQUET_CELLS, check_table_size
from prosodykit.errors import ProsodyError

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".parquet")
# The column that holds the keys of a JSON object.
JSON_KEY = "key"

Sheet = dict[str, list[str | None]]

_DELIMITERS = "\t;,|"
_TOP_ROWS = 30
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}([. \xa0\u202f]\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?")


def plain_name(name: str) -> str:
    """A column's name without its case, spaces and marks, for comparing."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The column with the earliest of the `wanted` plain names."""
    plain = {plain_name(name): name for name in reversed(list(names))}
    return next((plain[name] for name in wanted if name in plain), None)


def read_sheet(path: str, *, top_only: bool = False) -> Sheet:
    """The columns of a table by their names. `top_only` is enough to learn the names."""
    suffix = Path(path).suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _json(path)
    if suffix not in (".parquet", ".xlsx", ".xls", ".ods"):
        return _delimited(path, top_only)
    try:
        return _parquet(path, top_only) if suffix == ".parquet" else _workbook(path)
    except ProsodyError:
        raise
    except BaseException as error:
        # Each library has its own errors, and a panic in one written in Rust is not even an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = str(error).strip().partition("\n")[0]
        raise ProsodyError(f"{path} is not a readable {suffix[1:]} file ({cause}). Save it again.") from error


def parquet_schema(path: str) -> pa.Schema:
    """An empty schema for a file that is not Parquet."""
    try:
        with Path(path).open("rb") as file:
            return pq.read_schema(file)
    except (OSError, ValueError):
        return pa.schema([])


def cell_text(value: Any) -> str | None:
    if isinstance(value, str):
        return composed(value).strip() or None
    if value is None or value != value:
        return None
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict | bool) else str(value)


def _parquet(path: str, top_only: bool) -> Sheet:
    with Path(path).open("rb") as file:
        parquet = pq.ParquetFile(file)
        if top_only:
            return {name: [] for name in parquet.schema_arrow.names}
        groups = [parquet.metadata.row_group(group) for group in range(parquet.num_row_groups)]
        check_table_size(path, sum(group.num_rows for group in groups), len(parquet.schema), MAX_PARQUET_CELLS)
        if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
            raise ProsodyError(f"{path} unpacks to over 1 GiB, the limit for one file. Split it into several.")
        whole = parquet.read()
    # pandas saves its row numbers as a column.
    return {name: _cells(whole[name].combine_chunks()) for name in whole.column_names if name != "__index_level_0__"}


def _cells(column: pa.Array) -> list[str | None]:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return list(map(cell_text, column.to_pylist()))
    if is_float := pa.types.is_floating(column.type):
        column = column.cast(pa.string())  # its shortest spelling, so a 32-bit 0.68 stays 0.68
    # Each distinct value is converted and stored once.
    encoded = column.dictionary_encode(null_encoding="encode")
    values = encoded.dictionary.to_pylist()
    distinct = np.array(values if is_float else list(map(cell_text, values)), dtype=object)
    return distinct[np.from_dlpack(encoded.indices).astype(np.intp)].tolist()


def _workbook(path: str) -> Sheet:
    pages = read_pages(path)
    # Smaller pages are covers and notes, unless they go on under the same header.
    largest = max(pages, key=lambda name: sum(map(len, pages[name])))
    sheet = _columns(path, pages[largest], ",")
    alike = [name for name, page in pages.items() if any(sheet.keys() <= set(row) for row in page[:_TOP_ROWS])]
    if len(alike) > 1:
        raise ProsodyError(f"{path} has its columns on several sheets ({', '.join(alike)}). Put all the rows on one.")
    return sheet


def json_records(path: str) -> list[dict[str, Any]]:
    """The objects of a JSON or JSON Lines file, which may be gzipped."""
    document = _json_document(read_text(path).strip(), path)
    records = document if isinstance(document, list) else [document]
    if not all(isinstance(record, dict) for record in records):
        raise ProsodyError(f"{path} is not a list of records. Write one JSON object on each line.")
    return records


def _json_document(text: str, path: str) -> Any:
    lines = [line for line in re.split("[\r\n]", text) if line.strip()]
    if len(lines) > 1 and all(line.lstrip()[0] == "{" and line.rstrip()[-1] == "}" for line in lines[:2]):
        return [parse_json(line, f"{path}, record {number},") for number, line in enumerate(lines, 1)]
    return parse_json(text, path)


def _json(path: str) -> Sheet:
    text = read_text(path).strip()
    document = _json_document(text, path)
    if isinstance(document, dict) and not path.lower().endswith(".json"):
        document = [document]
    if isinstance(document, dict) and document and all(isinstance(value, list) for value in document.values()):
        columns = list(document.values())
        check_table_size(path, max(map(len, columns)), len(columns), max(MAX_CELLS, len(text)))
        wrapped = len(columns) == 1
        document = columns[0] if wrapped else [dict(zip(document, row, strict=True)) for row in zip_longest(*columns)]
    if isinstance(document, dict):
        document = [
            {JSON_KEY: key} | (row if isinstance(row, dict) else {"label": row}) for key, row in document.items()
        ]
    if not isinstance(document, list) or not all(isinstance(row, dict) for row in document):
        raise ProsodyError(f"{path} is not a table. Give a list of objects, or one object keyed by file name.")
    names = dict.fromkeys(name for row in document for name in row)
    check_table_size(path, len(document), len(names), max(MAX_CELLS, len(text)))
    return {name: [cell_text(row.get(name)) for row in document] for name in names}


def _delimited(path: str, top_only: bool) -> Sheet:
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        tops = {mark: list(islice(_rows(text[:200_000], mark), _TOP_ROWS)) for mark in _DELIMITERS}
        delimiter = max(tops, key=lambda mark: _regularity(tops[mark]))
        return _columns(path, tops[delimiter] if top_only else list(_rows(text, delimiter)), delimiter)
    except csv.Error as error:
        raise ProsodyError(f"{path} is not a readable table ({error}). Save it again as CSV.") from error


def _rows(text: str, delimiter: str) -> Iterable[list[str]]:
    lines = io.StringIO(text, newline="")
    # Many programs write TSV with no quoting, and there a cell can open a quotation that it does not close.
    unquoted = delimiter in "\t|" and re.search(r'(?m)(?:^|[\t|])"(?:[^"]|"")*+(?!"(?:[\t|\r\n]|\Z))', text)
    quoting = csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL
    rows = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type]
    return (row for row in rows if any(row))


def _regularity(rows: list[list[str]]) -> int:
    """How many rows have the commonest number of cells, among those that the delimiter splits at all."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return 2 * widths.total() + max(widths.values(), default=0)


def _columns(path: str, rows: list[list[str]], delimiter: str) -> Sheet:
    rows = [row for row in rows if "".join(row).strip()]
    if not rows:
        raise ProsodyError(f"{path} is empty. It needs a header row, then its data.")
    first = _header_row(rows[:_TOP_ROWS])
    header = [name.strip() for name in rows[first]]
    body = [row for row in rows[first + 1 :] if row != rows[first]]
    check_table_size(path, len(body), len(header), max(MAX_CELLS, sum(map(len, body))))
    for row in body:
        if len(row) > len(header) and "".join(row[len(header) :]).strip():
            raise ProsodyError(
                f"{path}: the row '{delimiter.join(row)[:80]}' has {len(row)} cells, but the header has {len(header)}. "
                f"Put quotes around cells that hold {delimiter!r}."
            )
    sheet: Sheet = {}
    for index, name in enumerate(header):
        cells = [row[index].strip() or None if index < len(row) else None for row in body]
        if name in sheet and cells != sheet[name]:
            raise ProsodyError(f"{path} has two columns named '{name}'. Rename one.")
        if name or (any(cells) and not _counts_rows(cells)):
            sheet[name or f"column_{index + 1}"] = _decimal_points(cells, delimiter)
    return sheet


def _counts_rows(cells: list[str | None]) -> bool:
    return any(all(cell == str(number) for number, cell in enumerate(cells, base)) for base in (0, 1))


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is about as full as the rows below it. Titles and notes above it fill a cell or two."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    for index, row in enumerate(rows):
        unnamed_first = len(row) > 2 and not row[0].strip()
        least = usual - 1 if unnamed_first else usual
        if filled[index] >= least and not row[0].startswith(("# ", "sep=")):
            return index
    return 0


def _decimal_points(cells: list[str | None], delimiter: str) -> list[str | None]:
    """A column of numbers with commas in them, respelled. One that reads both ways (1,234) stays as it is."""
    if not any("," in cell for cell in cells if cell):
        return cells
    numbers = [cell for cell in cells if cell and cell not in MISSING]
    comma, point = (all(map(pattern.fullmatch, numbers)) for pattern in (_DECIMAL_COMMA, _DECIMAL_POINT))
    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    if comma and (not point or delimiter == ";"):
        return [cell and re.sub(r"[. \xa0\u202f]", "", cell).replace(",", ".") for cell in cells]
    return [cell and cell.replace(",", "") for cell in cells] if point and not comma else cells
