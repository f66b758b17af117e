"""Sentence and speech checkpoints: tiny random ones made here, and a real sentence model where it can be fetched."""

import json
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import transformers
from safetensors.torch import save_file

import prosodykit
from prosodykit import ProsodyError, analyse_style
from prosodykit.encoders.frozen import sentences
from prosodykit.encoders.frozen.sentences import sentence_vectors
from prosodykit.example import write_example
from prosodykit.style import save_examples
from prosodykit.style.listening import check_listenable
from prosodykit.style.options import DEFAULT_SENTENCE_MODEL

TEXTS = ["a b c", "c", "b a", "a b c", "c a b a"]
TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.fixture
def checkpoint(tmp_path):
    torch.manual_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c"]
    tokenizer = transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **TINY)).eval()
    tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    with torch.no_grad():
        return tmp_path, [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0] for text in TEXTS]


def add_modules(folder, **modules):
    listed = [{"type": "sentence_transformers.models.Transformer", "path": ""}]
    for kind, settings in modules.items():
        (folder / kind).mkdir()
        (folder / kind / "config.json").write_text(json.dumps(settings))
        listed.append({"type": f"sentence_transformers.models.{kind}", "path": kind})
    (folder / "modules.json").write_text(json.dumps(listed))


def assert_points_along(vectors, expected):
    assert vectors == pytest.approx(torch.nn.functional.normalize(torch.stack(expected)).numpy(), abs=0.01)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        (None, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": ["lasttoken", "max"]}, lambda states: torch.cat([states[-1], states.amax(0)])),
    ],
)
def test_a_checkpoint_is_pooled_its_own_way(checkpoint, settings, pool):
    folder, states = checkpoint
    if settings:
        add_modules(folder, Pooling=settings)
    assert_points_along(sentence_vectors(TEXTS, str(folder)), [pool(rows) for rows in states])


def test_a_dense_module_is_applied_and_the_result_cached(checkpoint, monkeypatch):
    folder, states = checkpoint
    add_modules(folder, Pooling={}, Dense={"activation_function": "torch.nn.modules.activation.Tanh"})
    weight, bias = torch.randn(5, 16) / 4, torch.randn(5)
    save_file({"linear.weight": weight, "linear.bias": bias}, folder / "Dense/model.safetensors")
    vectors = sentence_vectors(TEXTS, str(folder))
    assert_points_along(vectors, [torch.tanh(weight @ rows.mean(0) + bias) for rows in states])
    monkeypatch.delattr(sentences, "load_encoder")
    assert np.array_equal(sentence_vectors(TEXTS[::-1], str(folder)), vectors[::-1])


def test_an_unknown_module_is_refused(checkpoint):
    add_modules(checkpoint[0], Pooling={}, LSTM={})
    with pytest.raises(ProsodyError, match="LSTM module"):
        sentence_vectors(TEXTS, str(checkpoint[0]))


def test_the_default_model_puts_paraphrases_together():
    try:
        car, auto, soup = sentence_vectors(
            ["the car would not start", "my automobile is broken down", "the soup would not cool"],
            DEFAULT_SENTENCE_MODEL,
        )
    except ProsodyError:
        pytest.skip(f"needs {DEFAULT_SENTENCE_MODEL}, which could not be fetched")
    assert car @ auto > car @ soup


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spoken") / "corpus"
    write_example(folder, utterances=70)
    table = prosodykit.extract(folder)
    return table.set_column(table.column_names.index("speaker"), "speaker", [["../one"] * table.num_rows])


def test_several_spaces_and_layers_run_at_once(spoken, checkpoint, tmp_path):
    convolutions = {"conv_dim": [4, 4], "conv_kernel": [32, 10], "conv_stride": [32, 10]}
    for family in ("Hubert", "WavLM"):
        config = getattr(transformers, f"{family}Config")(num_conv_pos_embeddings=4, **TINY, **convolutions)
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path / family)
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / family)
    spaces = [f"{tmp_path}/Hubert@0", f"{tmp_path}/Hubert", f"{tmp_path}/WavLM@1"]
    result = analyse_style(spoken, speech=spaces, text_model=checkpoint[0])
    assert [partition.speech for partition in result.partitions] == spaces
    distances = np.reshape(result.assignments["distance"], (3, -1))
    assert len(np.unique(distances.sum(1))) == 3
    for partition in result.partitions:
        _, tfidf, _, _, model = result.headlines(partition)
        assert model.over_tfidf.value == pytest.approx(model.top3 - tfidf.top3)
    with pytest.raises(ProsodyError, match="no layer 3"):
        analyse_style(spoken, speech=f"{tmp_path}/WavLM@3", text_model=None)
    with pytest.raises(ProsodyError, match="does not read text"):
        analyse_style(spoken, text_model=tmp_path / "Hubert")


def test_the_examples_are_the_utterances_audio(spoken, tmp_path):
    import soundfile

    pq.write_table(spoken, table := tmp_path / "out.parquet")
    with pytest.raises(ProsodyError, match="cannot be made"):
        check_listenable(table, table / "listen")
    result = analyse_style(spoken, text_model=None)
    paths = save_examples(result, tmp_path / "listen")
    examples = [example for cluster in result.partitions[0].clusters for example in cluster.nearest]
    for path, example in zip(paths, examples, strict=True):
        assert path.resolve().is_relative_to(tmp_path / "listen")
        assert soundfile.info(path).duration == pytest.approx(example.end_s - example.start_s + 0.1, abs=0.101)
    with pytest.raises(ProsodyError, match="in use"):
        save_examples(result, tmp_path / "listen")


def test_the_manuals_example_runs(spoken, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(spoken, "out.parquet")
    page, names = (Path(__file__).parents[2] / "docs/style.md").read_text("utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names)
    assert Path(names["typical"].audio_path).is_file()
    assert "tfidf" in names["lifts"]
