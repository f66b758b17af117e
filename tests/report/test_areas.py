import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prosodykit.report.estimate.areas import divide
from prosodykit.results.statistics import ARMS


def sizes(entropy):
    found = {}
    for (_, kind), size in divide(entropy).regions.items():
        found[kind] = found.get(kind, 0) + size
    return {kind: size for kind, size in found.items() if size > 1e-12}


@pytest.mark.parametrize(
    ("entropy", "expected"),
    [
        # Of ten fair coins, text shows 1-4, length 2, prosody 2-6 and audio 1-9.
        (
            {"Y": 10, "Y|N": 9, "Y|P": 5, "Y|T": 6, "Y|P,T": 4, "Y|A": 1, "Y|A,P,T": 1},
            {"text": 1, "length": 1, "shared": 2, "prosody": 2, "audio": 3, "rest": 1},
        ),
        # An exclusive-or.
        ({"Y": 1, "Y|P": 1, "Y|T": 1, "Y|P,T": 0}, {"synergy": 1}),
        # Length that the text does not see is no credit to prosody either.
        ({"Y": 4, "Y|N": 3, "Y|P": 2, "Y|T": 4, "Y|P,T": 2}, {"length": 1, "prosody": 1, "rest": 2}),
        ({"Y": 4, "Y|N": 3, "Y|P": 1}, {"length": 1, "prosody": 2, "rest": 1}),
        ({"Y": 1, "Y|T": 0.75, "Y|A": 0.25}, {"text": 0.25, "audio": 0.5, "rest": 0.25}),
    ],
)
def test_regions_are_the_planted_shares(entropy, expected):
    assert sizes(entropy) == pytest.approx(expected)
    assert not divide(entropy).raised


def test_a_negative_estimate_has_no_area_and_is_owned_up_to():
    published = {"Y": 48.28, "Y|P": 46.31, "Y|T": 13.10, "Y|P,T": 14.00}
    assert sizes(published) == pytest.approx({"text": 33.21, "shared": 1.97, "rest": 13.10})
    assert divide(published).raised == pytest.approx({"Y|P,T": 0.9})


@pytest.mark.parametrize("entropy", [{"Y": 1.0}, {"Y|T": 1.0, "Y|P,T": 0.5}, {"Y": 0.0, "Y|P": 0.0}])
def test_there_may_be_nothing_to_divide(entropy):
    assert divide(entropy) is None


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(ARMS[1:]), st.floats(0, 1.5), min_size=1))
def test_regions_tile_the_box_and_channels_stay_in_it_whatever_the_arms(arms):
    areas = divide({"Y": 1.0, **arms})
    assert sum(areas.regions.values()) == pytest.approx(1)
    assert min(areas.regions.values()) >= 0
    for stretch in areas.channels:
        assert stretch.size >= 0
        assert -1e-9 <= stretch.start <= stretch.start + stretch.size <= 1 + 1e-9
