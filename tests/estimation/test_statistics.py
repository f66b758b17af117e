import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

from prosodykit import ProsodyError
from prosodykit.estimation import from_losses
from prosodykit.estimation.targets.trees import length_losses
from prosodykit.results.statistics import ARMS, Losses


def test_the_published_surprisals_give_the_published_information(data):
    table = pq.read_table(data / "published" / "libritts-surprisals.parquet")
    for feature, nats in (("pause", 1.97), ("duration", 1.55)):
        result = from_losses({"Y": table["none"], "Y|P": table[feature]}, unit="nats", losses_unit="nats")
        assert result.information["Y;P"].value == pytest.approx(nats, abs=0.005)
        assert list(result.information) == ["Y;P"]


def test_each_quantity_follows_its_formula_in_bits_and_is_not_clipped():
    bits = dict(zip(ARMS, [16, 15, 13, 7, 7.5, 4, 3, 1], strict=True))
    result = from_losses({arm: np.full(10, value * np.log(2)) for arm, value in bits.items()}, losses_unit="nats")
    expected = {"Y;N": 1, "Y;P": 3, "Y;P|N": 2, "Y;T": 9, "Y;P|T": -0.5, "Y;T|P": 5.5, "Y;P;T": 3.5}
    expected |= {"Y;A": 12, "Y;A|T": 4, "Y;A|P,T": 6.5, "Y;A-Y;T": 3}
    assert {key: found.value for key, found in result.information.items()} == pytest.approx(expected)
    assert result.information["Y;A"].share == pytest.approx(0.75)


def test_with_equal_groups_the_test_is_students_on_the_group_means():
    rng = np.random.default_rng(0)
    gains = rng.normal(0.3, 1, (10, 1)) + rng.normal(0, 1, (10, 300))
    arms = {"Y": 20 + gains.ravel(), "Y|P": np.full(3000, 20)}
    found = from_losses(arms, groups=np.repeat(list("abcdefghij"), 300), unit="nats", losses_unit="nats").information[
        "Y;P"
    ]
    student = stats.ttest_1samp(gains.mean(1), 0)
    # The jackknife's sum is left without its factor (G - 1) / G, which errs on the wide side.
    assert (found.high - found.low) / np.ptp(student.confidence_interval()) == pytest.approx((10 / 9) ** 0.5, rel=1e-3)
    assert found.p == pytest.approx(2 * stats.t.sf(abs(student.statistic) * 0.9**0.5, 9), rel=1e-3)
    assert found.wilcoxon_p == pytest.approx(stats.wilcoxon(arms["Y"], arms["Y|P"]).pvalue, rel=1e-2)


@pytest.mark.parametrize("shared_texts", [False, True])
def test_intervals_cover_with_ten_unequal_speakers_or_texts_in_common(shared_texts):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(10), [200, 100, 50, 30, 20, 20, 10, 10, 5, 5])
    scripts = rng.integers(0, 30, len(groups)) if shared_texts else np.full(len(groups), -1)
    covered = 0
    for _ in range(300):
        values = rng.normal(size=30)[scripts] if shared_texts else rng.normal(size=10)[groups]
        found = Losses({}, groups, scripts).mean(values + rng.normal(size=len(groups)), [], "nats")
        covered += found.low <= 0 <= found.high
    assert covered >= 0.93 * 300


@pytest.mark.parametrize(
    ("arms", "cause"),
    [
        ({"Y": [1, 2], "Y|P": [1]}, "each of the 2 items"),
        ({"Y": [1, np.nan]}, "finite"),
        ({"Y": [-3, -2]}, "0 or more"),
        ({"Y|X": [1, 2]}, "Choose from"),
    ],
)
def test_bad_losses_are_refused(arms, cause):
    with pytest.raises(ProsodyError, match=cause):
        from_losses(arms, losses_unit="nats")


def test_the_length_model_is_a_distribution_and_finds_a_known_entropy():
    lengths = np.random.default_rng(0).poisson(9, 6000) + 1
    assert length_losses(lengths[:3000], lengths[3000:]).mean() == pytest.approx(stats.poisson(9).entropy(), abs=0.04)
    assert np.exp(-length_losses(lengths[:50], np.arange(1, 2001))).sum() == pytest.approx(1, abs=1e-3)
