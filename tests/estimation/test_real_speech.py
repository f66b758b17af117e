"""The estimator from a corpus's files onwards."""

import json

import pytest
from click.testing import CliRunner

import prosodykit
from prosodykit_cli.main import main


def command(*arguments):
    outcome = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def test_the_demo_finds_the_generators_true_value(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("example", "corpus")
    command("extract", "corpus", "out.parquet")
    command("estimate", "--feature", "pause", "--target", "syntax", "--text-model", "none", "--json", "result.json")
    truth = json.loads((tmp_path / "corpus" / "truth.json").read_text())["features"]["pause"]["S;P|N"]
    found = json.loads((tmp_path / "result.json").read_text())["information"]["Y;P|N"]
    assert found["value"] == pytest.approx(truth, rel=0.15)


def test_durations_and_text_tell_about_read_syntax(data, tmp_path):
    command("extract", data / "arctic" / "slt", tmp_path / "slt.parquet")
    options = ["--feature", "duration", "--target", "syntax", "--folds", 3, "--effort", 0.4]
    printed = command("estimate", tmp_path / "slt.parquet", *options, "--json", tmp_path / "result.json")
    result = json.loads((tmp_path / "result.json").read_text())
    found = result["information"]
    assert found["Y;T"]["low"] > found["Y;P"]["high"] > found["Y;P|N"]["low"] > 1
    # A parser wrote these trees from the text, so durations can add next to nothing to it.
    assert -1 < found["Y;P|T"]["low"] < 0 < found["Y;P|T"]["high"] < 1
    assert f"{found['Y;P|N']['value']:.3f} bits about syntax" in printed.splitlines()[-1]


@pytest.mark.filterwarnings("ignore")
def test_emotion_is_in_the_prosody_and_the_audio_but_not_the_text(data):
    table = prosodykit.extract(data / "emodb")
    result = prosodykit.estimate(table, feature="f0,energy,duration,pause", target="emotion", audio=True)
    bits = {key: found.value for key, found in result.information.items()}
    # The floors are openSMILE's eGeMAPS prosodic functionals and a linear probe of Whisper-base.
    assert bits["Y;P"] > 1.64
    assert bits["Y;A"] > 2.30
    assert abs(bits["Y;T"]) < 0.05
    assert (result.settings["text_model"], result.beyond) == ("FacebookAI/xlm-roberta-base", "the words")
    assert result.plug_in_entropy == pytest.approx(2.74, abs=0.01)
