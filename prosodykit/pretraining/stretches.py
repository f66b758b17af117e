"""Which audio to train on. However large the table, only a bounded, seeded sample of its utterances is ever held."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit.errors import ProsodyError
from prosodykit.reading.words import TableSource

LONGEST_S = 20.0

_BATCH_ROWS = 1 << 17
_MOST_UTTERANCES = 200_000
_MOST_STRETCHES = 500_000
_KEYS = ("utterance", "audio_path", "channel", "speaker", "recording")
_TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(_KEYS, pl.String),
    "channel": pl.Int32,
    "start_s": pl.Float64,
    "end_s": pl.Float64,
}
_EDGES = (pl.col("start_s").min(), pl.col("end_s").max())


def choose_stretches(source: TableSource, most_s: float, seed: int) -> tuple[pl.DataFrame, int, bool]:
    """Up to `most_s` of stretches, in the order of their files; how many words have no audio or no times; and whether
    the stretches are only a sample. A stretch is an utterance, or an equal part of a long one."""
    held, unheard, is_sample = None, 0, False
    for words in _batches(source):
        heard = words.filter(
            pl.col("audio_path").str.strip_chars() != "",
            pl.col("end_s").is_finite(),
            pl.col("start_s").is_between(0, pl.col("end_s")),
        )
        unheard += len(words) - len(heard)
        # An utterance's lot depends on its name alone, so one that has been dropped never comes back in part.
        found = heard.group_by(_KEYS).agg(_EDGES)
        found = found.with_columns(lot=_lots(found["utterance"], seed))
        held = pl.concat([found] if held is None else [held, found])
        held = held.group_by(_KEYS).agg(*_EDGES, pl.first("lot"))
        is_sample |= len(held) > _MOST_UTTERANCES
        held = held.sort("lot", *_KEYS).head(_MOST_UTTERANCES)
    if held is None or held.is_empty():
        raise ProsodyError(
            f"{source.name} has no rows with both audio and times. Pretraining reads audio, so extract a corpus that "
            "has some. It needs no transcripts."
        )
    length_s = pl.col("end_s") - pl.col("start_s")
    parts = (length_s / LONGEST_S).ceil().clip(1, most_s / LONGEST_S + 1).cast(pl.Int64)
    is_sample |= held.select(parts.sum()).item() > _MOST_STRETCHES
    held = held.filter(parts.cum_sum() - parts < _MOST_STRETCHES)
    held = held.with_columns(part=pl.int_ranges(parts), length_s=(length_s / parts).clip(0, LONGEST_S)).explode("part")
    held = held.with_columns(start_s=pl.col("start_s") + pl.col("part") * pl.col("length_s"))
    chosen = held[np.random.default_rng(seed).permutation(len(held))].filter(pl.col("length_s").cum_sum() <= most_s)
    chosen = chosen.sort("audio_path", "start_s", "utterance", maintain_order=True).select(
        *_KEYS, "start_s", "length_s"
    )
    return chosen, unheard, is_sample or len(chosen) < len(held)


def _batches(source: TableSource) -> Iterator[pl.DataFrame]:
    """The columns that place a word in its audio. One that the table lacks is null."""
    present = [name for name in _TYPES if name in source.schema.names]
    typed = [(pl.col(name) if name in present else pl.lit(None)).cast(to).alias(name) for name, to in _TYPES.items()]
    try:
        if isinstance(source.origin, Path):
            batches = pq.ParquetFile(source.origin).iter_batches(_BATCH_ROWS, columns=present)
        else:
            batches = source.origin.select(present).to_batches(_BATCH_ROWS)
        for batch in batches:
            yield pl.DataFrame(batch).select(typed)
    except (OSError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise ProsodyError(f"{source.name} does not read as a word table: {cause}. Extract it again.") from error


def _lots(names: pl.Series, seed: int) -> pl.Series:
    """Polars's own hash may change with its version."""
    digests = b"".join(hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest() for name in names)
    return pl.Series(np.frombuffer(digests, "<u8"))
