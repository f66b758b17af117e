"""One utterance of a word table, with its sound measured again as `extract` measured it. Times are the recording's."""

import warnings
from difflib import get_close_matches
from heapq import nlargest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from prosodykit.errors import ProsodyError, UsageError
from prosodykit.reading.clips import OVERHANG_S
from prosodykit.reading.words import TableSource, Words
from prosodykit.table import stored_settings

_COLUMNS = (
    *("speaker", "utterance", "position", "word", "punctuation", "start_s", "end_s", "pause_after_s"),
    *("f0_mean_hz", "energy_mean_db", "flags", "audio_path", "channel"),
)
# With this much sound on either side, a stretch has the frames that it has inside the whole recording.
_CONTEXT_S = 2
_CHOICES = 5
_COMPARED = 2000


class MissingAudioWarning(UserWarning):
    """The table names audio that cannot be read, so only the table's own values are drawn."""


class Excerpt(NamedTuple):
    name: str
    words: Words
    tracker: str


class ExcerptAudio(NamedTuple):
    """Samples from `start_s` on, and their frames."""

    start_s: float
    samples: np.ndarray
    sample_rate: int
    times_s: np.ndarray
    f0_hz: np.ndarray
    energy_db: np.ndarray


def read_excerpt(table: Any, utterance: str) -> Excerpt:
    """The rows of the utterance that has this name, or whose name alone ends in it after a folder."""
    source = TableSource.open(table)
    columns = [name for name in _COLUMNS if name in source.schema.names]
    try:
        if isinstance(source.origin, Path):
            with pq.ParquetFile(source.origin) as file:
                groups = [_names(file.read_row_group(group, ["utterance"])) for group in range(file.num_row_groups)]
                name = _match(str(utterance), [name for own in groups for name in own], source.name)
                rows = file.read_row_groups([group for group, own in enumerate(groups) if name in own], columns)
        else:
            rows = source.origin.select(columns)
            name = _match(str(utterance), _names(rows), source.name)
    except (OSError, pa.ArrowException) as error:
        raise ProsodyError(f"{source.name} is damaged: {error} Copy it, or extract the corpus again.") from error
    chosen = np.flatnonzero(pc.equal(_utterances(rows), name).fill_null(False).to_numpy())
    # Polars hands over string views, which Arrow can slice but not filter or reorder.
    rows = rows.slice(chosen[0], chosen[-1] + 1 - chosen[0])
    words = TableSource.open(rows).read(columns)
    own = pc.equal(words.first("utterance").cast(pa.large_string()), name).to_numpy()
    return Excerpt(name, words.subset(own), str(stored_settings(source.schema).get("pitch", "native")))


def _utterances(rows: pa.Table) -> pa.ChunkedArray:
    column = rows["utterance"]
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column.cast(pa.large_string())


def _names(rows: pa.Table) -> list[str]:
    return _utterances(rows).unique().drop_null().to_pylist()


def _match(wanted: str, names: list[str], table_name: str) -> str:
    if wanted in names:
        return wanted
    names = list(dict.fromkeys(names))
    folded = wanted.casefold()
    tails = [name for name in names if f"/{name.casefold()}".endswith(f"/{folded}")]
    if len(tails) == 1:
        return tails[0]
    if not names:
        raise ProsodyError(f"{table_name} has no rows. Extract the corpus again.")
    near = tails or [name for name in names if folded in name.casefold()]
    if not near:
        # difflib is slow over a million names, so shared runs of three letters shorten the list first.
        runs = {folded[at : at + 3] for at in range(len(folded) - 2)}
        likely = nlargest(_COMPARED, names, key=lambda name: sum(map(name.casefold().__contains__, runs)))
        near = get_close_matches(wanted, likely, _CHOICES, cutoff=0.5)
    shown = ", ".join(f"'{name}'" for name in (near or names)[:_CHOICES])
    hint = f"Did you mean {shown}?" if near else f"Its column 'utterance' starts with {shown}."
    raise UsageError(f"{table_name} has no utterance '{wanted}'. {hint}")


def listen(excerpt: Excerpt, start_s: float, end_s: float) -> ExcerptAudio | None:
    """The sound of a stretch, on the channel and with the F0 tracker that made the table. None without audio."""
    path, channel = (excerpt.words.column(name)[0].as_py() for name in ("audio_path", "channel"))
    if path is None:
        return None
    from prosodykit.corpus.audio import read_audio
    from prosodykit.features import analyse

    # A whole second keeps the frames on the recording's own grid.
    first_s = max(0, int(start_s) - _CONTEXT_S)
    try:
        if not Path(path).is_file():
            raise ProsodyError(f"{path} is not there. If the corpus has moved, extract it again.")
        # pandas turns a column of integers with nulls into floats.
        side = None if channel is None or channel != channel else int(channel)
        samples, rate = read_audio(path, channel=side, start_s=first_s, end_s=max(end_s, first_s) + _CONTEXT_S)
        needed_s = min(end_s, excerpt.words.spans_s()[1][0])
        if not len(samples) or first_s + len(samples) / rate < needed_s - OVERHANG_S:
            raise ProsodyError(f"{path} ends before {needed_s:.2f} s. Check that it belongs to its alignment.")
    except ProsodyError as error:
        warnings.warn(f"{error} Only the table's values are drawn.", MissingAudioWarning, stacklevel=2)
        return None
    frames = analyse([samples], rate, pitch=excerpt.tracker)
    return ExcerptAudio(first_s, samples, rate, first_s + frames.times_s, frames.f0_hz, frames.intensity_db)
