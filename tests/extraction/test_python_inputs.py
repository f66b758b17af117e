"""Lists of paths, arrays, data frames, datasets and their Parquet shards."""

import io
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from click.testing import CliRunner
from corpora import RATE, WORDS, by_recording, extract, voice, write, write_audio, write_clip

from prosodykit import ProsodyError
from prosodykit_cli.main import main

SAMPLES = voice(WORDS)
GERMAN = "Der Lappen liegt schon wieder auf dem Eisschrank."


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.glob("prosodykit*"))


def encoded(f0_hz):
    soundfile.write(file := io.BytesIO(), voice(WORDS, f0_hz), RATE, format="FLAC")
    return file.getvalue()


def pitch_by(table, column):
    return {key: round(f0_hz, -1) for key, f0_hz in zip(table[column], table["f0_mean_hz"], strict=True)}


def test_a_list_of_paths_gives_what_its_folder_gives_for_them(tmp_path):
    for name, f0_hz in (("ann/1", 200), ("ann/2", 220), ("bo/1", 110)):
        write_clip(tmp_path / name, f0_hz=f0_hz)
    whole = extract(tmp_path)
    assert extract(tmp_path.rglob("*.wav")) == extract(list(map(str, tmp_path.rglob("*.TextGrid")))) == whole
    assert extract([tmp_path / "bo", tmp_path / "ann", tmp_path / "ann/1.wav"]) == whole
    table, warned = extract([tmp_path / "bo/1.wav", tmp_path / "ann/1.wav"])
    assert (by_recording(table, "speaker"), table["word"][0], warned) == ({"ann/1": "ann", "bo/1": "bo"}, "Hello", "")


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        ((SAMPLES, RATE), {}),
        (SAMPLES, {"sample_rate": RATE}),
        (SAMPLES.tolist(), {"sample_rate": float(RATE)}),
        ((RATE, (SAMPLES * 32768).astype(np.int16)), {}),
        ((np.c_[SAMPLES, SAMPLES], RATE), {}),
        ((np.c_[SAMPLES, SAMPLES].T, np.int64(RATE)), {}),
        ({"array": SAMPLES, "sampling_rate": RATE}, {}),
        ([(SAMPLES, RATE)], {}),
        ([{"audio": SAMPLES, "sampling_rate": RATE}], {}),
    ],
)
def test_an_array_gives_what_its_file_gives(tmp_path, corpus, options):
    expected, _ = extract(write_audio(tmp_path / "a.wav"))
    table, warned = extract(corpus, **options)
    for name in ("start_s", "end_s", "f0_mean_hz", "energy_mean_db"):
        assert table[name] == pytest.approx(expected[name], abs=0.05)
    assert set(table["audio_path"]) == {None} and not warned


@pytest.mark.parametrize(
    ("corpus", "options", "cause"),
    [
        (SAMPLES, {}, "need their rate"),
        ((SAMPLES, 0.5), {}, "sample rate is 0.5"),
        ((np.zeros((100, 2, 2)), RATE), {}, "shape"),
        ((np.arange(9000), RATE), {}, "int64"),
        ((np.zeros(RATE), RATE), {}, "^'0' in row 0 of the tuple: no speech"),
        ("a.wav", {"sample_rate": RATE}, "only for a bare array"),
        ([], {}, "empty"),
        (3, {}, "cannot read the int"),
        (pd.DataFrame({"mood": ["sad"]}), {}, "no column of audio; its columns are mood"),
        ((SAMPLES, RATE), {"labels": 3}, "or a data frame"),
    ],
)
def test_unusable_input_is_explained(corpus, options, cause):
    with pytest.raises(ProsodyError, match=cause):
        extract(corpus, **options)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_paths_and_of_labels(tmp_path, frame):
    for name in "abc":
        write_clip(tmp_path / name)
    write(tmp_path / "labels.csv", "file,mood\na,stale\nb,stale\n")
    paths = [str(tmp_path / f"{name}.wav") for name in ("b", "a", "gone")]
    table, warned = extract(
        frame({"clip": paths, "speaker_id": [0, 1, None], "mood": ["sad", None, "glad"]}),
        labels=frame({"file": ["a", "b"], "age": [None, 31], "sure": [True, False]}),
    )
    assert [by_recording(table, name) for name in ("speaker", "mood", "age", "sure", "word")] == [
        {"a": "1", "b": "0"},
        {"a": None, "b": "sad"},
        {"a": None, "b": 31},
        {"a": True, "b": False},
        {"a": "world", "b": "world"},
    ]
    assert table["audio_path"][0] == paths[1] and "gone.wav" in warned


def test_a_frame_of_labels_may_be_indexed_by_file(tmp_path):
    write_clip(tmp_path / "a")
    assert extract(tmp_path, labels=pd.DataFrame({"mood": ["sad"]}, index=["a.wav"]))[0]["mood"][0] == "sad"


def test_rows_that_share_a_file_are_stretches_of_it(tmp_path):
    path = write_audio(tmp_path / "a.wav", np.r_[voice(WORDS, 120), voice(WORDS, 240)])
    rows = {"audio": [path] * 2, "start": [1.6, 0], "end": [3.2, 1.6], "speaker": ["bo", "ann"], "text": [GERMAN] * 2}
    assert pitch_by(extract(pd.DataFrame(rows))[0], "speaker") == {"ann": 120, "bo": 240}


def test_a_frame_of_arrays():
    frame = pd.DataFrame({"audio": [voice(WORDS, 120), voice(WORDS, 240)], "sampling_rate": RATE, "id": ["x", "y"]})
    assert pitch_by(extract(frame)[0], "recording") == {"x": 120, "y": 240}


@pytest.fixture
def dataset():
    datasets = pytest.importorskip("datasets")
    clips = [{"bytes": encoded(f0_hz), "path": "../same.flac"} for f0_hz in (120, 180, 240)]
    features = datasets.Features(
        audio=datasets.Audio(),
        mood=datasets.ClassLabel(names=["sad", "glad"]),
        speaker_id=datasets.Value("int64"),
        sentence=datasets.Value("string"),
    )
    rows = pa.table({"audio": clips, "mood": [0, -1, 1], "speaker_id": [0, 1, 2], "sentence": [GERMAN] * 3})
    return datasets.Dataset(rows, info=datasets.DatasetInfo(features=features))


def test_a_dataset(dataset):
    table, _ = extract(dataset)
    assert pitch_by(table, "mood") == {"sad": 120, None: 180, "glad": 240}
    assert pitch_by(table, "recording") == {"same": 120, "same (2)": 180, "same (3)": 240}
    assert set(table["text"]) == {GERMAN} and set(table["audio_path"]) == {None}
    assert pitch_by(extract(dataset.select([2, 0]))[0], "speaker") == {"2": 240, "0": 120}
    assert extract(dataset.to_iterable_dataset())[0] == table
    with pytest.raises(ProsodyError, match=r"dataset\['train'\]"):
        extract(pytest.importorskip("datasets").DatasetDict(train=dataset))


@pytest.mark.parametrize("given", ["", "data/train-0.parquet"])
@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_the_command_reads_a_shard(tmp_path, dataset, given, jobs):
    dataset.to_parquet(tmp_path / "hub/data/train-0.parquet")
    write(tmp_path / ".out.parquet.audio/left-by-a-killed-run.wav", b"")
    result = CliRunner().invoke(main, ["extract", str(tmp_path / "hub" / given), str(tmp_path / "out.parquet"), jobs])
    assert result.exit_code == 0 and "audio_path is null for 3 recordings" in result.output
    assert pitch_by(pq.read_table(tmp_path / "out.parquet").to_pydict(), "mood") == {"sad": 120, None: 180, "glad": 240}
    assert not list(tmp_path.glob(".*"))


def test_a_bad_row_costs_only_itself_and_is_named(tmp_path):
    clips = [{"bytes": content, "path": None} for content in (encoded(120), b"not audio", None)]
    pq.write_table(pa.table({"audio": clips}), tmp_path / "dev.parquet")
    table, warned = extract(tmp_path)
    assert pitch_by(table, "recording") == {"dev-0": 120}
    assert f"'dev-1' in row 1 of {tmp_path}/dev.parquet cannot be read" in warned and "(row 2)" in warned


def test_a_list_of_arrays_is_a_list_of_clips_and_not_of_channels():
    clips = [voice(WORDS, 120), voice(WORDS, 240)]
    assert pitch_by(extract(clips, sample_rate=RATE)[0], "recording") == {"0": 120, "1": 240}
    table, warned = extract(pd.DataFrame({"audio": clips}), sample_rate=RATE)
    assert pitch_by(table, "recording") == {"0": 120, "1": 240} and warned.count("audio_path is null") == 1


def test_floats_on_the_scale_of_integers_are_refused():
    with pytest.raises(ProsodyError, match="Divide 16-bit values by 32768"):
        extract((SAMPLES * 32768, RATE))


@pytest.mark.parametrize(
    ("times", "pitches"),
    [
        ({"start": 1.6, "end": 3.2}, {240}),
        ({"start_ms": 0, "end_ms": 1600}, {120}),
        ({"start": 60.0, "end": 63.2}, {120, 240}),
    ],
)
def test_a_rows_times_are_a_stretch_of_its_file_unless_the_file_was_cut_by_them(tmp_path, times, pitches):
    write_audio(tmp_path / "a.wav", np.r_[voice(WORDS, 120), voice(WORDS, 240)])
    table, _ = extract(pd.DataFrame([{"audio": str(tmp_path / "a.wav"), **times}]))
    assert {round(f0_hz, -1) for f0_hz in table["f0_mean_hz"]} == pitches
