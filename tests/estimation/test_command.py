import json

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from benchmarks.planted import direct
from prosodykit.estimation import from_losses
from prosodykit_cli.main import main


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = direct(300, 0).table
    pq.write_table(table.rename_columns({"y": "[red]y"}), "out.parquet")


def estimate(*more):
    arguments = ["estimate", "--feature", "f0_rel_st", "--target", "[red]y", "--text-model", "scratch", *more]
    return CliRunner().invoke(main, arguments)


def test_the_screen_the_json_and_the_saved_losses_agree(tmp_path):
    outcome = estimate("--unit", "nats", "--json", "result.json", "--losses", "losses.parquet", "--by", "[red]y")
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["target"], result["features"], result["unit"], result["items"]) == (
        "[red]y",
        ["f0_rel_st"],
        "nats",
        300,
    )
    losses = pq.read_table("losses.parquet")
    again = from_losses(
        {arm: losses[arm] for arm in result["entropy"]}, groups=losses["group"], unit="nats", losses_unit="nats"
    )
    for key, found in result["information"].items():
        assert vars(again.information[key]) == pytest.approx(found)
        line = next(line for line in outcome.stdout.splitlines() if f"I({key}) " in line)
        assert f"{found['low']:.3f} to {found['high']:.3f}" in line
    assert "about [red]y" in outcome.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--feature", "loudness"], 2, "Choose from"),
        (["--json", "out.parquet"], 2, "also the table"),
        (["--json", "absent/result.json"], 1, "cannot be written"),
        (["absent.parquet"], 1, "prosodykit extract"),
        (["--text-model", ".", "--json", "result.json"], 1, "--text-model scratch"),
    ],
)
def test_a_failure_has_its_status_and_writes_nothing(tmp_path, arguments, status, cause):
    outcome = estimate(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (status, "")
    assert cause in outcome.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


def test_wilcoxons_p_is_shown_only_when_asked_for():
    assert ["Wilcoxon" in estimate(*more).stdout for more in ([], ["--wilcoxon"])] == [False, True]


def test_a_table_from_a_later_release_is_refused():
    table = pq.read_table("out.parquet").replace_schema_metadata({"prosodykit": '{"format_version": 99}'})
    pq.write_table(table, "out.parquet")
    assert "format version 99" in estimate().stderr
