"""One state a word, from whatever an arm may see: prosody, word identities, frozen states, covariates.

The encoder serves two arms at once. It has two prosody encoders that start equal: one reads the real prosody, the
other a control. All else is shared, so the arms differ in their input and not in their luck in training.
"""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from prosodykit.encoders.layers import CAP, Dropout, Gated, SummedEmbedding, pick


@dataclass(frozen=True)
class WordDimensions:
    channels: int
    vocabulary: int = 0
    frozen_width: int = 0
    given_width: int = 0
    width: int = 128
    token_width: int = 48
    context_layers: int = 2


class WordBatch(NamedTuple):
    """The words of several utterances end to end, then copies of the last word up to a round number of rows."""

    utterance: Tensor  # [rows], counted within the batch
    position: Tensor  # [rows]
    lengths: Tensor  # [utterances]
    bins: Tensor  # [utterances, longest, channels]
    is_control: bool
    tokens: Tensor | None  # [rows, parts]; 0 is unknown
    frozen: Tensor | None  # [rows, frozen_width]
    dropout: Dropout
    given: Tensor | None = None  # [rows, given_width] covariates

    @property
    def first_rows(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @property
    def present(self) -> Tensor:
        """[utterances, longest]"""
        return torch.arange(self.bins.shape[1], device=self.bins.device) < self.lengths[:, None]


class WordEncoder(nn.Module):
    def __init__(self, dims: WordDimensions) -> None:
        # transformers takes seconds to load, and a small estimate of a label needs no network.
        from prosodykit.encoders.prosody import ProsodyEncoder, ProsodyEncoderConfig

        super().__init__()
        config = ProsodyEncoderConfig(num_channels=dims.channels)
        self.real = nn.ModuleList([ProsodyEncoder(config), nn.Linear(config.hidden_size, dims.width)])
        self.control = copy.deepcopy(self.real)
        self.place = SummedEmbedding(2 * CAP, dims.width)
        if dims.vocabulary:
            self.tokens = nn.Parameter(0.3 * torch.randn(dims.vocabulary, dims.token_width))
            self.from_tokens = nn.Linear(dims.token_width, dims.width)
        if dims.frozen_width:
            self.from_frozen = nn.Linear(dims.frozen_width, dims.width)
        if dims.given_width:
            self.from_given = nn.Linear(dims.given_width, dims.width)
        self.context = nn.ModuleList(Gated(3 * dims.width, dims.width) for _ in range(dims.context_layers))

    def forward(self, batch: WordBatch) -> Tensor:
        """-> [rows, width]"""
        position = batch.position
        remaining = batch.lengths[batch.utterance] - 1 - position
        states = self.place(torch.stack([position.clamp(max=CAP - 1), CAP + remaining.clamp(max=CAP - 1)], 1))
        encoder, project = self.control if batch.is_control else self.real
        prosody = encoder(batch.bins, batch.present).last_hidden_state
        states = states + project(pick(prosody.flatten(0, 1), batch.utterance * prosody.shape[1] + position))
        if batch.tokens is not None:
            parts = pick(self.tokens, batch.dropout.forget(batch.tokens).flatten())
            states = states + self.from_tokens(parts.unflatten(0, batch.tokens.shape).sum(1))
        if batch.frozen is not None:
            states = states + self.from_frozen(batch.dropout(batch.frozen))
        if batch.given is not None:
            states = states + self.from_given(batch.given)
        has_left, has_right = ((count > 0)[:, None].to(states.dtype) for count in (position, remaining))
        for layer in self.context:
            window = torch.cat([states.roll(1, 0) * has_left, states, states.roll(-1, 0) * has_right], 1)
            states = states + batch.dropout(layer(window))
        return batch.dropout(states)
