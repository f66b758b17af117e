"""One vector a sentence from a frozen text encoder, cached on disk.

A sentence-transformers checkpoint is pooled as its own files say. Any other gives the mean of its last layer.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit.cache import cache_entry
from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.frozen.states import WriteRows, stored_array
from prosodykit.errors import ProsodyError
from prosodykit.hub import fetching, fingerprint, load_encoder
from prosodykit.progress import SILENT, Progress

_MAX_TOKENS = 512
_BATCH_TOKENS = 2048
_BATCH_TEXTS = 4096
_REMEDY = "Give another checkpoint, by name or folder, or use --text-model none, which downloads nothing."


def _weighted_mean(states: Tensor) -> Tensor:
    weights = torch.arange(1, states.shape[1] + 1).to(states)
    return weights @ states / weights.sum()


# Each mode's name, the flag that older checkpoints set for it, and [batch, tokens, width] -> [batch, width].
_POOLINGS: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "cls": ("cls_token", lambda states: states[:, 0]),
    "max": ("max_tokens", lambda states: states.amax(1)),
    "mean": ("mean_tokens", lambda states: states.mean(1)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda states: states.sum(1) / states.shape[1] ** 0.5),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", lambda states: states[:, -1]),
}


def sentence_vectors(texts: Sequence[str], name: str, *, progress: Progress = SILENT) -> np.ndarray:
    """[texts, width] of unit length, as float16. A text is cut at the model's limit of tokens."""
    from transformers import AutoConfig, AutoTokenizer

    with fetching(name, _REMEDY):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        modules = _read_json(name, "modules.json") or []
        steps = [(module["type"].rpartition(".")[2], module["path"]) for module in modules[1:]]
        recipe = [(kind, folder, _read_json(name, f"{folder}/config.json") or {}) for kind, folder in steps]
        limit = (_read_json(name, "sentence_bert_config.json") or {}).get("max_seq_length") or _MAX_TOKENS
        pool = _pooling(name, recipe or [("Pooling", "", {})])
    distinct = sorted(set(texts))

    def fill(write: WriteRows) -> None:
        progress.start(f"Embedding sentences with {name}", len(distinct))
        model = load_encoder(name, _REMEDY).to(best_device())
        if model.main_input_name != "input_ids":
            raise ProsodyError(f"The model '{name}' is a {config.model_type}, which does not read text. {_REMEDY}")
        with fetching(name, _REMEDY):
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        cut = min(limit, tokenizer.model_max_length)
        by_length: dict[int, list[tuple[int, np.ndarray]]] = defaultdict(list)
        for start in range(0, len(distinct), _BATCH_TEXTS):
            encoded = tokenizer(distinct[start : start + _BATCH_TEXTS], truncation=True, max_length=cut)
            for row, ids in enumerate(encoded["input_ids"], start):
                by_length[len(ids)].append((row, np.array(ids)))
        for length, members in by_length.items():
            size = max(1, _BATCH_TOKENS // length)
            for start in range(0, len(members), size):
                rows, batch = zip(*members[start : start + size], strict=True)
                for row, vector in zip(rows, _embed(model, pool, np.stack(batch)), strict=True):
                    write(row, vector)
                progress.advance(len(rows))

    width = pool(torch.zeros(1, 1, config.hidden_size)).shape[1] if hasattr(config, "hidden_size") else 0
    path = cache_entry("sentences", fingerprint(name), repr(recipe), json.dumps(distinct), suffix=".npy")
    row_of = {text: row for row, text in enumerate(distinct)}
    return stored_array(path, (len(distinct), width), fill)[[row_of[text] for text in texts]]


def _embed(model: nn.Module, pool: Callable[[Tensor], Tensor], ids: np.ndarray) -> np.ndarray:
    """A batch has one length, so nothing is padded and no pooling needs a mask."""
    device = best_device()
    with torch.no_grad():
        with fast_math(device):
            states = model(input_ids=torch.from_numpy(ids).to(device)).last_hidden_state
        return nn.functional.normalize(pool(states.float().cpu())).numpy()


def _find(name: str, file: str) -> str | None:
    from transformers.utils import cached_file

    return cached_file(name, file, _raise_exceptions_for_missing_entries=False)


def _read_json(name: str, file: str) -> Any:
    path = _find(name, file)
    return path and json.loads(Path(path).read_bytes())


def _pooling(name: str, recipe: list[tuple[str, str, dict[str, Any]]]) -> Callable[[Tensor], Tensor]:
    """The steps from token states to a sentence's vector, as one function."""
    steps: list[Callable[[Tensor], Tensor]] = []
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


def _dense(name: str, folder: str, settings: dict[str, Any]) -> list[Callable[[Tensor], Tensor]]:
    from safetensors.torch import load_file

    path = _find(name, f"{folder}/model.safetensors")
    activation = getattr(nn, settings.get("activation_function", "Tanh").rpartition(".")[2], None)
    if path is None or activation is None:
        raise ValueError(f"its {folder} module needs safetensors weights and one of torch's own activations.")
    weights = {key.removeprefix("linear."): value.float() for key, value in load_file(path).items()}
    return [partial(nn.functional.linear, weight=weights["weight"], bias=weights.get("bias")), activation()]
