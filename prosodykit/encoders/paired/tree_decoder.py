"""The word-synchronous syntax decoder. It always knows which word it is at, and which phrases are open.

The stack and a tally of past symbols hold what a recurrent state would, so all steps are scored at once.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from prosodykit.corpus.trees import MAX_DEPTH
from prosodykit.encoders.layers import CAP, FORBIDDEN, Gated, SummedEmbedding, pick
from prosodykit.encoders.paired.words import WordBatch, WordDimensions, WordEncoder
from prosodykit.reading.trees import (
    CLOSE_SYMBOL,
    DEPTH,
    NO_SYMBOL,
    PHRASE_START,
    PREVIOUS,
    SISTER,
    SYMBOLS_A_WORD,
    WORD,
    Cursor,
)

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
        return self._decide(self._read(words), words, steps, utterance, self._seen(steps[:, PREVIOUS]))

    @torch.no_grad()
    def greedy(self, words: WordBatch, opens: Sequence[bool]) -> list[list[int]]:
        """Each utterance's tree, taking the likeliest symbol at each step. `opens` marks the phrases' symbols."""
        roles, lengths = self._read(words), words.lengths.tolist()
        cursors = [Cursor() for _ in lengths]
        trees: list[list[int]] = [[] for _ in lengths]
        history = words.lengths.new_full((len(lengths), 1), NO_SYMBOL)
        while growing := [i for i, cursor in enumerate(cursors) if cursor.words < lengths[i]]:
            steps, utterance = history.new_tensor([cursors[i].row() for i in growing]), history.new_tensor(growing)
            seen = self._seen(history[utterance].flatten())[history.shape[1] - 1 :: history.shape[1]]
            logits = self._decide(roles, words, steps, utterance, seen)
            # A greedy choice could open phrases for ever.
            is_stuck = (steps[:, DEPTH] >= MAX_DEPTH - 2) | (history.shape[1] > SYMBOLS_A_WORD * (steps[:, WORD] + 2))
            chosen = logits.masked_fill(is_stuck[:, None] & history.new_tensor(opens).bool(), FORBIDDEN).argmax(1)
            history = nn.functional.pad(history, (0, 1))
            history[utterance, -1] = chosen
            for i, symbol in zip(growing, chosen.tolist(), strict=True):
                cursors[i].take(symbol, opens[symbol])
                trees[i].append(symbol)
        return trees

    def _read(self, words: WordBatch) -> list[Tensor]:
        """Each word as the last one, as the next one, and as a phrase's first."""
        encoded = self.encoder(words)
        return [role(encoded) for role in self.roles]

    def _decide(self, roles: list[Tensor], words: WordBatch, steps: Tensor, utterance: Tensor, seen: Tensor) -> Tensor:
        word, start = steps[:, WORD], steps[:, PHRASE_START]
        counts = torch.stack([steps[:, DEPTH], words.lengths[utterance] - word, word - start], 1).clamp(max=CAP - 1)
        symbolic = DEPTH - PREVIOUS
        ranges = [i * self.symbols for i in range(symbolic)] + [symbolic * self.symbols + i * CAP for i in range(3)]
        states = self.stack(torch.cat([steps[:, PREVIOUS:DEPTH], counts], 1) + steps.new_tensor(ranges))
        states, first_row = states + self.history(seen), words.first_rows[utterance]
        for role, at in zip(roles, [(word - 1).clamp(min=0), word, start], strict=True):
            states = states + pick(role, first_row + at)
        for layer in self.layers:
            states = states + words.dropout(layer(states))
        return self.output(states).float().masked_fill(self._forbidden(steps), FORBIDDEN)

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
