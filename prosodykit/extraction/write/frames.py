"""Frame tracks as Parquet, one file a recording."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from prosodykit import features
from prosodykit.corpus.output_files import file_for, write_file
from prosodykit.corpus.recording import Recording
from prosodykit.extraction import arrays
from prosodykit.features.frames import FRAME_RATE_HZ
from prosodykit.table.schema import metadata, schema_of

_GROUP_FRAMES = 100_000
_FRAME_OPTIONS = {"compression": "zstd", "use_dictionary": ["recording", "channel"], "write_statistics": ["time_s"]}


def frames_path(folder: Path, recording: Recording) -> Path:
    return file_for(folder, recording.name, ".parquet")


def write_frames(
    folder: Path,
    recording: Recording,
    channels: Iterable[tuple[int | None, features.Frames]],
    settings: Mapping[str, Any],
) -> None:
    """A row for each frame of each channel that gave words."""
    schema = schema_of("frame").with_metadata(metadata(settings))
    with write_file(frames_path(folder, recording)) as file, pq.ParquetWriter(file, schema, **_FRAME_OPTIONS) as writer:
        for channel, frames in channels:
            for first in range(0, frames.tracks.shape[1], _GROUP_FRAMES):
                some = replace(frames, tracks=frames.tracks[:, first : first + _GROUP_FRAMES])
                count = some.tracks.shape[1]
                columns = {
                    "recording": arrays.repeated([recording.name], count).dictionary_decode(),
                    "channel": arrays.numbers(
                        np.full(count, channel or 0, np.int32), np.full(count, channel is not None)
                    ),
                    "time_s": arrays.numbers((np.arange(count) + first + 0.5) / FRAME_RATE_HZ),
                    "intensity_db": arrays.numbers(some.intensity_db),
                    **dict(zip(features.TIMBRE_TRACKS, map(arrays.numbers, some.timbre.T), strict=True)),
                    **{name: arrays.numbers(some.track(name)) for name in some.own_tracks},
                }
                writer.write_batch(pa.RecordBatch.from_arrays([columns[name] for name in schema.names], schema=schema))
