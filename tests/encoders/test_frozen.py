"""The frozen encoders, held against the stock models."""

import numpy as np
import pytest
import soundfile
import torch
from transformers import (
    AutoFeatureExtractor,
    AutoModel,
    AutoTokenizer,
    Wav2Vec2Config,
    Wav2Vec2FeatureExtractor,
    Wav2Vec2Model,
)

from prosodykit import ProsodyError
from prosodykit.encoders.frozen import audio, text


def cosine(a, b):
    a, b = (np.asarray(v, dtype=np.float64) - np.mean(v, dtype=np.float64) for v in (a, b))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_a_words_state_is_its_subwords_in_the_middle_layer():
    sentences = [["the", "woodcutters", "don't", "sing"], ["yes"], ["la"] * 230, ["yes"]]
    states = text.text_states(sentences, text.DEFAULT_TEXT_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(text.DEFAULT_TEXT_MODEL)
    encoded = tokenizer("the woodcutters don't sing", return_tensors="pt")
    with torch.no_grad():
        layer = AutoModel.from_pretrained(text.DEFAULT_TEXT_MODEL)(**encoded, output_hidden_states=True).hidden_states[
            4
        ]
    start = 1
    for row, word in enumerate(sentences[0]):
        end = start + len(tokenizer.tokenize(word))
        assert cosine(states[row], layer[0, start:end].mean(0).numpy()) > 0.995
        start = end
    assert len(states.rows) == 236
    assert states.rows[4] == states.rows[-1]


@pytest.mark.parametrize("name", ["google-t5/t5-small", "distilbert/distilgpt2"])
def test_other_families_give_like_states_to_the_same_word(name, monkeypatch):
    sentences = [["a", "dog", "runs"], ["my", "old", "dog", "sleeps"]]
    states = text.text_states(sentences, name)
    assert cosine(states[1], states[5]) > cosine(states[1], states[6])
    monkeypatch.setattr(text, "load_encoder", None)
    assert np.array_equal(text.text_states(sentences, name).vectors, states.vectors)


def test_a_model_that_cannot_be_had_names_the_two_ways_out(tmp_path):
    with pytest.raises(ProsodyError, match=r"(?s)--text-model scratch.*--text-model none"):
        text.text_states([["word"]], str(tmp_path))


def test_whisper_on_a_whole_window_matches_the_stock_encoder(tmp_path):
    name, rate = "openai/whisper-tiny", 16_000
    times = np.arange(30 * rate) / rate
    samples = (0.3 * np.sin(2 * np.pi * (150 + 20 * times) * times) * (times % 1 < 0.6)).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
    clip = audio.Clip(str(tmp_path / "a.wav"), None, np.array([[0.0, 30.0], [10.0, 10.5], [np.nan, np.nan]]))
    ours = audio.audio_states([clip], name, [0.5])[:, 0]
    mel = AutoFeatureExtractor.from_pretrained(name)(samples, sampling_rate=rate, return_tensors="pt").input_features
    with torch.no_grad():
        layer = AutoModel.from_pretrained(name).encoder(mel, output_hidden_states=True).hidden_states[2][0]
    stock = torch.nn.functional.layer_norm(layer, layer.shape[-1:]).numpy()
    assert cosine(ours[0], stock.mean(0)) > 0.999
    assert cosine(ours[1], stock[500:526].mean(0)) > 0.999
    assert not ours[2].any()


def test_wav2vec2_tells_sounds_apart_and_notices_a_changed_file(tmp_path):
    def state(samples):
        soundfile.write(tmp_path / "a.wav", samples, 8000)
        clip = audio.Clip(str(tmp_path / "a.wav"), None, np.array([[0.0, 0.5]]))
        return audio.audio_states([clip], "facebook/wav2vec2-base-960h", [0.25])[0, 0]

    noises = np.random.default_rng(0).normal(0, 0.1, (2, 4000))
    noise, other_noise, tone = map(state, [*noises, 0.3 * np.sin(np.arange(4000) / 5)])
    assert 1 > cosine(noise, other_noise) > cosine(noise, tone)


def test_clips_that_are_encoded_side_by_side_get_their_own_states(tmp_path, monkeypatch):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    Wav2Vec2Model(Wav2Vec2Config(**sizes, conv_dim=[8] * 7)).save_pretrained(tmp_path / "model")
    Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "model")
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 16_000 * 20), 16_000)
    clips = [audio.Clip(str(tmp_path / "a.wav"), None, np.array([[i / 4, i / 4 + 0.5]])) for i in range(64)]
    found = []
    for cores in (1, 4):
        monkeypatch.setenv("PROSODYKIT_CACHE", str(tmp_path / str(cores)))
        monkeypatch.setattr(audio, "available_cores", lambda cores=cores: cores)
        found.append(audio.audio_states(clips, str(tmp_path / "model"), [1, 2]))
    assert np.array_equal(*found)
    assert len(np.unique(found[0].reshape(64, -1), axis=0)) == 64
