"""Writing the table, and the list of problems beside it."""

import gzip
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit.extraction.summary import Summary
from prosodykit.extraction.write.second_pass import TableParts
from prosodykit.files import atomic

_GROUP_BYTES = 6 << 20
_PROBLEMS_TITLE = "Problems found by prosodykit extract\n"
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def delimiter_of(out: Path) -> str | None:
    return _DELIMITERS.get(Path(out.name.lower().removesuffix(".gz")).suffix)


def write_output(out: Path, parts: TableParts, summary: Summary) -> None:
    """Write the table in the format that its name says, and the problems beside it."""
    with atomic(out) as draft, draft.open("wb") as file:
        if delimiter := delimiter_of(out):
            from prosodykit.extraction.write.delimited import write_flat

            packed = out.suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", 1, file, mtime=0) if packed else nullcontext(file) as stream:
                summary.marked = write_flat(stream, delimiter, parts.columns, parts.schema, parts.batches())  # type: ignore[arg-type]
        else:
            _write_parquet(file, parts.schema, parts.batches())
        # The parts are deleted next, so the table must be on the disk, and not only promised to it.
        file.flush()
        os.fsync(file.fileno())
        summary.problems_file = _write_problems(out, summary)


def _write_parquet(file: IO[bytes], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    texts = [field.name for field in schema if field.type == pa.string()]
    # Bounds on long texts and on vectors help no query, and finding them is a third of the time.
    searched = [field.name for field in schema if field.name not in ("text", "tree") and not field.type.num_fields]
    with (
        pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=texts, write_statistics=searched) as writer,
        # Arrow encodes one group, without the interpreter's lock, while the next is made.
        ThreadPoolExecutor(1) as encoder,
    ):
        pending = None
        for group in _row_groups(batches):
            if pending:
                pending.result()
            pending = encoder.submit(writer.write_table, group)
        if pending:
            pending.result()


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        group.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= _GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)


def problems_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.problems.txt")


def _write_problems(out: Path, summary: Summary) -> Path | None:
    """List every problem in `NAME.problems.txt`, or remove the list that an earlier run left."""
    path = problems_path(out)
    try:
        if path.exists() and not (path.is_file() and path.read_bytes().startswith(_PROBLEMS_TITLE.encode())):
            return None
    except OSError:
        return None  # They are all shown on screen instead.
    if not summary.problems:
        path.unlink(missing_ok=True)
        return None
    lines = [_PROBLEMS_TITLE]
    for kind, problems in summary.by_kind().items():
        lines.append(f"\n{kind} ({len(problems):,})\n")
        for problem in problems:
            lines += [f"  {problem.message}\n", *(f"    {item}\n" for item in problem.items)]
    with atomic(path) as draft:
        draft.write_bytes("".join(lines).encode(errors="backslashreplace"))
    return path
