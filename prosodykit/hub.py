"""Loading other people's checkpoints, from the Hugging Face hub or a folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from prosodykit.errors import ProsodyError

DEFAULT_T5 = "google-t5/t5-base"


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' bars, and its reports of unused heads."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def fetching(name: str, remedy: str) -> Iterator[None]:
    """Load quietly, and turn a failure into a message with a `remedy`."""
    try:
        with quietly():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ProsodyError(f"The model '{name}' could not be loaded: {cause}\n{remedy}") from error


def load_config(name: str, remedy: str) -> Any:
    """The config of a text or speech checkpoint."""
    from transformers import AutoConfig

    with fetching(name, remedy):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.model_type.startswith("prosody-"):
        raise ProsodyError(f"The model '{name}' is a {config.model_type}, not a text or speech encoder. {remedy}")
    return config


def load_encoder(name: str, remedy: str) -> Any:
    """A checkpoint without its head or decoder, in float32. Only safetensors are read, and none of its code is run."""
    from transformers import AutoModel

    load_config(name, remedy)
    with fetching(name, remedy):
        return encoder_of(
            AutoModel.from_pretrained(name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False)
        )


def encoder_of(model: Any) -> Any:
    return model.get_encoder() if hasattr(model, "decoder") else model


def load_tokenizer(name: str, remedy: str, **hub: Any) -> Any:
    """A tokenizer for lists of words."""
    from transformers import AutoTokenizer

    with fetching(name, remedy):
        return AutoTokenizer.from_pretrained(name, add_prefix_space=True, trust_remote_code=False, **hub)


def fingerprint(name: str) -> str:
    """A quick cache key for a checkpoint whose config was just loaded: the state of its files, or its hub revision."""
    from transformers.utils import cached_file

    if Path(name).is_dir():
        return repr(
            [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(name).glob("*.*"))]
        )
    # The hub's cache keeps each revision in a folder named after its commit.
    return repr((name, Path(cached_file(name, "config.json", local_files_only=True) or "").parent.name))


def weights_digest(name: str, remedy: str) -> str:
    """A digest of a checkpoint's weights, which is the same on every machine."""
    from transformers.utils import cached_file

    digest = hashlib.sha256()
    with fetching(name, remedy):
        whole = cached_file(name, "model.safetensors", _raise_exceptions_for_missing_entries=False)
        parts = [Path(whole)] if whole else Path(cached_file(name, "config.json") or "").parent.glob("*.safetensors")
        for part in sorted(parts):
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def keep_layers(model: nn.Module, total: int, kept: int) -> None:
    """Drop the layers above the first `kept` from the model's stack of `total`."""
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == total:
            del module[max(kept, 1) :]
            return
