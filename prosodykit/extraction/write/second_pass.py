"""The second pass, over the parts and not the audio: values relative to each speaker, and a type for each label."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from prosodykit import features, table
from prosodykit.corpus.labels import MISSING, column_kind, one_spelling
from prosodykit.corpus.problems import Problem, listed
from prosodykit.extraction import arrays
from prosodykit.extraction.levels import word as syllables
from prosodykit.extraction.run.first_pass import AUDIO_S, LABEL_MARK, Part
from prosodykit.extraction.run.journal import Journal
from prosodykit.extraction.summary import Summary

_LEVELS = [features.POOLED["f0_mean_hz"].start, features.POOLED["energy_mean_db"].start]
_LABEL_TYPES = {"text": pa.string(), "integer": pa.int64(), "decimal": pa.float64(), "boolean": pa.bool_()}
_BATCH_TEXT_BYTES = 8 << 20


class _Entry(NamedTuple):
    start: int
    offset: int
    labels: tuple[str, ...]
    problems: list[Problem]


class Parts:
    """The parts lie in the journal, and only what the second pass needs is in memory. They may come in any order."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._entries: list[_Entry] = []
        self._counts = Summary()
        self._levels: dict[str, array[float]] = {}
        self._kinds: dict[str, set[str]] = {}
        self._languages: syllables.Languages = Counter()

    def add(self, start: int, offset: int, part: Part) -> None:
        """`start` is the number of the part's first recording, and `offset` its place in the journal."""
        self._entries.append(_Entry(start, offset, tuple(part.label_kinds), part.summary.problems))
        self._counts.add(part.summary)
        self._languages.update(part.languages)
        for name, kinds in part.label_kinds.items():
            self._kinds.setdefault(name, set()).update(kinds)
        if part.batch is not None and part.pooled is not None:
            speakers, codes = _speakers(part.batch)
            levels = part.pooled[:, _LEVELS]
            for code, speaker in enumerate(speakers):
                self._levels.setdefault(speaker.casefold(), array("f")).frombytes(levels[codes == code].tobytes())

    @property
    def label_names(self) -> list[str]:
        return list(dict.fromkeys(name for entry in sorted(self._entries) for name in entry.labels))

    def summary(self, earlier: list[Problem]) -> Summary:
        problems = [problem for entry in sorted(self._entries) for problem in entry.problems]
        counts, spelled = self._counts, one_spelling(self._counts.speakers)
        twins = sorted(f"{name} as {kept}" for name, kept in spelled.items() if name != kept)
        what = "Speakers whose names differ only in letter case, and were taken for one"
        problems += listed("merged speakers", twins, what, "If they are different people, name them apart.")
        return replace(
            counts,
            speakers={spelled[name] for name in counts.speakers},
            guessed={source: {spelled.get(name, name) for name in names} for source, names in counts.guessed.items()},
            problems=earlier + problems,
        )

    def schema(self, settings: dict[str, Any]) -> pa.Schema:
        labels = self.label_names
        fields = [
            pa.field(name, _LABEL_TYPES[column_kind(label, self._kinds[label])])
            for label, name in zip(labels, table.label_columns(labels, table.SCHEMA.names), strict=True)
        ]
        return pa.schema([*table.SCHEMA, *fields], table.metadata(settings))

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        sources = [*table.SCHEMA.names, *(LABEL_MARK + name for name in self.label_names)]
        for columns in self._finished():
            for start, stop in pairwise(_cuts(columns)):
                finished = [
                    _decoded(columns[source].slice(start, stop - start), field.type)
                    if source in columns
                    else pa.nulls(stop - start, field.type)
                    for source, field in zip(sources, schema, strict=True)
                ]
                yield pa.RecordBatch.from_arrays(finished, schema=schema)

    def recordings(self, names: Sequence[str]) -> Iterator[tuple[dict[str, list[Any]], float]]:
        """These columns of each recording, and the length of its audio."""
        for columns in self._finished():
            starts = np.flatnonzero(np.diff(arrays.codes(columns["recording"]), prepend=-1, append=-1)).tolist()
            values = {name: columns[name].to_pylist() if name in columns else [None] * starts[-1] for name in names}
            for start, stop in pairwise(starts):
                yield {name: one[start:stop] for name, one in values.items()}, columns[AUDIO_S][start].as_py()

    def _finished(self) -> Iterator[dict[str, pa.Array]]:
        """Each part's columns, in the corpus's order. Their texts are still stored once each."""
        medians = {
            speaker: _medians(np.frombuffer(levels, np.float32).reshape(-1, len(_LEVELS)))
            for speaker, levels in self._levels.items()
        }
        foreign = syllables.foreign_speakers(self._languages)
        spelled = one_spelling(self._counts.speakers)
        for entry in sorted(self._entries):
            part = self._journal.read(entry.offset)
            if (batch := part.batch) is None:
                continue
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            speakers, codes = _speakers(batch)
            if not foreign.isdisjoint(speakers):
                columns["syllables"] = syllables.recount(batch, foreign)
            if (names := [spelled.get(name, name) for name in speakers]) != speakers:
                columns["speaker"] = pa.DictionaryArray.from_arrays(batch["speaker"].indices, arrays.strings(names))
            if part.pooled is not None:
                columns |= _acoustics(
                    part.pooled, np.array([medians[name.casefold()] for name in speakers], np.float32)[codes]
                )
            yield columns


def _cuts(columns: dict[str, pa.Array]) -> list[int]:
    """Where to cut a part, so that no piece is large once every row has its own copy of its texts."""
    texts = [column for column in columns.values() if isinstance(column, pa.DictionaryArray)]
    sizes = np.cumsum(np.sum([arrays.text_bytes(column) for column in texts], axis=0, dtype=np.int64))
    return [*np.flatnonzero(np.diff(sizes // _BATCH_TEXT_BYTES, prepend=-1)).tolist(), len(sizes)]


def _speakers(batch: pa.RecordBatch) -> tuple[list[str], np.ndarray]:
    column = batch["speaker"]
    return column.dictionary.to_pylist(), arrays.codes(column)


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
