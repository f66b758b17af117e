"""A table and models as format version 1 wrote them must open, whole, and give the outputs recorded beside them.

The files in `version-1` never change. A new format gets a folder of its own.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

import prosodykit
from prosodykit import ProsodyError
from prosodykit.encoders import ProsodyClassifier, ProsodyProcessor
from prosodykit.encoders.space import ProsodySpace
from prosodykit.estimation.evidence import channels
from prosodykit.estimation.targets.base import Target
from prosodykit.reading import prosody
from prosodykit.reading.clips import Clip

STORED = Path(__file__).with_name("version-1")
RECORDED = json.loads((STORED / "outputs.json").read_text())


def test_an_estimates_model_reads_the_table_and_tells_its_planted_moods():
    found = pl.from_arrow(prosodykit.apply(STORED / "estimate", STORED / "words.parquet"))
    np.testing.assert_allclose(found.select("^p_.*$").to_numpy(), RECORDED["estimate"], atol=1e-3)
    moods = pl.read_parquet(STORED / "words.parquet").unique("utterance", maintain_order=True)["mood"]
    assert (found["prediction"] == moods).mean() > 0.6


@torch.no_grad()
def test_a_library_model_gives_its_logits():
    model = ProsodyClassifier.from_pretrained(STORED / "classifier")
    logits = model(**model.processor(STORED / "words.parquet")).logits
    np.testing.assert_allclose(logits, RECORDED["classifier"], atol=1e-3)


TABLES = {
    "trees": "tables/trees.parquet",
    "network": "tables/network.parquet",
    "all-features": "words.parquet",
    "frozen-text": "tables/text.parquet",
    "frozen-speech": "tables/clips.parquet",
    "frozen-speech-by-word": "tables/clips.parquet",
    "in-space": "tables/clips.parquet",
}


def recorded(name):
    return json.loads((STORED / "outputs" / f"{name}.json").read_text())


@pytest.fixture
def _a_later_release(monkeypatch):
    """Features have grown, and the frozen models are read elsewhere. The clips' paths are relative."""
    monkeypatch.chdir(STORED)
    monkeypatch.setitem(prosody.FEATURES, "f0", (*prosody.FEATURES["f0"], "f1_hz"))
    monkeypatch.setitem(prosody.FEATURES, "formants", ("f1_hz", "f2_hz"))
    monkeypatch.setattr(Target, "text_depths", [0.2])
    for name in ("WORD_AUDIO_DEPTHS", "UTTERANCE_AUDIO_DEPTHS"):
        monkeypatch.setattr(channels, name, [0.2])


@pytest.mark.usefixtures("_a_later_release")
@pytest.mark.parametrize("name", TABLES)
def test_every_kind_of_model_gives_its_recorded_predictions(name):
    found, expected = prosodykit.apply(name, TABLES[name]).to_pydict(), recorded(name)
    assert found["prediction"] == expected.pop("prediction")
    # Frozen models compute in bfloat16 on some processors and not on others.
    tolerance = 0.02 if name.startswith("frozen") else 1e-3
    for column, values in expected.items():
        np.testing.assert_allclose(found[column], values, atol=tolerance)


@pytest.mark.usefixtures("_a_later_release")
def test_a_processor_of_all_features_and_a_space_give_their_values():
    assert ProsodyProcessor.from_pretrained("processor")("words.parquet")["bins"][0].tolist() == recorded("processor")
    states = ProsodySpace.load("space").span_states(Clip("clips/0.flac", None, np.array([[0, 0.2], [0.2, 0.4]])))
    np.testing.assert_allclose(states, recorded("space"), atol=0.02)


def test_a_model_saved_today_names_its_columns_and_outlives_a_change_of_features(tmp_path, request):
    table = pl.read_parquet(STORED / "words.parquet")
    table = pl.concat(table.with_columns(pl.col("utterance") + copy, speaker=pl.lit(copy)) for copy in "abcde")
    prosodykit.estimate(table, feature="all", target="mood", text_model="none", save_model=tmp_path)
    features = json.loads((tmp_path / "estimate.json").read_text())["channels"]["features"]
    assert features["duration_per_syllable"] == ["duration_s", "syllables"]
    before = prosodykit.apply(tmp_path, table)
    request.getfixturevalue("_a_later_release")
    assert prosodykit.apply(tmp_path, table) == before


@pytest.mark.parametrize(
    ("name", "lost", "added"),
    [
        ("all-features", "Y|P/prosody/moments", None),
        ("all-features", "Y|P/P stepwise 1/terms", None),
        ("all-features", "channels/f0", None),
        ("all-features", None, "blend/Y|P/P forest 1/"),
        ("trees", "tokens", None),
        ("trees", "network/output.bias", None),
        ("trees", None, "network/spare.weight"),
    ],
)
def test_a_missing_key_or_an_unused_weight_is_an_error(name, lost, added, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    arrays = dict(np.load(folder / "learned.npz"))
    if lost:
        del arrays[lost]
    np.savez(folder / "learned.npz", **arrays | ({added: np.array(0.5)} if added else {}))
    with pytest.raises(ProsodyError, match="damaged or was edited"):
        prosodykit.apply(folder, STORED / TABLES[name])


def test_a_stored_processor_learns_nothing_from_a_new_table(tmp_path):
    stored = json.loads((STORED / "processor" / "prosody_processor.json").read_text())
    del stored["learned"]["bins"]
    (tmp_path / "prosody_processor.json").write_text(json.dumps(stored))
    with pytest.raises(ProsodyError, match="lacks 'bins'"):
        ProsodyProcessor.from_pretrained(tmp_path)(STORED / "words.parquet")
