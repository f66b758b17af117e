"""The quick part of benchmarks/validity.py: planted truths, recovered."""

import numpy as np
import pytest

import prosodykit
from benchmarks.planted import CASES, direct


@pytest.mark.parametrize("name", CASES)
def test_the_planted_information_is_recovered(name):
    case = CASES[name](1500, 1)
    result = prosodykit.estimate(case.table, feature=case.feature, target="y", text_model="scratch")
    for key, truth in case.truth.items():
        found = result.information[key]
        assert found.value == pytest.approx(truth, abs=max(0.03, 0.1 * truth)), key
        assert found.high - found.low < 0.2


def test_no_cue_scores_zero_and_a_cue_is_covered_with_ten_unlike_speakers():
    def estimates(**setting):
        for seed in range(10):
            case = direct(600, seed, **setting)
            result = prosodykit.estimate(case.table, feature=case.feature, target="y", text_model="none")
            yield result.information["Y;P|N"], case.truth["Y;P|N"]

    nulls = [found for found, _ in estimates(shift=0.0)]
    assert abs(np.mean([found.value for found in nulls])) < 0.005
    assert sum(found.low <= 0 <= found.high for found in nulls) >= 9
    assert sum(found.low <= truth <= found.high for found, truth in estimates(shift=0.8, speakers=10, spread=0.4)) >= 8


def test_the_network_finds_an_order_that_no_summary_shows():
    """The label says whether the word after a marker word is the higher of the two."""
    case = direct(3600, 0, shift=0.0)
    table = case.table.to_pydict()
    rng = np.random.default_rng(0)
    starts = np.flatnonzero(np.array(table["position"]) == 0)
    for start, end, label in zip(starts, [*starts[1:], len(table["word"])], case.label, strict=True):
        at = rng.integers(start, end - 1)
        table["word"][at] = "marker"
        table["f0_rel_st"][at : at + 2] = sorted(table["f0_rel_st"][at : at + 2], reverse=not label)
    table["split"] = ["test" if int(speaker) < 8 else "train" for speaker in table["speaker"]]
    result = prosodykit.estimate(table, feature="f0_rel_st", target="y", text_model="scratch", split="split")
    assert result.information["Y;P|T"].value > 0.6
    assert abs(result.information["Y;T"].value) < 0.03
