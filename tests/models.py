"""Small pretrained speech models. A test that needs one skips where it cannot be fetched."""

import pytest

from prosodykit.errors import ProsodyError
from prosodykit.hub import load_speech_model

WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-tiny"
_LOADERS = {WAV2VEC2: ("AutoModelForCTC", WAV2VEC2), WHISPER: ("AutoModelForSpeechSeq2Seq", "openai/whisper-base")}


def needs(model):
    try:
        load_speech_model(model, *_LOADERS[model])
    except ProsodyError:
        pytest.skip(f"needs {model}, which could not be fetched")
