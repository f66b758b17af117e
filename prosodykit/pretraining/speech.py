"""The speech to train on: a bounded, seeded sample of the table's audio, its frame tracks, and a held-out part."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit.encoders.space import read_tracks
from prosodykit.errors import ProsodyError
from prosodykit.features.frames import F0, FRAME_RATE_HZ
from prosodykit.pretraining.sizes import Size
from prosodykit.progress import Progress
from prosodykit.reading.clips import Clip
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
LEAST_S = 60.0

_HELD_OUT_SHARE = 0.05
_LEAST_GROUPS = 10
# `Clip.read` adds margins and padding: at most this much, and some of it even past the end of a file.
_ADDED_S = 0.65
_LEAST_VOICED = 0.02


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
    chosen = chosen.sort("audio_path", "start_s", "utterance", maintain_order=True)
    return chosen.select(*_KEYS, "start_s", "length_s"), unheard, is_sample or len(chosen) < len(held)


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


@dataclass(frozen=True)
class Speech:
    """Stretch `i` is `tracks[firsts[i] : firsts[i] + lengths[i]]`. Tracks are float16."""

    tracks: np.ndarray
    firsts: np.ndarray
    lengths: np.ndarray

    @property
    def duration_s(self) -> float:
        return float(self.lengths.sum()) / FRAME_RATE_HZ

    @cached_property
    def ends(self) -> np.ndarray:
        """Where each stretch would end if they lay end to end."""
        return self.lengths.cumsum()

    def only(self, kept: np.ndarray) -> "Speech":
        return Speech(self.tracks, self.firsts[kept], self.lengths[kept])


def read_speech(stretches: pl.DataFrame, size: Size, progress: Progress) -> tuple[Speech, pl.DataFrame, dict[str, str]]:
    """The speech; the stretches that it holds; and what is wrong with each file that could not all be read."""
    room = int((stretches["length_s"].to_numpy() + _ADDED_S).sum() * FRAME_RATE_HZ)
    tracks, lengths = np.empty((room, size.channels), np.float16), np.zeros(len(stretches), int)
    problems: dict[str, str] = {}
    filled = voiced = 0
    progress.start("Reading audio", len(stretches))
    rows = stretches.select("audio_path", "channel", "start_s", "length_s").iter_rows()
    for index, (path, channel, start_s, length_s) in enumerate(rows):
        progress.advance()
        try:
            found = _read(Clip(path, channel, np.array([[start_s, start_s + length_s]])), size)
        except ProsodyError as error:
            problems.setdefault(path, str(error))
            continue
        tracks[filled : filled + len(found)], lengths[index] = found, len(found)
        filled, voiced = filled + len(found), voiced + np.isfinite(found[:, F0]).sum()
    if filled < LEAST_S * FRAME_RATE_HZ:
        cause = f" Files that could not be read: {len(problems):,}. {next(iter(problems.values()))}" if problems else ""
        remedy = "If the corpus has moved, extract it again." if problems else "Give a larger corpus."
        raise ProsodyError(
            f"Pretraining needs at least {LEAST_S:.0f} s of speech, and the table gave {filled // FRAME_RATE_HZ} s."
            f"{cause} {remedy}"
        )
    if voiced < _LEAST_VOICED * filled:
        raise ProsodyError("The table's audio has almost no voiced frames. Check that it is speech, and not whispered.")
    speech = Speech(tracks[:filled], lengths.cumsum() - lengths, lengths)
    return speech.only(lengths > 0), stretches.filter(lengths > 0), problems


def _read(clip: Clip, size: Size) -> np.ndarray:
    tracks, start_s = read_tracks(clip, size.smoothing_s)
    if start_s + len(tracks) / FRAME_RATE_HZ < clip.spans_s[0, 1] - 0.1:
        raise ProsodyError(
            f"{clip.path} ends before {clip.spans_s[0, 1]:.2f} s, where the table has speech. "
            "Check that the two belong together."
        )
    return tracks


def hold_out(speech: Speech, stretches: pl.DataFrame, seed: int) -> tuple[np.ndarray, str]:
    """A mask of about a twentieth of the speech, and the unit that it keeps whole: the largest that there are enough
    of. A speaker or recording with over a tenth of the speech is too valuable to go."""
    rng, total = np.random.default_rng(seed), speech.lengths.sum()
    for unit in ("speaker", "recording", "stretch"):
        names = np.arange(len(stretches)) if unit == "stretch" else stretches[unit].fill_null("").rank("dense") - 1
        groups = np.asarray(names, int)
        shares = np.bincount(groups, speech.lengths) / total
        order = rng.permutation(len(shares))
        small = order[shares[order] <= max(2 * _HELD_OUT_SHARE, shares.min())]
        if len(small) >= _LEAST_GROUPS and shares[small].sum() >= _HELD_OUT_SHARE:
            break
    return np.isin(groups, small[: np.searchsorted(shares[small].cumsum(), _HELD_OUT_SHARE) + 1]), unit
