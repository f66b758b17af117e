"""States of a frozen speech encoder, averaged over spans and cached on disk."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

from prosodykit.encoders import speech
from prosodykit.encoders.devices import best_device, fast_math, thread_pool
from prosodykit.encoders.frozen.states import Encoded, cached_states
from prosodykit.encoders.speech import FRAME_S, FRAME_SAMPLES, SPEECH_REMEDY, WINDOW_FRAMES
from prosodykit.errors import UsageError
from prosodykit.hub import fingerprint, load_encoder
from prosodykit.pools import available_cores
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.clips import SAMPLE_RATE, Clip, clips_digest

DEFAULT_AUDIO_MODEL = "openai/whisper-base"

_MOST_THREADS = 4
_CLIPS_A_TASK = 16


def audio_states(
    clips: Sequence[Clip], name: str, layers: Sequence[int | float], *, progress: Progress = SILENT
) -> np.ndarray:
    """[spans of all clips, layers, width]: mean layer-normalised states, and zeros for an untimed span.

    A layer is an index, with 0 for the input to the first, or a float: a share of the model's depth.
    """
    config = speech.speech_config(name)
    depth = config.num_hidden_layers
    indices = [layer if isinstance(layer, int) else round(layer * depth) for layer in layers]
    if beyond := [index for index in indices if not 0 <= index <= depth]:
        raise UsageError(f"The model '{name}' has no layer {beyond[0]}. Choose from 0 to {depth}.")
    return cached_states(
        "audio",
        [fingerprint(name), repr(indices), clips_digest(clips)],
        _encode(clips, name, indices),
        sizes=[len(clip.spans_s) for clip in clips],
        row_shape=(len(indices), config.hidden_size),
        title=f"Encoding audio with {name}",
        progress=progress,
    )


def _encode(clips: Sequence[Clip], name: str, layers: list[int]) -> Encoded:
    extractor, encoder = speech.load_extractor(name), load_encoder(name, SPEECH_REMEDY).to(best_device())

    def encode(first: int) -> list[np.ndarray]:
        with torch.no_grad(), fast_math(best_device()):
            return [_pool(clip, extractor, encoder, layers) for clip in clips[first : first + _CLIPS_A_TASK]]

    # A clip is too small to keep several cores busy. Each thread holds its own bfloat16 weights, so few run.
    workers = min(available_cores(), _MOST_THREADS)
    with thread_pool(workers, available_cores() // workers) as pool:
        yield from enumerate(chain.from_iterable(pool.map(encode, range(0, len(clips), _CLIPS_A_TASK))))


def _pool(clip: Clip, extractor: Any, encoder: nn.Module, layers: list[int]) -> np.ndarray:
    samples, start_s = clip.read()
    totals: Any = 0.0
    for part in np.array_split(np.arange(len(samples)), -(-len(samples) // (WINDOW_FRAMES * FRAME_SAMPLES))):
        hidden = speech.speech_layers(encoder, speech.speech_inputs(extractor, samples[part]).to(best_device()))
        chosen = torch.stack([hidden[layer].float() for layer in layers], 1)
        states = nn.functional.layer_norm(chosen, chosen.shape[-1:]).cpu().numpy()
        frames_s = start_s + (part[0] + FRAME_SAMPLES * np.arange(len(states))) / SAMPLE_RATE
        inside = (frames_s + FRAME_S > clip.spans_s[:, :1]) & (frames_s <= clip.spans_s[:, 1:])
        counted = np.concatenate([states, np.ones_like(states[..., :1])], axis=-1)
        totals = totals + np.tensordot(inside.astype(np.float32), counted, 1)
    return totals[..., :-1] / np.maximum(totals[..., -1:], 1)
