"""The files that extraction writes: the table, and the list of problems beside it."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit.corpus.formats.sheets import is_word_table
from prosodykit.corpus.scan import File, split_name
from prosodykit.errors import ProsodyError, UsageError
from prosodykit.extraction.summary import Summary
from prosodykit.files import atomic

_GROUP_BYTES = 6 << 20
_PROBLEMS_TITLE = "Problems found by prosodykit extract\n"


def check_not_input(out: Path, files: list[File], labels: Path | None) -> None:
    """Refuse an output that would replace something other than an earlier output."""
    if out.exists() and out.stat().st_size:
        inputs = [] if is_word_table(str(out)) else [file.path for file in files]
        real = os.path.realpath(out)
        if any(os.path.realpath(path) == real for path in (*inputs, *([str(labels)] if labels else []))):
            raise ProsodyError(f"{out} is one of the inputs, and would be overwritten. Give the output another name.")
    if split_name(out.name)[1] not in ("", ".parquet"):
        raise UsageError(f"{out} would hold a Parquet table, whatever its name says. Name it {out.stem}.parquet.")


def write_table(out: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    texts = [field.name for field in schema if field.type == pa.string()]
    # Bounds on long texts and on vectors help no query, and finding them is a third of the time.
    searched = [field.name for field in schema if field.name not in ("text", "tree") and not field.type.num_fields]
    with (
        atomic(out) as draft,
        draft.open("wb") as file,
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


def write_problems(out: Path, summary: Summary) -> Path | None:
    """List every problem in `NAME.problems.txt`, or remove the list that an earlier run left."""
    path = out.with_name(f"{out.stem}.problems.txt")
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(_PROBLEMS_TITLE.encode())):
        return None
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
