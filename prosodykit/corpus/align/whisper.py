"""Transcription with a Whisper model."""

import numpy as np

from prosodykit.corpus.align.loudness import SAMPLE_RATE, levels_db
from prosodykit.errors import ProsodyError
from prosodykit.hub import load_speech_model, quietly

# Speech rises and falls by more than this. Whisper invents words for silence and for steady noise.
_LEAST_RANGE_DB = 8


def recognise(samples: np.ndarray, model: str) -> str:
    """Greedy decoding in the language that Whisper detects. Past 30 s it moves on by its own timestamps."""
    processor, network = load_speech_model(model, "AutoModelForSpeechSeq2Seq", "openai/whisper-base")
    if network.config.model_type != "whisper":
        raise ProsodyError(f"'{model}' is not a Whisper model. Name one like openai/whisper-base.")
    levels = levels_db(samples)
    if not len(levels) or levels.max() - np.percentile(levels, 5) < _LEAST_RANGE_DB:
        return ""
    is_long = len(samples) > processor.feature_extractor.n_samples
    inputs = processor.feature_extractor(
        samples,
        sampling_rate=SAMPLE_RATE,
        truncation=False,
        padding="longest" if is_long else "max_length",
        return_attention_mask=True,
        return_tensors="pt",
    )
    task = {"task": "transcribe"} if getattr(network.generation_config, "is_multilingual", False) else {}
    with quietly():
        tokens = network.generate(**inputs, **task, return_timestamps=is_long, num_beams=1)
        return " ".join(processor.tokenizer.decode(tokens[0], skip_special_tokens=True).split())
