"""The arms of an estimate, and what each may see.

Arms come in pairs that share a context: nothing, the text, the audio, or both. One of the pair reads the real
prosody. The other reads a control of the same shape, so the two have equal capacity and equal training.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from prosodykit.encoders.bins import binned
from prosodykit.encoders.devices import best_device
from prosodykit.encoders.frozen.text import WordStates
from prosodykit.encoders.layers import DROPOUT_MASKS, Dropout
from prosodykit.encoders.paired.words import WordBatch, WordDimensions
from prosodykit.estimation.evidence.controls import control_donors, without_gaps
from prosodykit.estimation.evidence.covariates import Given, crossed
from prosodykit.estimation.evidence.text import Text
from prosodykit.reading.learned import Learned
from prosodykit.reading.prosody import Prosody
from prosodykit.reading.ragged import owners, packed_rows, padded_rows

ROW_MULTIPLE = 4 * DROPOUT_MASKS

# Context -> the arm that reads the control, and the arm that reads the real prosody.
PAIRS = {"": ("Y|N", "Y|P"), "T": ("Y|T", "Y|P,T"), "A": ("Y|A", "Y|A,P"), "A,T": ("Y|A,T", "Y|A,P,T")}


@dataclass(frozen=True)
class Scores:
    """An arm's loss, in nats, and its accuracy on each of a fold's test items; and the model that it fitted.
    For a label, `shifts` is [items, classes]: how far the arm moved the log chances from the training prior."""

    losses: np.ndarray
    accuracy: np.ndarray | None
    model: Learned | None = None
    shifts: np.ndarray | None = None

    @classmethod
    def join(cls, parts: list["Scores"]) -> "Scores":
        """The folds' scores end to end, with the first fold's model."""

        def joined(field: str) -> Any:
            return None if getattr(parts[0], field) is None else np.concatenate([getattr(p, field) for p in parts])

        return cls(joined("losses"), joined("accuracy"), parts[0].model, joined("shifts"))


@dataclass(frozen=True)
class Evidence:
    """All that any arm may see. `speakers`, one an utterance, is given only if features are normalised by speaker;
    with `voices_only`, that spares the differences which come from each speaker's mix of classes."""

    offsets: np.ndarray
    prosody: Prosody
    speakers: np.ndarray | None = None
    text: Text | None = None
    audio_words: WordStates | None = None
    audio_utterances: np.ndarray | None = None  # [utterances, layers, width]
    given: Given | None = None
    voices_only: bool = False

    @property
    def contexts(self) -> list[str]:
        has_audio = self.audio_words is not None or self.audio_utterances is not None
        return [c for c in PAIRS if ("T" not in c or self.text is not None) and ("A" not in c or has_audio)]

    @property
    def row_speakers(self) -> np.ndarray | None:
        return None if self.speakers is None else self.speakers[owners(self.offsets)]

    def rows_of(self, utterances: np.ndarray) -> np.ndarray:
        """A mask of the words in `utterances`."""
        return np.isin(owners(self.offsets), utterances)

    def pair(self, context: str, training: np.ndarray, seed: int) -> dict[bool, Prosody]:
        """What the real arm (False) and the control (True) read, given a mask of the `training` words.

        Beside text the control comes from other tokens of the same word, so that prosody gains nothing by revealing it.
        Beside covariates it comes from words with like ones, for the same reason.
        """
        rng = np.random.default_rng(seed)
        real = without_gaps(self.prosody, self.offsets, training, rng)
        text = self.text if "T" in context else None
        likenesses = text.likenesses() if text and text.matches_rows else []
        if self.given:
            cells = self.given.cells(training)
            likenesses = [both for word in likenesses for both in (crossed(cells[0], word), word)] + cells
        donors = control_donors(self.offsets, training, likenesses, rng)
        return {False: real, True: replace(real, values=real.values[donors])}


class Batcher:
    """Turns utterances into the input of a pair's network. Bins and vocabulary come from `training` alone."""

    def __init__(
        self,
        evidence: Evidence,
        context: str,
        training: np.ndarray,
        seed: int,
        learned: Learned,
        classes: np.ndarray | None = None,
    ) -> None:
        self._offsets = evidence.offsets
        self._device = best_device()
        rows = evidence.rows_of(training)
        pair = evidence.pair(context, rows, seed)
        self._bins = {False: binned(pair[False], evidence.row_speakers, rows, learned, classes)}
        self._bins[True] = binned(pair[True], evidence.row_speakers, rows, Learned({"bins": learned["bins"]}))
        text = evidence.text if "T" in context else None
        self._tokens: np.ndarray | None
        self._tokens, vocabulary = text.tokens(rows, learned) if text else (None, 0)
        frozen = [text.states[0] if text and text.states else None, evidence.audio_words if "A" in context else None]
        self._frozen = [states for states in frozen if states is not None]
        frozen_width = sum(states.vectors.shape[1] for states in self._frozen)
        self._given = evidence.given.encoding(rows, learned) if evidence.given else None
        given_width = self._given(np.arange(1)).shape[1] if self._given else 0
        self.dimensions = WordDimensions(len(evidence.prosody.features), vocabulary, frozen_width, given_width)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def __call__(self, utterances: np.ndarray, is_control: bool, dropout: Dropout) -> WordBatch:
        rows, owner, _ = packed_rows(self._offsets, utterances, ROW_MULTIPLE)
        frozen = [self.tensor(states[rows]).float() for states in self._frozen]
        return WordBatch(
            utterance=self.tensor(owner),
            position=self.tensor(rows - self._offsets[utterances][owner]),
            lengths=self.tensor(self._offsets[utterances + 1] - self._offsets[utterances]),
            bins=self.tensor(self._bins[is_control][padded_rows(self._offsets, utterances)]),
            is_control=is_control,
            tokens=None if self._tokens is None else self.tensor(self._tokens[rows]),
            frozen=torch.cat(frozen, dim=1) if frozen else None,
            dropout=dropout,
            given=self.tensor(self._given(rows)) if self._given else None,
        )
