"""A saved model meets other tables, changed checkpoints and full disks."""

import json
import shutil
from concurrent.futures import CancelledError
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
import torch
from click.testing import CliRunner
from distributed import KilledWorker
from planted_tables import WHISPER, spoken_table, tiny_t5, tree_table, word_table
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

import prosodykit
from prosodykit import ProsodyError, files, pools
from prosodykit.encoders import Bins, ProsodyEncoder, ProsodyEncoderConfig, ProsodyT5
from prosodykit.encoders.frozen.states import cached_states
from prosodykit.encoders.space import ProsodySpace
from prosodykit.model_folders import check_model_folder
from prosodykit.progress import SILENT
from prosodykit.reading.learned import Learned
from prosodykit_cli.main import main

RISE = {"feature": "f0_rel_st", "target": "rise", "text_model": "none", "split": "split", "normalise": "none"}
COMMAND = "estimate --feature f0_rel_st --target rise --text-model none --split split --save-model model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    prosodykit.estimate(word_table(120, 0), **RISE | {"text_model": "scratch"}, save_model=folder)
    return folder


@pytest.mark.parametrize(
    "change",
    [
        pl.col("utterance", "word", "speaker").cast(pl.Categorical),
        pl.col("utterance").str.slice(1).cast(int),
        pl.col("position").cast(str),
        pl.col("word").str.to_uppercase(),
    ],
)
def test_a_columns_type_or_case_changes_no_prediction(change, model):
    table = word_table(20, 1, longest=14)
    assert prosodykit.apply(model, table.with_columns(change))["p_yes"] == prosodykit.apply(model, table)["p_yes"]


def test_digits_are_words_and_text_is_no_number(model, tmp_path):
    table = word_table(20, 1)
    as_number, as_text = (prosodykit.apply(model, table.with_columns(word=pl.lit(word))) for word in (7, "7"))
    assert as_number == as_text
    with pytest.raises(ProsodyError, match="'f0_rel_st' does not hold numbers"):
        prosodykit.apply(model, table.with_columns(f0_rel_st=pl.lit("NA")))
    table.write_parquet(path := tmp_path / "damaged.parquet")
    path.write_bytes(b"PAR1" + b"\xff" * 40 + path.read_bytes()[44:])
    with pytest.raises(ProsodyError, match="is damaged"):
        prosodykit.apply(model, path)


def test_a_last_words_punctuation_is_not_guessed(tmp_path):
    table = word_table(120, 0).with_columns(punctuation=pl.when(pl.col("pause_after_s") > 0.2).then(pl.lit(",")))
    prosodykit.estimate(table, **RISE | {"feature": "pause", "target": "punctuation"}, save_model=tmp_path)
    with pytest.warns(UserWarning, match="last word"):
        found = pl.from_arrow(prosodykit.apply(tmp_path, table))
    is_last = table.select(pl.col("position") == pl.col("position").max().over("utterance")).to_series()
    assert found["prediction"].is_null().to_list() == is_last.to_list()


def test_a_frozen_checkpoint_may_be_copied_but_not_changed(tmp_path):
    tiny_t5(text := tmp_path / "text")
    prosodykit.estimate(table := word_table(120, 0), **RISE | {"text_model": text}, save_model=tmp_path / "model")
    before, weights = prosodykit.apply(tmp_path / "model", table), text / "model.safetensors"
    weights.write_bytes(weights.read_bytes())
    assert prosodykit.apply(tmp_path / "model", table) == before
    save_file({name: 2 * tensor for name, tensor in load_file(weights).items()}, weights, {"format": "pt"})
    with pytest.raises(ProsodyError, match="have changed"):
        prosodykit.apply(tmp_path / "model", table)


def test_a_model_saved_inside_its_prosody_space_takes_only_the_space(tmp_path):
    torch.manual_seed(0)
    encoder = ProsodyEncoder(ProsodyEncoderConfig(num_channels=6, hidden_size=4))
    ProsodySpace(encoder, Bins((0.0,) * 6, (1.0,) * 6), 0.05, 0).save(space := tmp_path / "space")
    (space / "private.txt").write_text("mine")
    table, options = spoken_table(tmp_path / "audio", 60, 0), RISE | {"feature": "pretrained", "target": "tone"}
    with pytest.raises(ProsodyError, match="Name a new folder"):
        prosodykit.estimate(table, **options, prosody_model=space, save_model=space)
    prosodykit.estimate(table, **options, prosody_model=space, save_model=space / "tone")
    moved = shutil.move(space / "tone", tmp_path / "moved")
    shutil.rmtree(space)
    assert not list(tmp_path.rglob("private.txt"))
    assert prosodykit.apply(moved, table)["prediction"].null_count == 0


def test_audio_that_ends_early_is_left_out_and_counted(tmp_path):
    table = spoken_table(tmp_path / "audio", 80, 0).with_columns(f0_mean_hz=100.0)
    for path in table["audio_path"].unique().sort()[:20]:
        soundfile.write(path, soundfile.read(path)[0][:3200], 16_000)
    result = prosodykit.estimate(table, **RISE | {"feature": "duration", "target": "tone"}, audio_model=WHISPER)
    assert result.left_out == {"utterances whose audio file ends before they do": 20}
    assert result.information["Y;A"].value > 0.8
    with pytest.warns(UserWarning, match="ends before 0.40 s"):
        prosodykit.plot(table, "u000")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_cache_disk_is_a_message_and_leaves_no_draft(tmp_path, monkeypatch):
    (draft := tmp_path / "draft").symlink_to("/dev/full")
    monkeypatch.setattr(files, "_draft_beside", lambda _: draft)
    monkeypatch.setenv("PROSODYKIT_CACHE", str(tmp_path))
    rows = ((item, np.ones(100_000)) for item in range(2))
    with pytest.raises(ProsodyError, match="No space left"):
        cached_states("text", ["key"], rows, sizes=[1, 1], row_shape=(100_000,), title="", progress=SILENT)
    assert list(tmp_path.rglob("*")) == [tmp_path / "text"]


def test_a_full_disk_costs_the_model_and_not_the_estimate(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Learned, "save", full)
    word_table(120, 0).write_parquet("out.parquet")
    run = CliRunner().invoke(main, f"{COMMAND} --json result.json")
    assert (run.exit_code, "cannot be written: No space left" in run.stderr) == (1, True)
    assert json.loads((tmp_path / "result.json").read_text())["information"]["Y;P|N"]["value"] > 0.5
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.parquet", "result.json"]


def test_t5s_folder_is_as_readable_as_any_and_its_faults_are_named(tmp_path, monkeypatch):
    def full(*_):
        raise SafetensorError("No space left on device")

    table, folder = tree_table(120, 0), tmp_path / "model"
    options = RISE | {"feature": "pause", "target": "syntax", "steps": 1, "save_model": folder}
    tiny_t5(t5 := tmp_path / "t5")
    prosodykit.estimate(table, model=t5, **options)
    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1
    with pytest.warns(UserWarning, match="No surprisal for 2 trees"):
        prosodykit.apply(folder, table.head(6).with_columns(word=pl.lit("other")))
    with pytest.raises(ProsodyError, match="not a text or speech encoder"):
        prosodykit.estimate(word_table(120, 0), **RISE | {"text_model": folder})
    monkeypatch.setattr(ProsodyT5, "save_pretrained", full)
    with pytest.raises(ProsodyError, match="No space left") as caught:
        prosodykit.estimate(table, model=t5, **options)
    assert caught.value.result.items == 48
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ProsodyError, match="Save the model again"):
        prosodykit.apply(folder, table)


@pytest.mark.parametrize("output", ["model", "model/estimate.json"])
def test_no_other_output_goes_in_the_models_place(output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    word_table(120, 0).write_parquet("out.parquet")
    run = CliRunner().invoke(main, f"{COMMAND} --json {output}")
    assert (run.exit_code, (tmp_path / "model").exists()) == (2, False)


def test_a_users_link_to_a_folder_is_no_part_of_a_model(tmp_path):
    (tmp_path / "corpus").symlink_to(tmp_path.parent)
    with pytest.raises(ProsodyError, match="holds corpus"):
        check_model_folder(tmp_path, "estimate.json")


@pytest.mark.parametrize(("fault", "message"), [(KilledWorker("fit", None, 3), "memory"), (CancelledError(), "lost")])
def test_a_clusters_fault_is_a_message(fault, message, monkeypatch):
    class Failing:
        def get_executor(self, pure):
            return self

        def submit(self, *_):
            raise fault

    monkeypatch.setattr(pools, "dask_client", lambda _: nullcontext(Failing()))
    with pytest.raises(ProsodyError, match=message):
        prosodykit.estimate(word_table(120, 0), **RISE, scheduler="stand-in")
