"""Whisper's encoder, and wav2vec 2.0 and its kin (HuBERT, WavLM), run alike on audio of any length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from prosodykit.errors import ProsodyError
from prosodykit.hub import load_config, load_part
from prosodykit.reading.clips import SAMPLE_RATE

FRAME_SAMPLES = 320
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE
WINDOW_FRAMES = 1500
SPEECH_REMEDY = "Give a Whisper, wav2vec2, HuBERT or WavLM checkpoint, by name or folder, or leave the audio out."


def speech_config(name: str) -> Any:
    config = load_config(name, SPEECH_REMEDY)
    if config.model_type != "whisper" and getattr(config, "inputs_to_logits_ratio", None) != FRAME_SAMPLES:
        raise ProsodyError(f"The model '{name}' is a {config.model_type}, not a speech encoder. {SPEECH_REMEDY}")
    return config


def load_extractor(name: str, **hub: Any) -> Any:
    return load_part("AutoFeatureExtractor", name, SPEECH_REMEDY, **hub)


def speech_inputs(extractor: Any, samples: np.ndarray) -> Tensor:
    """-> [time] normalised samples, or Whisper's [time, mel bands]"""
    with torch.autocast("cpu", enabled=False):
        inputs = extractor(samples, sampling_rate=SAMPLE_RATE, padding="longest", truncation=False, return_tensors="pt")
    return inputs[extractor.model_input_names[0]][0].movedim(-1, 0)


def speech_layers(encoder: Any, inputs: Tensor) -> Sequence[Tensor]:
    """One window of `speech_inputs` -> the states before the first layer and after each, [frames, width]."""
    if encoder.config.model_type != "whisper":
        return [states[0] for states in encoder(inputs[None], output_hidden_states=True).hidden_states]
    # The stock encoder insists on 30 s of input; its layers take any length.
    states = nn.functional.gelu(encoder.conv2(nn.functional.gelu(encoder.conv1(inputs.T[None])))).mT
    layers = [states + encoder.embed_positions.weight[: states.shape[1]]]
    for layer in encoder.layers:
        layers.append(layer(layers[-1], None))
    return [states[0] for states in layers]


def speech_states(encoder: Any, inputs: Tensor, mixture: Tensor | None = None) -> Tensor:
    """`speech_inputs` of any length -> [frames, width]: the last layer's normalised states, or a `mixture` of all."""
    is_whisper = encoder.config.model_type == "whisper"
    per_frame = 2 if is_whisper else FRAME_SAMPLES
    size = per_frame * math.ceil(len(inputs) / per_frame / math.ceil(len(inputs) / per_frame / WINDOW_FRAMES))
    windows = []
    for window in inputs.split(size):
        *layers, last = speech_layers(encoder, window)
        last = encoder.layer_norm(last) if is_whisper else last
        read = [last] if mixture is None else [*layers, last]
        states = nn.functional.layer_norm(torch.stack(read, 1), last.shape[-1:])
        windows.append(states[:, 0] if mixture is None else (states * mixture[:, None]).sum(1))
    # wav2vec 2.0 gives a window one frame too few, which would shift the next.
    windows[:-1] = [torch.cat([states, states[-1:]])[: size // per_frame] for states in windows[:-1]]
    return torch.cat(windows)
