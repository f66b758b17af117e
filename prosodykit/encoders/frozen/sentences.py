"""One vector a sentence from a frozen text encoder, cached on disk.

A sentence-transformers checkpoint is pooled as its own files say. Any other gives the mean of its last layer.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.frozen.states import Encoded, cached_states, token_batches
from prosodykit.errors import ProsodyError
from prosodykit.hub import fetching, find_file, fingerprint, load_config, load_encoder, load_part
from prosodykit.progress import SILENT, Progress

_MAX_TOKENS = 512
_BATCH_TOKENS = 2048
_REMEDY = "Give another checkpoint, by name or folder, or use --text-model none, which downloads nothing."
_Step = Callable[[Tensor], Tensor]


def _weighted_mean(states: Tensor) -> Tensor:
    weights = torch.arange(1, states.shape[1] + 1).to(states)
    return weights @ states / weights.sum()


# Each mode's name, the flag that older checkpoints set for it, and [batch, tokens, width] -> [batch, width].
_POOLINGS: dict[str, tuple[str, _Step]] = {
    "cls": ("cls_token", lambda states: states[:, 0]),
    "max": ("max_tokens", lambda states: states.amax(1)),
    "mean": ("mean_tokens", lambda states: states.mean(1)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda states: states.sum(1) / states.shape[1] ** 0.5),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", lambda states: states[:, -1]),
}


def sentence_vectors(texts: Sequence[str], name: str, *, progress: Progress = SILENT) -> np.ndarray:
    """[texts, width] of unit length, as float16. A text is cut at the model's limit of tokens."""
    config = load_config(name, _REMEDY)
    with fetching(name, _REMEDY):
        modules = _read_json(name, "modules.json") or []
        steps = [(module["type"].rpartition(".")[2], module["path"]) for module in modules[1:]]
        recipe = [(kind, folder, _read_json(name, f"{folder}/config.json") or {}) for kind, folder in steps]
        limit = (_read_json(name, "sentence_bert_config.json") or {}).get("max_seq_length") or _MAX_TOKENS
        pool = _pooling(name, recipe or [("Pooling", "", {})])
    distinct = sorted(set(texts))
    width = pool(torch.zeros(1, 1, config.hidden_size)).shape[1] if hasattr(config, "hidden_size") else 0
    vectors = cached_states(
        "sentences",
        [fingerprint(name), repr(recipe), json.dumps(distinct)],
        _encode(distinct, name, config.model_type, limit, pool),
        sizes=[1] * len(distinct),
        row_shape=(width,),
        title=f"Embedding sentences with {name}",
        progress=progress,
    )
    row_of = {text: row for row, text in enumerate(distinct)}
    return vectors[[row_of[text] for text in texts]]


def _encode(texts: list[str], name: str, model_type: str, limit: int, pool: _Step) -> Encoded:
    device = best_device()
    model = load_encoder(name, _REMEDY).to(device)
    if model.main_input_name != "input_ids":
        raise ProsodyError(f"The model '{name}' is a {model_type}, which does not read text. {_REMEDY}")
    tokenizer = load_part("AutoTokenizer", name, _REMEDY)
    cut = partial(tokenizer, truncation=True, max_length=min(limit, tokenizer.model_max_length))
    with torch.no_grad():
        # Nothing is padded, so no pooling needs a mask.
        for rows, ids in token_batches(texts, lambda part: map(np.array, cut(part)["input_ids"]), _BATCH_TOKENS):
            with fast_math(device):
                states = model(input_ids=torch.from_numpy(ids).to(device)).last_hidden_state
            yield from zip(rows, nn.functional.normalize(pool(states.float().cpu())).numpy(), strict=True)


def _read_json(name: str, file: str) -> Any:
    path = find_file(name, file)
    return path and json.loads(path.read_bytes())


def _pooling(name: str, recipe: list[tuple[str, str, dict[str, Any]]]) -> _Step:
    """The steps from token states to a sentence's vector, as one function."""
    steps: list[_Step] = []
    for kind, folder, settings in recipe:
        if kind == "Pooling":
            flagged = [mode for mode, (flag, _) in _POOLINGS.items() if settings.get(f"pooling_mode_{flag}")]
            modes = settings.get("pooling_mode") or flagged or ["mean"]
            steps.append(partial(_pool, modes=[modes] if isinstance(modes, str) else modes))
        elif kind == "Dense":
            steps.extend(_dense(name, folder, settings))
        elif kind == "Normalize":
            steps.append(nn.functional.normalize)
        else:
            raise ValueError(f"it has a {kind} module, and only Pooling, Dense and Normalize are supported.")

    def pool(states: Tensor) -> Tensor:
        for step in steps:
            states = step(states)
        return states

    return pool


def _pool(states: Tensor, modes: list[str]) -> Tensor:
    return torch.cat([_POOLINGS[mode][1](states) for mode in modes], 1)


def _dense(name: str, folder: str, settings: dict[str, Any]) -> list[_Step]:
    from safetensors.torch import load_file

    path = find_file(name, f"{folder}/model.safetensors")
    activation = getattr(nn, settings.get("activation_function", "Tanh").rpartition(".")[2], None)
    if path is None or activation is None:
        raise ValueError(f"its {folder} module needs safetensors weights and one of torch's own activations.")
    weights = {key.removeprefix("linear."): value.float() for key, value in load_file(path).items()}
    return [partial(nn.functional.linear, weight=weights["weight"], bias=weights.get("bias")), activation()]
