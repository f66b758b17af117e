"""Small layers that the estimator's networks share, chosen for speed on a CPU and repeatable sums on a GPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

CAP = 32  # Counts (position, depth, words left) are embedded up to here.
DROPOUT_MASKS = 16
FORBIDDEN = -1e4  # A logit that gets no probability, and unlike minus infinity can be scaled and subtracted.


@dataclass(frozen=True)
class Dropout:
    """Dropout with a generator of its own, so that networks can train side by side. Without one it does nothing."""

    rate: float = 0.0
    rng: np.random.Generator | None = None

    def __call__(self, states: Tensor) -> Tensor:
        """[rows, width], where the rows are a multiple of DROPOUT_MASKS"""
        if self.rng is None:
            return states
        # A few masks are dealt to all the rows: on a CPU, one draw a value costs more than a layer.
        kept = self.rng.random((DROPOUT_MASKS, 1, states.shape[1]), dtype=np.float32) >= self.rate
        masks = torch.from_numpy(kept).to(states) / (1 - self.rate)
        return (states.unflatten(0, (DROPOUT_MASKS, -1)) * masks).flatten(0, 1)

    def forget(self, tokens: Tensor) -> Tensor:
        """Some of the token ids replaced by 0, the unknown token."""
        if self.rng is None:
            return tokens
        return tokens * torch.from_numpy(self.rng.random(tokens.shape) >= self.rate).to(tokens.device)


class SummedEmbedding(nn.Linear):
    """The sum of several small embeddings, as one matrix product."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__(count, width)
        nn.init.normal_(self.weight, std=0.2)

    def forward(self, indices: Tensor) -> Tensor:
        """[rows, features], each feature in a range of its own -> [rows, width]"""
        device = indices.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else self.weight.dtype
        hot = torch.zeros(len(indices), self.in_features, dtype=dtype, device=indices.device)
        return super().forward(hot.scatter_(1, indices, 1))


class Gated(nn.Module):
    """A feed-forward layer in which one half gates the other, so that two cues can act as a product."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gate, self.value = nn.Linear(inputs, width), nn.Linear(inputs, width)

    def forward(self, states: Tensor) -> Tensor:
        return self.gate(states).sigmoid() * self.value(states)


def pick(states: Tensor, rows: Tensor) -> Tensor:
    """states[rows], by the operation whose gradient the device sums in a fixed order."""
    return states[rows] if states.is_cuda else states.index_select(0, rows)


def mean_loss(logits: Tensor, labels: Tensor) -> Any:
    """Cross-entropy over the labels that are not IGNORED; 0 if there are none."""
    total = nn.functional.cross_entropy(logits.flatten(0, -2), labels.flatten(), reduction="sum")
    return total / (labels >= 0).sum().clamp(min=1)
