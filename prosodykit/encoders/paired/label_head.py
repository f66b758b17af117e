"""The estimator's network for a label of an utterance or of a word."""

import torch
from torch import Tensor, nn

from prosodykit.encoders.layers import Gated, pick
from prosodykit.encoders.paired.words import WordBatch, WordDimensions, WordEncoder


class LabelHead(nn.Module):
    def __init__(self, dims: WordDimensions, classes: int, *, per_word: bool) -> None:
        super().__init__()
        self.per_word = per_word
        self.encoder = WordEncoder(dims)
        self.hidden = Gated((3 if per_word else 2) * dims.width, dims.width)
        self.output = nn.Linear(dims.width, classes)

    def forward(self, words: WordBatch) -> Tensor:
        """-> logits [rows or utterances, classes]"""
        states, present = self.encoder(words), words.present
        rows = words.first_rows[:, None] + torch.arange(present.shape[1], device=present.device) * present
        padded = pick(states, rows.flatten()).unflatten(0, rows.shape)  # Padding repeats the first word.
        mean = (padded * present[..., None]).sum(1) / words.lengths[:, None]
        pooled = torch.cat([mean, padded.amax(1)], 1)
        if self.per_word:
            pooled = torch.cat([states, pick(pooled, words.utterance)], 1)
        return self.output(self.hidden(pooled)).float()
