import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
import torch
from click.testing import CliRunner

import prosodykit
from prosodykit import ProsodyError
from prosodykit.encoders import ProsodyEncoder, training
from prosodykit.encoders.space import ProsodySpace, is_prosody_space
from prosodykit.model_folders import model_folder
from prosodykit.pretraining import SIZES, speech
from prosodykit.pretraining.speech import Speech, hold_out
from prosodykit.progress import Progress
from prosodykit.reading.words import TableSource
from prosodykit_cli.main import main


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Watcher(Progress):
    def __init__(self, stop_at=None):
        self.stop_at, self.step, self.steps, self.said = stop_at, "", 0, []

    def start(self, step, total=None):
        self.step = step

    def advance(self, amount=1):
        self.steps += self.step == "Training"
        if self.steps == self.stop_at:
            raise KeyboardInterrupt

    def say(self, message):
        self.said.append(message)


def test_the_folder_is_a_transformers_model_that_names_no_path(trained, words):
    files = contents(trained.folder)
    assert set(files) >= {"config.json", "model.safetensors", "pretraining.json", "space.json"}
    assert json.loads(files["pretraining.json"])["loss"] == vars(trained.loss)
    assert not any(str(Path(words["audio_path"][0]).parents[2]).encode() in content for content in files.values())
    assert ProsodyEncoder.from_pretrained(trained.folder).num_parameters() == trained.parameters


def test_an_interrupted_run_resumes_and_ends_with_the_same_weights(trained, words, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "INTERVAL_S", 0)
    state = torch.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        prosodykit.pretrain(words, tmp_path / "space", size=tiny, progress=Watcher(stop_at=5))
    assert not any(tmp_path.iterdir())
    watcher = Watcher()
    prosodykit.pretrain(words.reverse(), tmp_path / "space", size=tiny, progress=watcher)
    assert (watcher.steps, watcher.said) == (8, ["Resuming at step 4 of 12."])
    assert contents(tmp_path / "space") == contents(trained.folder)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_papers_recipe_replaces_an_earlier_model_but_never_the_users_notes(trained, words, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "space")
    (folder / "notes.txt").write_text("mine")
    size = replace(SIZES["paper"], width=8, layers=1, heads=1, batch=2, window=200, clusters=16)
    with pytest.raises(ProsodyError, match=r"holds notes\.txt"):
        prosodykit.pretrain(words, folder, size=size, steps=2)
    (folder / "notes.txt").unlink()
    prosodykit.pretrain(words, folder, size=size, steps=2, seed=1)
    space = ProsodySpace.load(folder)
    assert (space.step_s, space.smoothing_s, space.encoder.config.num_channels) == (0.016, 0, 6)
    assert set(contents(folder)) == set(contents(trained.folder))


@pytest.mark.parametrize("name", ["config.json", "space.json", "talk.wav"])
def test_other_files_are_never_replaced(name, words, tmp_path):
    (tmp_path / name).write_text("{}")
    for target, cause in (
        (tmp_path, "no part of an earlier model"),
        (tmp_path / name, "is a file"),
        (tmp_path / name / "a", "cannot be made"),
    ):
        with pytest.raises(ProsodyError, match=cause):
            prosodykit.pretrain(words, target)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_model_that_estimate_saved_is_never_replaced(words, tmp_path):
    with model_folder(tmp_path / "fitted", "estimate.json") as draft:
        (draft / "estimate.json").write_text("{}")
    with pytest.raises(ProsodyError, match="another kind"):
        prosodykit.pretrain(words, tmp_path / "fitted")


def test_a_full_disk_leaves_the_earlier_model(trained, words, tiny, tmp_path, monkeypatch):
    folder = shutil.copytree(trained.folder, tmp_path / "space")

    def refuse(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(ProsodySpace, "save", refuse)
    with pytest.raises(ProsodyError, match="No space left"):
        prosodykit.pretrain(words, folder, size=tiny, steps=1)
    assert list(tmp_path.iterdir()) == [folder]
    assert contents(folder) == contents(trained.folder)


def test_the_command_names_unreadable_audio_and_exits_with_3(words, tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(SIZES, "small", tiny)
    (tmp_path / "damaged.wav").write_text("not sound")
    soundfile.write(tmp_path / "short.wav", np.zeros(800), 16000)
    names = ["gone\x1b[2J.wav", "damaged.wav", "short.wav"]
    paths = words["audio_path"].unique().sort()[:4].to_list()
    changed = words.with_columns(pl.col("audio_path").replace(paths, [*(str(tmp_path / n) for n in names), None]))
    changed.write_parquet(tmp_path / "out.parquet")
    outcome = CliRunner().invoke(
        main, ["pretrain", str(tmp_path / "out.parquet"), str(tmp_path / "space"), "--steps", "2"]
    )
    assert outcome.exit_code == 3
    assert all(name.replace("\x1b", "\\x1b") in outcome.stderr for name in names)
    assert f"no times: {changed['audio_path'].null_count()} words" in outcome.stdout
    record = json.loads((tmp_path / "space" / "pretraining.json").read_text())
    assert f"{record['loss']['encoder_bits']:.2f}  from the encoder" in outcome.stdout
    assert "no better than the nearest frame" in outcome.stdout


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda words: words.drop("audio_path"), {}, "no rows with both audio and times"),
        (lambda words: words.clear(), {}, "no rows with both audio and times"),
        (lambda words: words.head(20), {}, "at least 60 s"),
        (lambda words: words.with_columns(pl.col("audio_path") + "x"), {}, "corpus has moved"),
        (lambda words: words.with_columns(start_s=pl.lit("soon")), {}, "does not read as a word table"),
        (lambda words: words, {"size": "smal"}, "Did you mean 'small'"),
        (lambda words: words, {"steps": 0}, "--steps must be 1 or more"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(change, options, cause, words, tmp_path):
    with pytest.raises(ProsodyError, match=cause):
        prosodykit.pretrain(change(words), tmp_path / "space", **options)
    assert not any(tmp_path.iterdir())


def test_silence_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(70 * 16000), 16000)
    row = {"utterance": "a", "position": 0, "audio_path": str(tmp_path / "a.wav"), "start_s": 0.0, "end_s": 70.0}
    with pytest.raises(ProsodyError, match="no voiced frames"):
        prosodykit.pretrain([row], tmp_path / "space")
    assert not is_prosody_space(tmp_path / "space")


def test_a_large_table_is_sampled_in_whole_utterances_however_its_rows_are_ordered(monkeypatch):
    monkeypatch.setattr(speech, "_MOST_UTTERANCES", 100)
    monkeypatch.setattr(speech, "_BATCH_ROWS", 500)
    row = np.arange(5000)
    table = pl.DataFrame(
        {"utterance": row // 5, "position": row % 5, "start_s": row, "end_s": row + 1, "audio_path": "a"}
    )
    chosen, _, is_sample = speech.choose_stretches(TableSource.open(table), 400, 0)
    assert (chosen["length_s"].to_list(), is_sample) == ([5] * 80, True)
    assert chosen["start_s"].max() > 4500 > 500 > chosen["start_s"].min()
    assert speech.choose_stretches(TableSource.open(table.sample(fraction=1, shuffle=True, seed=0)), 400, 0)[0].equals(
        chosen
    )
    assert not speech.choose_stretches(TableSource.open(table), 400, 1)[0].equals(chosen)


def test_a_long_utterance_is_cut_into_equal_parts():
    row = {"utterance": "a", "position": 0, "audio_path": "a", "start_s": 1.0, "end_s": 55.0}
    chosen, _, is_sample = speech.choose_stretches(TableSource.open([row]), 400, 0)
    assert (chosen.select("start_s", "length_s").rows(), is_sample) == ([(1, 18), (19, 18), (37, 18)], False)


@pytest.mark.parametrize(
    ("speakers", "recordings", "unit"), [(40, 200, "speaker"), (3, 100, "recording"), (1, 1, "stretch")]
)
def test_held_out_speech_shares_no_speaker_or_else_no_recording_with_training(speakers, recordings, unit):
    row = np.arange(400)
    table = pl.DataFrame({"speaker": row % speakers, "recording": row % recordings, "stretch": row}).cast(pl.String)
    held, by = hold_out(Speech(np.empty(0), row, np.full(400, 300)), table, 0)
    assert (by, held.mean()) == (unit, pytest.approx(0.06, abs=0.02))
    assert not set(table.filter(held)[unit]) & set(table.filter(~held)[unit])
