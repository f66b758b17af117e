"""A new kind of target is one file, `toy_target.py`, and one line that registers it."""

import numpy as np
import polars as pl
import pytest
from estimation.toy_target import CountTarget
from scipy import stats

import prosodykit
from prosodykit.errors import ProsodyError, UsageError
from prosodykit.estimation import targets
from prosodykit.report import save_report

OPTIONS = {"feature": "f0_rel_st", "target": "laugh_count", "text_model": "none"}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setattr(targets, "TARGETS", [CountTarget, *targets.TARGETS])


@pytest.fixture(scope="module")
def table():
    rng, items = np.random.default_rng(0), np.arange(2000)
    pitch = rng.normal(size=len(items))
    columns = {"utterance": items, "position": 0, "speaker": items % 20, "word": "ha", "f0_rel_st": pitch}
    rate = np.exp(1 + pitch / 2)
    return pl.DataFrame(columns | {"rate": rate, "laugh_count": rng.poisson(rate), "room": items % 3})


def test_it_is_estimated_broken_down_reported_saved_and_applied(table, tmp_path):
    result = prosodykit.estimate(table, **OPTIONS, by="room", save_model=tmp_path / "model")
    counts, rate = table["laugh_count"], table["rate"]
    planted = np.mean(stats.poisson.logpmf(counts, rate) - stats.poisson.logpmf(counts, rate.mean())) / np.log(2)
    assert result.information["Y;P|N"].value == pytest.approx(planted, abs=0.02)
    assert [part.information["Y;P|N"].value for part in result.by.values()] == pytest.approx([planted] * 3, abs=0.15)
    save_report(result, tmp_path / "report.html")
    assert "the loss of a Poisson regression" in (tmp_path / "report.html").read_text("utf-8")
    np.testing.assert_allclose(prosodykit.apply(tmp_path / "model", table)["prediction"], rate, rtol=0.1)


def test_it_refuses_the_options_of_other_kinds(table):
    with pytest.raises(UsageError, match="'laugh_count' has none"):
        prosodykit.estimate(table, **OPTIONS, balance=True)


def test_a_release_that_lacks_the_kind_refuses_its_model(table, tmp_path):
    prosodykit.estimate(table, **OPTIONS, save_model=tmp_path)
    targets.TARGETS.remove(CountTarget)
    with pytest.raises(ProsodyError, match="predicts a count"):
        prosodykit.apply(tmp_path, table)
