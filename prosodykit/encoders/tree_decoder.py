"""The word-synchronous syntax decoder. It always knows which word it is at, and which phrases are open.

The stack and a tally of past symbols hold what a recurrent state would, so all steps are scored at once.
"""

import torch
from torch import Tensor, nn

from prosodykit.encoders.layers import CAP, Gated, SummedEmbedding, pick
from prosodykit.encoders.tree_steps import CLOSE_SYMBOL, DEPTH, NO_SYMBOL, PHRASE_START, PREVIOUS, SISTER, WORD
from prosodykit.encoders.words import WordBatch, WordDimensions, WordEncoder

_FORBIDDEN = -1e4
_RECENT_STEPS = 10


class TreeDecoder(nn.Module):
    """Scores each step of a tree, over the symbols that can continue a well-formed tree of the given length."""

    def __init__(self, dims: WordDimensions, symbols: int, width: int = 160, layers: int = 2) -> None:
        super().__init__()
        self.symbols = symbols
        self.encoder = WordEncoder(dims)
        self.stack = SummedEmbedding((DEPTH - PREVIOUS) * symbols + 3 * CAP, width)
        self.history = nn.Linear(2 * symbols, width)
        self.roles = nn.ModuleList(nn.Linear(dims.width, width) for _ in range(3))
        self.layers = nn.ModuleList(Gated(width, width) for _ in range(layers))
        self.output = nn.Linear(width, symbols)

    def forward(self, words: WordBatch, steps: Tensor, utterance: Tensor) -> Tensor:
        """steps [steps, columns of TreeSteps], each one's utterance in the batch [steps] -> logits [steps, symbols]"""
        word, start = steps[:, WORD], steps[:, PHRASE_START]
        counts = torch.stack([steps[:, DEPTH], words.lengths[utterance] - word, word - start], 1).clamp(max=CAP - 1)
        symbolic = DEPTH - PREVIOUS
        ranges = [i * self.symbols for i in range(symbolic)] + [symbolic * self.symbols + i * CAP for i in range(3)]
        states = self.stack(torch.cat([steps[:, PREVIOUS:DEPTH], counts], 1) + steps.new_tensor(ranges))
        states = states + self.history(self._seen(steps[:, PREVIOUS]))
        encoded, first_row = self.encoder(words), words.first_rows[utterance]
        for role, at in zip(self.roles, [(word - 1).clamp(min=0), word, start], strict=True):
            states = states + pick(role(encoded), first_row + at)
        for layer in self.layers:
            states = states + words.dropout(layer(states))
        return self.output(states).float().masked_fill(self._forbidden(steps), _FORBIDDEN)

    def _seen(self, previous: Tensor) -> Tensor:
        """Which symbols this tree has used so far, and which of late: [steps] -> [steps, 2 * symbols]"""
        step = torch.arange(len(previous), device=previous.device)
        tally = nn.functional.one_hot(previous, self.symbols).cumsum(0, dtype=torch.int32)
        first = torch.where(previous == NO_SYMBOL, step, 0).cummax(0).values
        since = [first, torch.maximum(first, step - _RECENT_STEPS)]
        return torch.cat([tally - tally.index_select(0, at) for at in since], 1).clamp(max=1).float()

    def _forbidden(self, steps: Tensor) -> Tensor:
        """A word is left at every step, so only closing can be wrong: at the root, or in an empty phrase."""
        symbol = torch.arange(self.symbols, device=steps.device)
        cannot_close = (steps[:, DEPTH] == 0) | (steps[:, SISTER] == NO_SYMBOL)
        return (symbol == NO_SYMBOL) | ((symbol == CLOSE_SYMBOL) & cannot_close[:, None])
