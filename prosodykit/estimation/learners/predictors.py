"""Fixed-length views of an item, for the models that do well on little data. Each is a `Block` of columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from prosodykit.encoders.frozen.text import WordStates
from prosodykit.estimation.evidence.arms import Evidence
from prosodykit.estimation.evidence.text import Text
from prosodykit.reading.functionals import functionals
from prosodykit.reading.labels import Labels
from prosodykit.reading.learned import Learned, look_up
from prosodykit.reading.normalisation import bounded, standardise
from prosodykit.reading.prosody import Prosody
from prosodykit.reading.ragged import owners, packed_rows, positions

_COMMON_WORDS = 400
_COUNTED_PLACES = 12
_DETAILED_CHANNELS = 16
_DETAILED_WORDS = 30
_MOST_PRODUCTS = 2000

# items -> float32 [items, columns]. Made on demand, since a large corpus's would not fit in memory.
Block = Callable[[np.ndarray], np.ndarray]


def _one_hot(values: np.ndarray, count: int) -> np.ndarray:
    return (values[:, None] == np.arange(count)).astype(np.float32)


@dataclass(frozen=True)
class Summaries:
    """The blocks for one fold. Scales and vocabulary come from its `training` items."""

    evidence: Evidence
    labels: Labels
    training: np.ndarray
    learned: Learned

    @property
    def training_rows(self) -> np.ndarray:
        return self.evidence.rows_of(self.labels.utterances[self.training])

    def given(self) -> list[Block]:
        """G, if there are covariates. Where they vary within an utterance: their mean, first and last values."""
        given, offsets, labels = self.evidence.given, self.evidence.offsets, self.labels
        if given is None:
            return []
        encode = given.encoding(self.training_rows, self.learned)
        if labels.rows is not None or not given.by_word:
            rows = labels.first_rows(offsets)
            return [lambda items: encode(rows[items])]

        def block(items: np.ndarray) -> np.ndarray:
            utterances = labels.utterances[items]
            edges = [encode(offsets[utterances]), encode(offsets[utterances + 1] - 1)]
            return np.hstack([_utterance_means(encode, offsets, utterances), *edges])

        return [block, self.shape(offsets)]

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

    def prosody(self, prosody: Prosody, is_control: bool) -> Block:
        """P or its control: an utterance's functionals, or a word beside its neighbours."""
        evidence, rows, values = self.evidence, self.labels.rows, self._by_speaker(prosody, is_control)
        if rows is None:
            # The words are already scaled by speaker. Scaling each statistic too would hide who uses a cue most.
            summary = functionals(values, evidence.offsets)[self.labels.utterances]
            return self._standardised(summary, self._of(is_control) / "summary", own_spread=False).__getitem__
        owner, scaled = owners(evidence.offsets), bounded(values)
        level = np.add.reduceat(scaled, evidence.offsets[:-1]) / np.diff(evidence.offsets)[:, None]

        def block(items: np.ndarray) -> np.ndarray:
            window = [scaled[at] * exists[:, None] for at, exists in self._window(rows[items])]
            return np.hstack([*window, level[owner[rows[items]]], np.isnan(values[rows[items]])], dtype=np.float32)

        return block

    def details(self, prosody: Prosody, is_control: bool, text: Text | None) -> list[Block]:
        """What an utterance's functionals blur: the prosody at each early place, and on each very common word."""
        offsets = self.evidence.offsets
        if self.labels.rows is not None or len(prosody.features) > _DETAILED_CHANNELS:
            return []
        scaled = bounded(self._by_speaker(prosody, is_control))

        def by(keys: np.ndarray, count: int) -> Block:
            def block(items: np.ndarray) -> np.ndarray:
                rows, owner, _ = packed_rows(offsets, self.labels.utterances[items], 1)
                values = np.zeros((len(items), count + 1, scaled.shape[1]), dtype=np.float32)
                np.add.at(values, (owner, np.minimum(keys[rows], count)), scaled[rows])
                return values[:, :-1].reshape(len(items), -1)

            return block

        places = by(positions(offsets), _COUNTED_PLACES)
        return [places, by(self._ranks(text)[0], _DETAILED_WORDS)] if text and text.matches_rows else [places]

    def spelling(self, text: Text) -> Block:
        """What a word's sound could reveal of it, which the text arm must not need prosody to learn."""
        sizes = np.column_stack([text.letter_counts / 3, text.syllables]).astype(np.float32)
        if (rows := self.labels.rows) is not None:
            return lambda items: np.hstack([sizes[rows[items]], text.spellings[text.types[rows[items]]]])
        totals = np.add.reduceat(sizes, text.offsets[:-1])
        whole = np.hstack([np.log1p(totals), totals / np.diff(text.offsets)[:, None]], dtype=np.float32)
        return whole[self.labels.utterances].__getitem__

    def words(self, text: Text) -> Block:
        """Which common words the utterance has, begins and ends with; or which a word and its neighbours are."""
        rank, common = self._ranks(text)
        common = max(common, 1)
        rank, fewer = np.minimum(rank, common), min(common, _COMMON_WORDS // 4)

        def block(items: np.ndarray) -> np.ndarray:
            if self.labels.rows is not None:
                window = zip(self._window(self.labels.rows[items]), (fewer, common, fewer), strict=True)
                return np.hstack([_one_hot(np.where(exists, rank[at], -1), size) for (at, exists), size in window])
            utterances = self.labels.utterances[items]
            rows, owner, _ = packed_rows(text.offsets, utterances, 1)
            present = np.zeros((len(items), common + 1), dtype=np.float32)
            present[owner, rank[rows]] = 1
            edges = text.offsets[utterances], text.offsets[utterances + 1] - 1
            return np.hstack([present[:, :-1], *(_one_hot(rank[edge], fewer) for edge in edges)])

        return block

    def states(self, states: WordStates, offsets: np.ndarray) -> Block:
        """The mean of an utterance's frozen word states, or a word's own."""
        if (rows := self.labels.rows) is not None:
            return lambda items: states[rows[items]].astype(np.float32)
        return lambda items: _utterance_means(states.__getitem__, offsets, self.labels.utterances[items])

    def whole(self, states: WordStates) -> Block:
        """The frozen model's own state for the item's whole utterance."""
        assert states.wholes is not None
        rows = states.wholes[self.labels.utterances]
        return lambda items: states.vectors[rows[items]].astype(np.float32)

    def audio(self) -> list[Block]:
        """A: one block for each layer of the encoder that was kept."""
        evidence = self.evidence
        if evidence.audio_words is not None:
            return [self.states(evidence.audio_words, evidence.offsets)]
        assert evidence.audio_utterances is not None
        layers = evidence.audio_utterances[self.labels.utterances].transpose(1, 0, 2)
        return [
            self._standardised(layer.astype(np.float32), self.learned / f"layer {index}").__getitem__
            for index, layer in enumerate(layers)
        ]

    def _ranks(self, text: Text) -> tuple[np.ndarray, int]:
        """Each word's rank among the commonest that training has three times, or one past all; and their number."""
        trained = np.isin(owners(text.offsets), self.labels.utterances[self.training])
        counts = np.bincount(text.types[trained], minlength=len(text.vocabulary))
        commonest = np.argsort(-counts, kind="stable")[: min(_COMMON_WORDS, (counts > 2).sum())]
        known = self.learned("common words", lambda: text.vocabulary[commonest])
        ranks = look_up(text.vocabulary, known)[text.types]
        return np.where(ranks < 0, _COMMON_WORDS, ranks), len(known)

    def _of(self, is_control: bool) -> Learned:
        return self.learned / ("control" if is_control else "prosody")

    def _by_speaker(self, prosody: Prosody, is_control: bool) -> np.ndarray:
        speakers, learned = self.evidence.row_speakers, self._of(is_control)
        classes = self.labels.row_classes(self.evidence.offsets) if self.evidence.voices_only else None
        return standardise(prosody.compressed(), speakers, self.training_rows, learned, classes=classes)

    def _standardised(self, per_item: np.ndarray, learned: Learned, *, own_spread: bool = True) -> np.ndarray:
        speakers = None if self.evidence.speakers is None else self.evidence.speakers[self.labels.utterances]
        training = np.isin(np.arange(len(per_item)), self.training)
        classes = self.labels.classes if self.evidence.voices_only else None
        return bounded(standardise(per_item, speakers, training, learned, own_spread=own_spread, classes=classes))

    def _window(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows before, at and after `rows`, each with whether it is in the same utterance."""
        offsets = self.evidence.offsets
        utterance = np.searchsorted(offsets, rows, side="right")
        inside = [(rows + step).clip(offsets[utterance - 1], offsets[utterance] - 1) for step in (-1, 0, 1)]
        return [(at, at == rows + step) for at, step in zip(inside, (-1, 0, 1), strict=True)]


def _utterance_means(of_rows: Block, offsets: np.ndarray, utterances: np.ndarray) -> np.ndarray:
    means = []
    for part in np.array_split(utterances, -(-len(utterances) // 1000)):
        rows, owner, _ = packed_rows(offsets, part, 1)
        weights = (1 / np.bincount(owner)[owner]).astype(np.float32)
        means.append(sparse.csr_array((weights, (owner, np.arange(len(rows))))) @ of_rows(rows).astype(np.float32))
    return np.vstack(means)


def products(first: Block, second: Block) -> list[Block]:
    """Each column of one block times each of the other, unless that makes too many."""

    def block(items: np.ndarray) -> np.ndarray:
        return (first(items)[:, :, None] * second(items)[:, None, :]).reshape(len(items), -1)

    return [block] if block(np.arange(1)).size <= _MOST_PRODUCTS else []
