"""Utterances as a data set for the models, and the padding that makes batches of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import BatchFeature

from prosodykit.encoders.bins import MISSING_BIN
from prosodykit.encoders.speech import FRAME_S, speech_inputs
from prosodykit.reading.clips import Clip
from prosodykit.reading.labels import IGNORED

_PADDING = {"bins": MISSING_BIN, "word_ids": -1, "labels": IGNORED}


@dataclass(frozen=True)
class Examples:
    """`columns` holds the models' inputs, one array an utterance. Audio is read when an example is asked for."""

    utterances: list[str]
    words: list[list[str]]
    columns: dict[str, list[np.ndarray]]
    clips: list[Clip] | None = None
    extractor: Any = None

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        example = {name: torch.tensor(column[index], dtype=torch.long) for name, column in self.columns.items()}
        if self.clips is not None:
            samples, start_s = self.clips[index].read()
            audio = speech_inputs(self.extractor, samples)
            frames = np.nan_to_num((self.clips[index].spans_s - start_s) // FRAME_S, nan=-1).astype(np.int64)
            example |= {"audio": audio, "audio_lengths": torch.tensor(len(audio)), "frame_spans": torch.tensor(frames)}
        return example

    @property
    def lengths(self) -> np.ndarray:
        return np.array([len(mask) for mask in self.columns["attention_mask"]])

    def take(self, indices: Sequence[int] | np.ndarray) -> "Examples":
        def chosen(values: list[Any]) -> list[Any]:
            return [values[index] for index in indices]

        columns = {name: chosen(column) for name, column in self.columns.items()}
        clips = None if self.clips is None else chosen(self.clips)
        return Examples(chosen(self.utterances), chosen(self.words), columns, clips, self.extractor)

    def having(self, **columns: list[np.ndarray]) -> "Examples":
        return replace(self, columns=self.columns | columns)

    def with_classes(self, classes: np.ndarray, per_word: bool) -> "Examples":
        """Labelled, from each word's class or -1."""
        of_utterances = np.split(np.where(classes < 0, IGNORED, classes), self.lengths.cumsum()[:-1])
        return self.having(labels=of_utterances if per_word else [each.max() for each in of_utterances])


def pad(examples: Sequence[dict[str, Any]]) -> BatchFeature:
    """One batch, padded on the right."""

    def padded(name: str) -> Tensor:
        values = [torch.as_tensor(example[name]) for example in examples]
        if not values[0].ndim:
            return torch.stack(values)
        return torch.nn.utils.rnn.pad_sequence(values, batch_first=True, padding_value=_PADDING.get(name, 0))

    return BatchFeature({name: padded(name) for name in examples[0]})
