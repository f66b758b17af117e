"""`--given` and `--by`: figures that are conditional on a column."""

import numpy as np
import polars as pl
import pytest
from planted_tables import tree_table
from scipy import stats

import prosodykit
from benchmarks.designs import prosody_alone
from benchmarks.planted import direct, mixed
from prosodykit import ProsodyError

CLIP = pl.col("utterance").cast(int)


def run(table, **options):
    return prosody_alone(table, "f0_rel_st", **options)


def values(part):
    return {key: found.value for key, found in part.information.items()}


@pytest.fixture(scope="module")
def sexes():
    """Sex drives both pitch and label, and each speaker says too little to be standardised."""
    return pl.from_arrow(mixed(800, 0, mix=0.85, shift=0.0, voices=3, speakers=200).table)


def test_a_parts_figures_are_its_own_and_the_whole_is_unchanged(sexes):
    plain, parted = run(sexes), run(sexes, by="sex")
    assert (plain.information["Y;P|N"].value > 0.3, parted.information == plain.information) == (True, True)
    for sex, part in parted.by.items():
        counts = sexes.filter(sex=sex, position=0)["y"].value_counts()["count"]
        assert part.entropy["Y"] == pytest.approx(stats.entropy(counts, base=2), abs=0.01)
        assert values(part) == pytest.approx({"Y;N": 0, "Y;P": 0, "Y;P|N": 0}, abs=0.02)


def test_a_part_with_one_class_has_nothing_to_tell_and_a_reversed_cue_is_found():
    table = pl.from_arrow(direct(900, 0, shift=1.5).table).with_columns(part=CLIP // 40 % 3)
    table = table.with_columns(
        pl.col("f0_rel_st") * (1 - 2 * (pl.col("part") == 1)), y=pl.when(part=2).then(pl.lit("no")).otherwise("y")
    )
    by = run(table, by="part").by
    assert (by["2"].entropy["Y"], by["2"].information["Y;P"].value) == (0, 0)
    assert [by[part].information["Y;P|N"].value for part in "01"] == pytest.approx([0.76, 0.76], abs=0.12)


@pytest.mark.parametrize(("shift", "voices", "truth"), [(0, 3, 0), (1, 0, 0.27)])
def test_a_held_out_speakers_own_frequencies_are_the_baseline(shift, voices, truth):
    by = run(mixed(1600, 0, mix=0.85, shift=shift, voices=voices, speakers=8).table, by="speaker", normalise="none").by
    assert np.mean([part.entropy["Y"] for part in by.values()]) == pytest.approx(0.61, abs=0.05)
    assert np.mean([part.information["Y;P"].value for part in by.values()]) == pytest.approx(truth, abs=0.04)


def test_a_given_class_explains_the_pitch_away_and_is_needed_to_apply(sexes, tmp_path):
    result = run(sexes, given="Sex", save_model=tmp_path)
    assert (result.to_dict()["given"], result.summary.startswith("Given sex, prosody")) == (["sex"], True)
    assert result.entropy["Y"] == pytest.approx(0.61, abs=0.06)
    assert values(result) == pytest.approx({"Y;N": 0, "Y;P": 0, "Y;P|N": 0}, abs=0.015)
    found = pl.from_arrow(prosodykit.apply(tmp_path, sexes.filter(sex="f").drop("y")))
    assert found["p_yes"].mean() == pytest.approx(0.85, abs=0.04)
    with pytest.raises(ProsodyError, match="given 'sex'"):
        prosodykit.apply(tmp_path, sexes.drop("sex"))
    with pytest.warns(UserWarning, match="400 utterances with a value of 'sex' that the model has not met"):
        prosodykit.apply(tmp_path, sexes.with_columns(pl.col("sex").replace("m", "x")))


@pytest.mark.parametrize("by_word", [False, True])
def test_a_given_number_leaves_only_the_cue_beyond_it(by_word):
    """The label is likeliest at both ends of the covariate's range, which the pitch follows."""
    table, rng = pl.from_arrow(direct(1200, 0, shift=0.0).table), np.random.default_rng(1)
    age = pl.lit(pl.Series(rng.uniform(-2, 2, 1200))).gather(CLIP)
    chance = pl.lit(pl.Series(rng.random(1200))).gather(CLIP)
    table = table.with_columns(pl.col("f0_rel_st") + 3 * age, age=age, y=chance < age.abs() / 2)
    if by_word:
        table = table.with_columns(pl.col("age") + pl.Series(rng.normal(0, 0.05, len(table))))
    assert run(table).information["Y;P|N"].value > 0.15
    result = run(table, given="age")
    assert result.entropy["Y"] == pytest.approx(0.721, abs=0.05)
    assert values(result) == pytest.approx({"Y;N": 0, "Y;P": 0, "Y;P|N": 0}, abs=0.02)


def test_a_tree_is_given_a_covariate_too(tmp_path):
    """The covariate shows the bracketing, as the pause does, and whether a fourth word follows."""
    table = tree_table(400, 0).with_columns(kind=(pl.col("pause_after_s").first().over("utterance") > 0).cast(str))
    added = table.filter(kind="true", position=2).with_columns(position=pl.col("position") + 1, word=pl.lit("on"))
    table = pl.concat([table, added]).with_columns(
        tree=pl.when(kind="true").then(pl.col("tree").str.replace("(. .)", "(RB on)", literal=True)).otherwise("tree")
    )
    options = {"feature": "pause", "target": "syntax", "text_model": "none", "split": "split"}
    result = prosodykit.estimate(table, given="kind", save_model=tmp_path, **options)
    assert result.entropy == pytest.approx({"Y": 1, "Y|N": 1, "Y|P": 1}, abs=0.1)
    found = prosodykit.apply(tmp_path, table.filter(split="test"))
    np.testing.assert_allclose(found["surprisal_bits"], result.losses["Y|P"], atol=1e-3)
    by = prosodykit.estimate(
        tree_table(400, 0).join(table.select("utterance", "kind").unique(), "utterance"), by="kind", **options
    )
    assert by.information["Y;P|N"].value == pytest.approx(1, abs=0.1)
    assert [part.information["Y;P|N"].value for part in by.by.values()] == pytest.approx([0, 0], abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "position"}, "varies within utterances"),
        ({"given": "speaker"}, "the folds keep each speaker apart"),
        ({"given": "y"}, "both the target and in --given"),
        ({"given": "sex,age"}, "no column 'age'"),
        ({"given": "utterance"}, "up to 200 classes"),
    ],
)
def test_what_cannot_be_conditioned_on_is_refused(sexes, options, cause):
    with pytest.raises(ProsodyError, match=cause):
        run(sexes, **options)
