"""States of a frozen speech encoder (Whisper, wav2vec 2.0 and its kin), averaged over spans and cached on disk."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit.cache import cache_entry
from prosodykit.corpus.audio import read_audio
from prosodykit.encoders.devices import best_device, fast_math
from prosodykit.encoders.pretrained import fetching, fingerprint
from prosodykit.errors import ProsodyError
from prosodykit.files import atomic
from prosodykit.progress import SILENT, Progress

DEFAULT_AUDIO_MODEL = "openai/whisper-base"

_RATE = 16_000
_FRAME_SAMPLES = 320
_WINDOW_SAMPLES = 30 * _RATE
_MARGIN_S = 0.25
_REMEDY = "Give --audio-model a Whisper or wav2vec2 checkpoint, by name or folder, or leave out --audio."


@dataclass(frozen=True)
class Clip:
    """An utterance: the spans to average, as [spans, 2] seconds in its file. An untimed span gets zeros."""

    path: str
    channel: int | None
    spans_s: np.ndarray


def audio_states(
    clips: Sequence[Clip], name: str, depths: Sequence[float], *, progress: Progress = SILENT
) -> np.ndarray:
    """[spans of all clips, depths, width]: mean layer-normalised states. A depth is a share of the model's layers."""
    from transformers import AutoConfig

    with fetching(name, _REMEDY):
        config = AutoConfig.from_pretrained(name)
    layers = [round(depth * config.num_hidden_layers) for depth in depths]
    digests = {path: _digest(path) for path in {clip.path for clip in clips}}
    content = b"".join(digests[clip.path] + repr(clip.channel).encode() + clip.spans_s.tobytes() for clip in clips)
    path = cache_entry("audio", fingerprint(name, config), repr(layers), content, suffix=".npy")
    if not path.exists():
        progress.start(f"Encoding audio with {name}", len(clips))
        encode = _load(name, config)
        offsets = np.cumsum([0, *(len(clip.spans_s) for clip in clips)])
        shape = (int(offsets[-1]), len(layers), config.hidden_size)
        with atomic(path) as draft, torch.no_grad(), fast_math(best_device()):
            states = np.lib.format.open_memmap(draft, "w+", np.float16, shape)
            for clip, first, last in zip(clips, offsets[:-1], offsets[1:], strict=True):
                states[first:last] = _pool(clip, encode, layers)
                progress.advance()
            del states
    return np.load(path, mmap_mode="r")


def _digest(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise ProsodyError(
            f"The table's audio {path} cannot be read: {error.strerror}. If the corpus has moved, extract it again."
        ) from error


def _load(name: str, config: Any) -> Callable[[np.ndarray], Sequence[Tensor]]:
    """A function from samples to every layer's states, each [1, frames, width]."""
    from transformers import AutoFeatureExtractor, AutoModel

    device = best_device()
    with fetching(name, _REMEDY):
        extractor = AutoFeatureExtractor.from_pretrained(name)
        model = AutoModel.from_pretrained(name, dtype=torch.float32, use_safetensors=True).eval()
    is_whisper = config.model_type == "whisper"
    if not is_whisper and getattr(config, "inputs_to_logits_ratio", None) != _FRAME_SAMPLES:
        raise ProsodyError(f"The model '{name}' is a {config.model_type}, not a speech encoder. {_REMEDY}")
    model = (model.encoder if is_whisper else model).to(device)

    def encode(samples: np.ndarray) -> Sequence[Tensor]:
        with torch.autocast("cpu", enabled=False):
            inputs = extractor(samples, sampling_rate=_RATE, padding="longest", return_tensors="pt")
        values = inputs[extractor.model_input_names[0]].to(device)
        return _whisper_states(model, values) if is_whisper else model(values, output_hidden_states=True).hidden_states

    return encode


def _whisper_states(encoder: Any, mel: Tensor) -> list[Tensor]:
    """The stock encoder insists on 30 s of input; its layers take any length."""
    states = nn.functional.gelu(encoder.conv2(nn.functional.gelu(encoder.conv1(mel)))).mT
    layers = [states + encoder.embed_positions.weight[: states.shape[1]]]
    for layer in encoder.layers:
        layers.append(layer(layers[-1], None))
    return layers


def _pool(clip: Clip, encode: Callable[[np.ndarray], Sequence[Tensor]], layers: list[int]) -> np.ndarray:
    start_s, end_s = max(np.nanmin(clip.spans_s) - _MARGIN_S, 0.0), np.nanmax(clip.spans_s) + _MARGIN_S
    samples, _ = read_audio(Path(clip.path), channel=clip.channel, sample_rate=_RATE, start_s=start_s, end_s=end_s)
    # Whole tenths of a second: few shapes for the matrix library to compile, and never too short to encode.
    samples = np.pad(samples, (0, -len(samples) % 1600 if len(samples) else 1600))
    totals: Any = 0.0
    for part in np.array_split(np.arange(len(samples)), -(-len(samples) // _WINDOW_SAMPLES)):
        hidden = encode(samples[part])
        chosen = torch.stack([hidden[layer][0].float() for layer in layers], 1)
        states = nn.functional.layer_norm(chosen, chosen.shape[-1:]).cpu().numpy()
        frames_s = start_s + (part[0] + _FRAME_SAMPLES * np.arange(len(states))) / _RATE
        inside = (frames_s + _FRAME_SAMPLES / _RATE > clip.spans_s[:, :1]) & (frames_s <= clip.spans_s[:, 1:])
        counted = np.concatenate([states, np.ones_like(states[..., :1])], axis=-1)
        totals = totals + np.tensordot(inside.astype(np.float32), counted, 1)
    return totals[..., :-1] / np.maximum(totals[..., -1:], 1)
