"""Tables with a column of audio: Hugging Face datasets and their Parquet shards, data frames, and arrays.

Audio that a table holds is written to a folder that lasts for the run, so that it is read as any file is.
"""

import io
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from math import nan
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from prosodykit.corpus.audio import AUDIO_SUFFIXES, open_audio
from prosodykit.corpus.formats.decoding import content_digest
from prosodykit.corpus.formats.tables.manifests import Entry
from prosodykit.corpus.formats.tables.sheets import Sheet, cell_text, find_column, parquet_schema
from prosodykit.corpus.formats.tables.timed_words import units_per_second
from prosodykit.corpus.token_tracks import grouped
from prosodykit.errors import ProsodyError, UsageError
from prosodykit.files import unwritable

# Stores audio under a name's suffix, and returns the path.
Store = Callable[[bytes, str], str]
_Row = dict[str, Any]

_AUDIO_COLUMNS = ("audio", "audiopath", "audiofilepath", "audiofile", "wav", "path", "filepath", "file", "filename")
_NAME_COLUMNS = ("file", "filename", "path", "id", "audioid", "utteranceid", "uttid", "name")
_RATE_COLUMNS = ("samplingrate", "samplerate", "sr")
_BATCH_ROWS = 16
_MOST_CHANNELS = 64
# Floats can pass full scale, but by 40 dB only if they are integers that were never scaled.
_LOUDEST = 100
# A clip that was cut by its times has their length to within this.
_CUT_SLACK_S = 0.25


def store_in(folder: Callable[[], Path]) -> Store:
    """A file is named by its content, so that a run that resumes finds the same names."""

    def store(content: bytes, suffix: str) -> str:
        path = folder() / (content_digest(content).decode() + suffix)
        try:
            path.write_bytes(content)
        except OSError as error:
            raise unwritable(path, error) from error
        return str(path)

    return store


def is_shard(path: str) -> bool:
    schema = parquet_schema(path)
    kinds = {name: feature.get("_type") for name, feature in _features(schema).items()}
    return any(
        pa.types.is_struct(field.type)
        and not {"bytes", "array"}.isdisjoint(part.name for part in field.type)
        and kinds.get(field.name) not in ("Image", "Pdf")
        for field in schema
    )


def read_shard(path: str, store: Store) -> list[Entry]:
    try:
        with Path(path).open("rb") as file:
            shard = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            rows = _arrow_rows(shard.iter_batches(_BATCH_ROWS), _features(shard.schema_arrow))
            return table_entries(rows, path, store, Path(path).stem + "-")
    except (pa.ArrowException, UnicodeError, OSError) as error:
        raise ProsodyError(f"{path} cannot be read ({str(error).strip()[:200]}). Download it again.") from error


def _features(schema: pa.Schema) -> dict[str, _Row]:
    """What Hugging Face notes of each column."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: feature for name, feature in features.items() if isinstance(feature, dict)}
    return {}


def _arrow_rows(batches: Iterable[pa.Table | pa.RecordBatch], features: Mapping[str, _Row]) -> Iterator[_Row]:
    """A class is stored as its number, and -1 is none."""
    classes = {name: dict(enumerate(one["names"])) for name, one in features.items() if "names" in one}
    pictures = [name for name, one in features.items() if one.get("_type") in ("Image", "Pdf")]
    for batch in batches:
        for row in batch.drop_columns([name for name in pictures if name in batch.schema.names]).to_pylist():
            yield row | {name: names.get(row[name]) for name, names in classes.items() if name in row}


def is_table(given: Any) -> bool:
    return hasattr(given, "columns") or hasattr(given, "features")


def table_rows(table: Any) -> Iterator[_Row] | None:
    """The rows of a dataset or a data frame, with no audio decoded. None for anything else."""
    if hasattr(table, "with_format") and hasattr(table, "iter"):
        features = _features(table.features.arrow_schema) if table.features else {}
        # A stream would else decode its audio.
        plain = table.decode(False) if hasattr(table, "decode") and table.features else table
        return _arrow_rows(plain.with_format("arrow").iter(_BATCH_ROWS), features)
    if isinstance(table, pa.Table):
        return _arrow_rows(table.to_batches(_BATCH_ROWS), _features(table.schema))
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        # A pandas index counts if it has a name, or holds names.
        counts = table.index.names == [None] and table.index.dtype.kind in "iu"
        frame = table.reset_index(drop=counts or all(name in table.columns for name in table.index.names))
        # pandas turns whole numbers into floats where one is missing.
        typed = {name: one.convert_dtypes() if one.hasnans else one for name, one in frame.items()}
        columns = {str(name): one.astype(object).where(one.notna(), None).tolist() for name, one in typed.items()}
    elif hasattr(table, "get_columns"):
        columns = {column.name: column.to_list() for column in table.get_columns()}
    else:
        return None
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def table_sheet(table: Any) -> Sheet:
    """A data frame of labels, as if it had been read from a file."""
    if (rows := table_rows(table)) is None:
        raise UsageError(f"labels is a {type(table).__name__}. Give a file's path, or a data frame.")
    cells = (cell for row in rows for cell in row.items())
    return grouped((name, cell_text(value.get("path") if is_held(value) else value)) for name, value in cells)


def is_held(value: Any) -> bool:
    """Whether `value` is audio as Hugging Face stores it."""
    return isinstance(value, Mapping) and not {"bytes", "array"}.isdisjoint(value)


def table_entries(
    rows: Iterable[_Row], source: str, store: Store, prefix: str = "", sample_rate: float | None = None
) -> list[Entry]:
    """An entry for each row. Audio with no name of its own gets `prefix` and its row's number, from 0.

    `sample_rate` is for the arrays that state none.
    """
    entries = []
    column = None
    for number, row in enumerate(rows):
        column = column or _audio_column(row)
        cells = {name: cell_text(value) for name, value in row.items() if name != column and _is_plain(value)}
        rate = row.get(find_column(row, _RATE_COLUMNS) or "", sample_rate)
        try:
            content, path = _audio(row.get(column or ""), rate)
        except (TypeError, ValueError, OverflowError, soundfile.LibsndfileError) as error:
            raise UsageError(f"The audio in row {number} of {source} cannot be used: {error}") from error
        if content is None:
            obstacle = None if path else "is missing from its row"
            entries.append(Entry(path or f"row {number}", cells, obstacle=obstacle))
            continue
        name = (path or cells.get(find_column(cells, _NAME_COLUMNS) or "") or f"{prefix}{number}").replace("\\", "/")
        suffix = suffix if (suffix := Path(name).suffix.lower()) in AUDIO_SUFFIXES else ""
        stem = name.rpartition("/")[2][: -len(suffix) or None].strip(". ") or f"{prefix}{number}"
        entries.append(Entry(stem, cells, unpacked=store(content, suffix)))
    if not entries:
        raise ProsodyError(f"{source} has no rows. Give one with a row for each clip.")
    if column is None:
        raise UsageError(
            f"{source} has no column of audio; its columns are {', '.join(row)}. "
            "Name the column of paths, bytes or samples 'audio'."
        )
    return _with_times(entries)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def _audio_column(row: _Row) -> str | None:
    held = [name for name, value in row.items() if is_held(value)]
    named = [name for name, value in row.items() if isinstance(value, str | os.PathLike)]
    paths = [name for name in named if Path(row[name]).suffix.lower() in AUDIO_SUFFIXES]
    return (
        find_column(row, _AUDIO_COLUMNS[:1])
        or next(iter(held), None)
        or find_column(paths, _AUDIO_COLUMNS)
        or next(iter(paths), None)
        or find_column(row, _AUDIO_COLUMNS)
    )


def _audio(cell: Any, rate: Any) -> tuple[bytes | None, str | None]:
    """The content of a file, and its path. Either may be missing."""
    if isinstance(cell, Mapping):
        path = cell_text(cell.get("path"))
        if cell.get("array") is not None:
            return _encoded(cell["array"], cell.get("sampling_rate") or rate), path
        return None if cell.get("bytes") is None else bytes(memoryview(cell["bytes"])), path
    if isinstance(cell, bytes):
        return cell, None
    if _is_plain(cell):
        return None, os.fspath(cell) if isinstance(cell, os.PathLike) else cell_text(cell)
    return _encoded(*(samples_and_rate(cell) or (cell, rate))), None


def samples_and_rate(pair: Any) -> tuple[Any, Any] | None:
    """Audio libraries return these two in either order."""
    if isinstance(pair, tuple | list) and len(pair) == 2 and not any(isinstance(one, str | Path) for one in pair):
        for samples, rate in (pair, pair[::-1]):
            if isinstance(rate, Real) and isinstance(samples, Iterable):
                return samples, rate
    return None


def _encoded(given: Any, rate: Any) -> bytes:
    if not (isinstance(rate, Real) and float(rate) > 0 and float(rate).is_integer()):
        raise ValueError(f"its sample rate is {rate}. Give a whole number of Hz, as in (samples, 16000).")
    samples = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if samples.ndim == 2 and len(samples) < samples.shape[1]:
        samples = samples.T
    if samples.ndim not in (1, 2) or samples[:1].size > _MOST_CHANNELS:
        raise ValueError(f"its shape is {samples.shape}. Give one recording, as [samples] or [channels, samples].")
    if samples.dtype in (np.int16, np.int32):
        samples = samples / -float(np.iinfo(samples.dtype).min)
    elif samples.dtype.kind != "f":
        raise ValueError(f"its samples are {samples.dtype}. Give floats with full scale at 1, int16 or int32.")
    elif (peak := np.abs(samples).max(initial=0)) > _LOUDEST:
        raise ValueError(f"its samples reach {peak:,.0f}, and full scale is 1. Divide 16-bit values by 32768.")
    soundfile.write(file := io.BytesIO(), samples.astype(np.float32), int(float(rate)), "FLOAT", format="WAV")
    return file.getvalue()


def _with_times(entries: list[Entry]) -> list[Entry]:
    """Times give a stretch of the row's file. A clip's own times tell where it was cut from, and stay labels."""
    names = entries[0].cells
    start = find_column(names, ("start", "starts", "starttime", "begintime", "offset", "startms"))
    end = find_column(names, ("end", "ends", "endtime", "endms"))
    stop = end or find_column(names, ("duration", "durations", "durationms"))
    files = Counter(entry.audio for entry in entries if not entry.unpacked)
    if not (start and stop and files):
        return entries

    def timed(entry: Entry) -> Entry:
        cells = dict(entry.cells)
        start_s, stop_s = (float(cells.pop(name, None) or nan) / units_per_second(name) for name in (start, stop))
        return replace(entry, cells=cells, start_s=start_s, end_s=stop_s if end else start_s + stop_s)

    shared = max(files.values()) > 1
    try:
        stretches = list(map(timed, entries))
    except ValueError as error:
        if shared:
            raise UsageError(f"A time in '{start}' or '{stop}' is not a number ({error}). Give seconds.") from error
        return entries
    return stretches if shared or _are_excerpts(stretches[:_BATCH_ROWS]) else entries


def _are_excerpts(entries: list[Entry]) -> bool:
    """Whether these times lie inside their files, and are not just the files' lengths."""
    spare_s = []
    for entry in entries:
        with suppress(ProsodyError), open_audio(entry.unpacked or entry.audio) as audio:
            if entry.end_s > audio.duration_s + _CUT_SLACK_S:
                return False
            spare_s.append(audio.duration_s - (entry.end_s - entry.start_s))
    return any(one_s > _CUT_SLACK_S for one_s in spare_s)
