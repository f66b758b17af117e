"""One state a word from a frozen pretrained text encoder, cached on disk."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch
from torch import nn

from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.frozen.states import Encoded, cached_states, token_batches
from prosodykit.hub import fingerprint, load_config, load_encoder, load_tokenizer
from prosodykit.progress import SILENT, Progress

DEFAULT_TEXT_MODEL = "distilbert/distilbert-base-uncased"
MULTILINGUAL_TEXT_MODEL = "FacebookAI/xlm-roberta-base"
SYNTAX_DEPTH = 2 / 3  # Syntax is easiest to read in the middle layers.

_WINDOW_WORDS = 100
_BATCH_TOKENS = 1536
TEXT_REMEDY = "Use --text-model scratch, which learns from the corpus and downloads nothing, or --text-model none."


@dataclass(frozen=True)
class WordStates:
    """Word `i` has `vectors[rows[i]]`. The vectors stay on disk, and repeated sentences share theirs.

    `wholes` has a row for each sentence: that of the token which the model keeps for the sentence as a whole.
    """

    vectors: np.ndarray
    rows: np.ndarray
    wholes: np.ndarray | None = None

    def __getitem__(self, words: np.ndarray) -> np.ndarray:
        return self.vectors[self.rows[words]]

    def split(self, depths: int) -> list["WordStates"]:
        """One for each of the depths whose states lie side by side."""
        return [replace(self, vectors=part) for part in np.split(self.vectors, depths, axis=1)]


def text_states(
    sentences: Sequence[Sequence[str]],
    name: str,
    depths: Sequence[float] = (SYNTAX_DEPTH,),
    *,
    progress: Progress = SILENT,
) -> WordStates:
    """For every word of `sentences`, the layer-normalised mean state of its subwords. Long ones go in windows.

    `depths` are rising shares of the model's depth. The layers above the last are not run.
    """
    windows = [tuple(s[i : i + _WINDOW_WORDS]) for s in sentences for i in range(0, len(s), _WINDOW_WORDS)]
    distinct = sorted(set(windows))
    # A window's rows are its own state, and then its words'.
    sizes = [1 + len(window) for window in distinct]
    own_row = dict(zip(distinct, accumulate(sizes, initial=0), strict=False))
    rows = np.fromiter((own_row[window] + 1 + i for window in windows for i in range(len(window))), dtype=np.int64)
    wholes = np.array([own_row[tuple(sentence[:_WINDOW_WORDS])] for sentence in sentences])
    config = load_config(name, TEXT_REMEDY)
    layers = [max(round(config.num_hidden_layers * depth), 1) for depth in depths]
    vectors = cached_states(
        "text",
        [fingerprint(name), repr(layers), json.dumps(distinct)],
        _encode(distinct, name, layers, config.num_hidden_layers),
        sizes=sizes,
        row_shape=(len(layers) * config.hidden_size,),
        title=f"Encoding text with {name}",
        progress=progress,
    )
    return WordStates(vectors, rows, wholes)


def _encode(windows: list[tuple[str, ...]], name: str, layers: list[int], total: int) -> Encoded:
    tokenizer, model, device = load_tokenizer(name, TEXT_REMEDY), load_encoder(name, TEXT_REMEDY), best_device()
    _keep_layers(model, total, layers[-1])
    model.to(device)

    def tokenise(part: list[tuple[str, ...]]) -> Iterator[np.ndarray]:
        """Each window's tokens, above the words that own them."""
        encoded = tokenizer(list(map(list, part)), is_split_into_words=True, truncation=True, max_length=512)
        for i, ids in enumerate(encoded["input_ids"]):
            yield np.array([ids, [-1 if word is None else word for word in encoded.word_ids(i)]])

    # One autocast block converts the weights once.
    with torch.no_grad(), fast_math(device):
        for indices, batch in token_batches(windows, tokenise, _BATCH_TOKENS):
            ids, owner = torch.from_numpy(batch).to(device).unbind(1)
            output = model(input_ids=ids, output_hidden_states=len(layers) > 1)
            hidden = [*(output.hidden_states[layer] for layer in layers[:-1]), output.last_hidden_state]
            words = torch.arange(-1, max(len(windows[i]) for i in indices), device=device)
            members_of, length = owner[:, None, :] == words[:, None], ids.shape[1]
            # A model with no class token has read the whole sentence by its last one.
            members_of[:, 0] = torch.arange(length, device=device) == (0 if tokenizer.cls_token else length - 1)
            summed = torch.stack([(members_of.to(each.dtype) @ each).float() for each in hidden], 2)
            states = nn.functional.layer_norm(summed, summed.shape[-1:]).flatten(2).half().cpu().numpy()
            yield from ((i, state[: 1 + len(windows[i])]) for i, state in zip(indices, states, strict=True))


def _keep_layers(model: nn.Module, total: int, kept: int) -> None:
    """Drop the layers above the first `kept` from the model's stack of `total`."""
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == total:
            del module[kept:]
            return
