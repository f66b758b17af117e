"""Transcription with a Whisper model."""

from functools import cache
from typing import Any

import numpy as np

from prosodykit.errors import ProsodyError

SAMPLE_RATE = 16_000


@cache
def _load(model: str) -> tuple[Any, Any]:
    from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

    try:
        return AutoProcessor.from_pretrained(model), AutoModelForSpeechSeq2Seq.from_pretrained(model)
    except (OSError, ValueError) as error:
        raise ProsodyError(f"The Whisper model '{model}' did not load: {error}") from error


def recognise(samples: np.ndarray, model: str) -> str:
    processor, network = _load(model)
    inputs = processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    return processor.batch_decode(network.generate(**inputs), skip_special_tokens=True)[0].strip()
