import json

import polars as pl
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import prosodykit
from benchmarks.style_scale import planted_table
from prosodykit_cli.main import main


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(planted_table(120, "words", speaker="[red]ann"), "out.parquet")


def style(options):
    return CliRunner().invoke(main, ["style", *options.split()])


def test_the_command_prints_and_saves(tmp_path):
    run = style("--text-model none --group VIDEO --probe neighbours --json s.json --assignments a.parquet --figures f")
    assert run.exit_code == 0, run.output
    saved = json.loads((tmp_path / "s.json").read_text("utf-8"))
    assert {entry["probe"] for entry in saved["results"]} == {"linear", "neighbours", "best"}
    public = {"speaker", "speech", "text", "probe", "top3", "floor_top3", "f1", "lift", "silhouette", "separation"}
    for entry in saved["results"]:
        assert public <= set(entry)
        assert entry["lift"]["value"] == pytest.approx(entry["top3"] - entry["floor_top3"])
        assert f"{entry['lift']['value']:+.3f}" in run.stdout
    assert "Speaker [red]ann" in run.stdout
    chosen = {"group": "video", "text_models": [], "probes": ["linear", "neighbours"]}
    defaults = {"clusters": 30, "speech": ["prosody"], "features": None, "speakers": [], "punctuation": False}
    assert saved["settings"] == chosen | defaults | {"validate": None, "seed": 0, "version": prosodykit.__version__}
    assert pq.read_table("a.parquet").num_rows == 120
    assert {path.stem for path in (tmp_path / "f").glob("*.svg")} == {"lift", "bits", "clusters"}


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--text-model ./absent", 1, "--text-model none"),
        ("--group vidoe", 2, "Did you mean 'video'"),
        ("--group speaker", 2, "each speaker is analysed alone"),
        ("--probe tree", 2, "forest"),
        ("--clusters 1", 2, "--clusters"),
        ("--speaker bo", 2, "[red]ann"),
        ("--speech ./absent", 1, "with no audio"),
        ("--validate word", 1, "word to word"),
        ("--validate style --assignments a.parquet", 2, "--validate"),
        ("--assignments out.parquet", 2, "out.parquet"),
        ("--assignments a.csv", 2, ".parquet"),
        ("--listen s.json", 2, "another output"),
        ("--listen out.parquet", 1, "in use"),
        ("--listen clips --text-model none", 1, "no audio"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(options, status, message, tmp_path):
    run = style(f"{options} --json s.json")
    assert (run.exit_code, message in run.stderr) == (status, True), run.output
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


def test_a_script_of_two_sentences_cannot_be_tested():
    table = pl.read_parquet("out.parquet").filter(pl.col("position") < 3)
    table.with_columns(word=pl.format("w{}", pl.col("video") % 2)).write_parquet("out.parquet")
    run = style("--text-model none")
    assert (run.exit_code, "--validate" in run.stderr) == (1, True), run.output


def test_what_is_left_out_is_counted():
    first = pl.col("utterance").rank("dense")
    table = pl.read_parquet("out.parquet").with_columns(
        pl.when(first > 2).then(pl.col("word", "text")),
        pl.when(first != 3).then("video"),
        pl.when(first != 4).then("energy_mean_db"),
        pl.when(first != 5).then("start_s"),
        pl.when(first != 6).then("end_s").otherwise(float("inf")),
    )
    result = prosodykit.analyse_style(table, text_model=None, group="video")
    assert sum(result.left_out.values()) == 6 == 120 - result.partitions[0].utterances
    assert len(result.left_out) == 4


def test_a_table_of_the_users_own_making():
    table = pl.read_parquet("out.parquet").with_columns(speaker=pl.lit("Smith, Ann"), text="video").drop("syllables")
    (partition,) = prosodykit.analyse_style(table, text_model=None, speaker="Smith, Ann").partitions
    assert partition.speaker == "Smith, Ann"
    assert partition.clusters[0].nearest[0].text.strip()
    assert "syllables_per_s" not in partition.clusters[0].profile


def test_real_emotion_is_in_the_prosody_space(data):
    emotion, speaker = prosodykit.analyse_style(prosodykit.extract(data / "emodb"), validate="emotion").validation
    assert emotion.f1_interval[0] > 0.45 > 2 * emotion.chance_f1
    assert speaker.f1_interval[0] > 0.45
    assert emotion.ari > 0.1


def test_a_result_is_saved_before_it_is_printed(tmp_path, monkeypatch):
    def close_the_pipe(result):
        raise BrokenPipeError

    monkeypatch.setattr("prosodykit.report.style.sections.print_style", close_the_pipe)
    style("--text-model none --group video --json s.json")
    assert json.loads((tmp_path / "s.json").read_text("utf-8"))["results"]


def test_it_prints_in_a_windows_code_page():
    run = CliRunner(charset="cp1252").invoke(main, "style --text-model none --group video")
    assert (run.exit_code, "Length left (\\u03b7²)" in run.stdout) == (0, True)
