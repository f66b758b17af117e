"""Times for the words of a transcript, and transcripts for bare audio. Audio is mono, at 16 kHz, within ±1."""

from collections.abc import Sequence

import numpy as np

from prosodykit.corpus.align.language import is_english

__all__ = ["align_words", "is_english", "transcribe"]


def align_words(
    samples_16k: np.ndarray, words: Sequence[str], *, model: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's start and end in seconds, NaN where it got no time."""
    from prosodykit.corpus.align import sphinx

    starts_s, ends_s = sphinx.align(samples_16k, words)
    return starts_s, ends_s


def transcribe(samples_16k: np.ndarray, model: str) -> str:
    """What the Whisper model `model` hears."""
    from prosodykit.corpus.align import whisper

    return whisper.recognise(samples_16k, model)
