"""The pages of an xlsx, xls or ods workbook, as rows of text.

The reader holds a page as one rectangle, and aborts the process if that does not fit in memory. So a workbook's size is
checked first.
"""

import io
import re
import zipfile
from xml.parsers import expat

from prosodykit.corpus.formats.decoding import composed, read_bytes
from prosodykit.corpus.limits import MAX_COPIED_CELLS, MAX_FILE_BYTES, check_table_size
from prosodykit.errors import ProsodyError

# An xlsx cell that holds something. One that is only formatted closes its own tag.
_XLSX_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]*+)(\d++)[^<>]*+(?<!/)>""")
_ODS_PART = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)([\s/][^<>]*+)?>")
_ODS_REPEATS = re.compile(rb"""-repeated=["']\+?(\d+)""")


def read_pages(path: str) -> dict[str, list[list[str]]]:
    import fastexcel

    content = read_bytes(path)
    if zipfile.is_zipfile(io.BytesIO(content)):
        _check_archive(path, content)
    book = fastexcel.read_excel(content)
    pages = {}
    for name in book.sheet_names:
        page = book.load_sheet(name, header_row=None, dtypes="string").to_arrow()
        rows = zip(*(column.to_pylist() for column in page.columns), strict=True)
        pages[name] = [[composed(cell or "") for cell in row] for row in rows if any(row)]
    return pages


def _check_archive(path: str, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise ProsodyError(f"{path} unpacks to over 1 GiB, the limit for a workbook. Save it as CSV or Parquet.")
        for member in archive.infolist():
            with archive.open(member) as file:
                # The declared size bounds the reading, and a member that outruns it fails its checksum.
                xml = file.read(member.file_size + 1)
            is_ods = member.filename == "content.xml"
            check_table_size(path, *(_ods_extent(path, xml) if is_ods else _xlsx_extent(xml)))
            if is_ods:
                # The reader never returns from a table that is left open.
                expat.ParserCreate().Parse(xml, True)


def _xlsx_extent(xml: bytes) -> tuple[int, int]:
    """The last row and column that hold anything."""
    letters, rows = set(), 0
    for cell in _XLSX_CELL.finditer(xml):
        letters.add(cell[1])
        rows = max(rows, int(cell[2][:18]))
    columns = 0
    for letter in max((name.upper() for name in letters), key=lambda name: (len(name), name), default=b"")[:12]:
        columns = 26 * columns + letter - ord("A") + 1
    return rows, columns


def _ods_extent(path: str, xml: bytes) -> tuple[int, int]:
    """The same for the largest page, where a row or a cell says how many times it repeats."""
    rows = columns = row = column = height = copies = 0
    largest = (0, 0)
    for part in _ODS_PART.finditer(xml):
        kind, attributes = part.groups(b"")
        count = int(repeats[1][:18]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
        if kind == b"table":
            rows = columns = row = 0
        elif kind == b"table-row":
            row, column, height = row + count, 0, count
        else:
            column += count
            if b"value" in attributes or b"formula" in attributes:
                copies += height * count - 1
                rows, columns = row, max(columns, column)
                largest = (rows, columns) if rows * columns > largest[0] * largest[1] else largest
    if copies > MAX_COPIED_CELLS:
        raise ProsodyError(
            f"{path} repeats its filled cells {copies:,} times, and the limit is {MAX_COPIED_CELLS:,}. Save it as CSV."
        )
    return largest
