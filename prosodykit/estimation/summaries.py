"""Fixed-length views of an item, for the models that do well on little data. Each is a `Block` of columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from prosodykit.encoders.text import WordStates
from prosodykit.estimation.arms import Evidence
from prosodykit.estimation.label_targets import Labels
from prosodykit.estimation.normalisation import standardise
from prosodykit.estimation.ragged import is_last, owners, packed_rows, positions
from prosodykit.estimation.text import Text

_LIMIT_SD = 5.0
_COMMON_WORDS = 400
_COUNTED_PLACES = 12
_FEW_CHANNELS = 4

# items -> float32 [items, columns]. Made on demand, since a large corpus's would not fit in memory.
Block = Callable[[np.ndarray], np.ndarray]


def functionals(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[words, channels] -> [utterances, columns]: level, spread, extremes, movement, trend and edges of the known
    values, and the share that is known."""
    starts, lengths, owner = offsets[:-1], np.diff(offsets), owners(offsets)
    known = ~np.isnan(values)
    rows = np.arange(len(values))[:, None]

    def mean(of: np.ndarray) -> np.ndarray:
        counts = np.add.reduceat(~np.isnan(of), starts, dtype=np.float32)
        return np.add.reduceat(np.nan_to_num(of), starts) / np.where(counts > 0, counts, np.nan)

    def at(row: np.ndarray) -> np.ndarray:
        inside = (row >= starts[:, None]) & (row < offsets[1:, None])
        return np.where(inside, np.take_along_axis(values, row.clip(0, len(values) - 1), 0), np.nan)

    level = mean(values)
    deviation = values - level[owner]
    time = ((positions(offsets) + 0.5) / lengths[owner] - 0.5).astype(np.float32)[:, None]
    change = np.where(is_last(offsets)[:, None], np.nan, np.abs(np.roll(values, -1, 0) - values))
    first = np.minimum.reduceat(np.where(known, rows, len(values)), starts)
    last = np.maximum.reduceat(np.where(known, rows, -1), starts)
    edges = [first, last] if values.shape[1] > _FEW_CHANNELS else [first, first + 1, first + 2, last - 1, last]
    extremes = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    moments = [level, np.sqrt(mean(deviation**2)), mean(change), mean(deviation * time), mean(known.astype(np.float32))]
    return np.hstack([*moments, *extremes, *map(at, edges)], dtype=np.float32)


def _one_hot(values: np.ndarray, count: int) -> np.ndarray:
    return (values[:, None] == np.arange(count)).astype(np.float32)


@dataclass(frozen=True)
class Summaries:
    """The blocks for one fold. Scales and vocabulary come from its `training` items."""

    evidence: Evidence
    labels: Labels
    training: np.ndarray

    @property
    def training_rows(self) -> np.ndarray:
        return self.evidence.rows_of(self.labels.utterances[self.training])

    def shape(self, offsets: np.ndarray) -> Block:
        """N: the number of rows and, for a word, its place from either end."""
        lengths, place = np.diff(offsets), positions(offsets)

        def block(items: np.ndarray) -> np.ndarray:
            length = lengths[self.labels.utterances[items]]
            counts, columns = [length], []
            if self.labels.rows is not None:
                position = place[self.labels.rows[items]]
                counts += [position, length - 1 - position]
                columns = [position / length, position % 2, *(_one_hot(c, _COUNTED_PLACES) for c in counts[1:])]
            return np.column_stack([*map(np.log1p, counts), *columns]).astype(np.float32)

        return block

    def prosody(self, donors: np.ndarray | None = None, hidden: np.ndarray | None = None) -> Block:
        """P: an utterance's functionals, or a word beside its neighbours. With `donors` it is the control, which
        shows nothing of the `hidden` utterances."""
        evidence, rows = self.evidence, self.labels.rows
        values = evidence.prosody.compressed() if donors is None else evidence.prosody.compressed()[donors]
        if rows is None:
            summary = functionals(values, evidence.offsets)
            if hidden is not None:
                summary[hidden] = np.nan
            return self._standardised(summary[self.labels.utterances]).__getitem__
        owner = owners(evidence.offsets)
        speakers = None if evidence.speakers is None else evidence.speakers[owner]
        scaled = _bounded(standardise(values, speakers, self.training_rows))
        level = np.add.reduceat(scaled, evidence.offsets[:-1]) / np.diff(evidence.offsets)[:, None]

        def block(items: np.ndarray) -> np.ndarray:
            window = [scaled[at] * exists[:, None] for at, exists in self._window(rows[items])]
            return np.hstack([*window, level[owner[rows[items]]], np.isnan(values[rows[items]])], dtype=np.float32)

        return block

    def words(self, text: Text) -> Block:
        """Which common words the utterance has, begins and ends with; or which a word and its neighbours are."""
        trained = np.isin(owners(text.offsets), self.labels.utterances[self.training])
        counts = np.bincount(text.types[trained], minlength=text.types.max() + 1)
        common = np.argsort(-counts, kind="stable")[: min(_COMMON_WORDS, max((counts > 2).sum(), 1))]
        ranks = np.full(len(counts), len(common))
        ranks[common] = np.arange(len(common))
        rank, fewer = ranks[text.types], min(len(common), _COMMON_WORDS // 4)

        def block(items: np.ndarray) -> np.ndarray:
            if self.labels.rows is not None:
                window = zip(self._window(self.labels.rows[items]), (fewer, len(common), fewer), strict=True)
                return np.hstack([_one_hot(np.where(exists, rank[at], -1), size) for (at, exists), size in window])
            utterances = self.labels.utterances[items]
            rows, owner, _ = packed_rows(text.offsets, utterances, 1)
            present = np.zeros((len(items), len(common) + 1), dtype=np.float32)
            present[owner, rank[rows]] = 1
            edges = text.offsets[utterances], text.offsets[utterances + 1] - 1
            return np.hstack([present[:, :-1], *(_one_hot(rank[edge], fewer) for edge in edges)])

        return block

    def states(self, states: WordStates, offsets: np.ndarray) -> Block:
        """The mean of an utterance's frozen word states, or a word's own."""

        def block(items: np.ndarray) -> np.ndarray:
            if self.labels.rows is not None:
                return states[self.labels.rows[items]].astype(np.float32)
            means = []
            for part in np.array_split(self.labels.utterances[items], -(-len(items) // 1000)):
                rows, owner, _ = packed_rows(offsets, part, 1)
                weights = (1 / np.bincount(owner)[owner]).astype(np.float32)
                means.append(
                    sparse.csr_array((weights, (owner, np.arange(len(rows))))) @ states[rows].astype(np.float32)
                )
            return np.vstack(means)

        return block

    def audio(self) -> list[Block]:
        """A: one block for each layer of the encoder that was kept."""
        evidence = self.evidence
        if evidence.audio_words is not None:
            return [self.states(evidence.audio_words, evidence.offsets)]
        assert evidence.audio_utterances is not None
        layers = evidence.audio_utterances[self.labels.utterances].transpose(1, 0, 2)
        return [self._standardised(layer.astype(np.float32)).__getitem__ for layer in layers]

    def _standardised(self, per_item: np.ndarray) -> np.ndarray:
        speakers = None if self.evidence.speakers is None else self.evidence.speakers[self.labels.utterances]
        return _bounded(standardise(per_item, speakers, np.isin(np.arange(len(per_item)), self.training)))

    def _window(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows before, at and after `rows`, each with whether it is in the same utterance."""
        offsets = self.evidence.offsets
        utterance = np.searchsorted(offsets, rows, side="right")
        inside = [(rows + step).clip(offsets[utterance - 1], offsets[utterance] - 1) for step in (-1, 0, 1)]
        return [(at, at == rows + step) for at, step in zip(inside, (-1, 0, 1), strict=True)]


def _bounded(standardised: np.ndarray) -> np.ndarray:
    return np.nan_to_num(standardised).clip(-_LIMIT_SD, _LIMIT_SD)
