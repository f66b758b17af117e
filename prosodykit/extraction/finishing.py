"""The second pass, over the parts and not the audio: values relative to each speaker, and a type for each label."""

import pickle
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa

from prosodykit import features, table
from prosodykit.corpus.label_values import MISSING, column_kind
from prosodykit.extraction import arrays, syllables
from prosodykit.extraction.parts import LABEL_MARK, Part

_LEVELS = [features.POOLED["f0_mean_hz"].start, features.POOLED["energy_mean_db"].start]
_LABEL_TYPES = {"text": pa.string(), "integer": pa.int64(), "decimal": pa.float64(), "boolean": pa.bool_()}


class Parts:
    """Holds the parts in `store`, a private temporary file, and only what the second pass needs in memory."""

    def __init__(self, store: IO[bytes]) -> None:
        self._store = store
        self._count = 0
        self._levels: dict[str, list[np.ndarray]] = {}
        self._kinds: dict[str, set[str]] = {}
        self._languages: syllables.Languages = Counter()

    @property
    def label_names(self) -> list[str]:
        return list(self._kinds)

    def add(self, part: Part) -> None:
        if part.batch is None:
            return
        pickle.dump((part.batch, part.pooled), self._store, pickle.HIGHEST_PROTOCOL)
        self._count += 1
        self._languages.update(part.languages)
        for name, kinds in part.label_kinds.items():
            self._kinds.setdefault(name, set()).update(kinds)
        if part.pooled is not None:
            speakers, codes = _speakers(part.batch)
            levels = part.pooled[:, _LEVELS]
            for code, speaker in enumerate(speakers):
                self._levels.setdefault(speaker, []).append(levels[codes == code])

    def schema(self, settings: dict[str, Any]) -> pa.Schema:
        taken = set(table.SCHEMA.names)
        fields = list(table.SCHEMA)
        for name, kinds in self._kinds.items():
            unique = name
            while unique in taken or (unique != name and unique in self._kinds):
                unique = table.LABEL_PREFIX + unique
            taken.add(unique)
            fields.append(pa.field(unique, _LABEL_TYPES[column_kind(name, kinds)]))
        return pa.schema(fields, table.metadata(settings))

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        medians = {speaker: _medians(np.concatenate(levels)) for speaker, levels in self._levels.items()}
        sources = [*table.SCHEMA.names, *(LABEL_MARK + name for name in self._kinds)]
        foreign = syllables.foreign_speakers(self._languages)
        self._store.seek(0)
        for _ in range(self._count):
            batch, pooled = pickle.load(self._store)
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            if foreign and not foreign.isdisjoint(_speakers(batch)[0]):
                columns["syllables"] = syllables.recount(batch, foreign)
            if pooled is not None:
                speakers, codes = _speakers(batch)
                columns |= _acoustics(pooled, np.array([medians[speaker] for speaker in speakers], np.float32)[codes])
            finished = [
                _decoded(columns[source], field.type) if source in columns else pa.nulls(len(batch), field.type)
                for source, field in zip(sources, schema, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(finished, schema=schema)


def _speakers(batch: pa.RecordBatch) -> tuple[list[str], np.ndarray]:
    column = batch["speaker"]
    return column.dictionary.to_pylist(), np.from_dlpack(column.indices)


def _medians(levels: np.ndarray) -> list[float]:
    """A speaker's median F0, in semitones above 1 Hz, and median energy, over their words' means."""
    f0_hz, energy_db = (column[~np.isnan(column)] for column in levels.T)
    return [float(np.median(values)) if len(values) else np.nan for values in (12 * np.log2(f0_hz), energy_db)]


def _acoustics(pooled: np.ndarray, medians: np.ndarray) -> dict[str, pa.Array]:
    values = {name: pooled[:, columns] for name, columns in features.POOLED.items()}
    f0_st, energy_db = medians[:, :1], medians[:, 1:]
    values["f0_rel_st"] = 12 * np.log2(values["f0_mean_hz"]) - f0_st
    values["energy_rel_db"] = values["energy_mean_db"] - energy_db
    values["f0_contour_st"] = values["f0_contour_st"] - f0_st
    values["energy_contour_db"] = values["energy_contour_db"] - energy_db
    return {
        name: arrays.numbers(one[:, 0]) if one.shape[1] == 1 else arrays.vectors(one) for name, one in values.items()
    }


def _decoded(column: pa.Array, wanted: pa.DataType) -> pa.Array:
    if not isinstance(column, pa.DictionaryArray):
        return column
    values = column.dictionary
    if wanted != pa.string():
        known = [None if value in MISSING else value.lower().removeprefix("+") for value in values.to_pylist()]
        values = arrays.strings(known).cast(wanted)
    return values.take(column.indices)
