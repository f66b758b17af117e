"""The quick part of benchmarks/designs.py: a sitting, a sentence or a voice must not pass for prosody."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prosodykit
from benchmarks.designs import LABELLER, PROSODIC, cued, labelled, prosody_alone, runs_of
from benchmarks.planted import WORDS, direct, mixed
from prosodykit import ProsodyError
from prosodykit.estimation.design.ties import tie
from prosodykit.estimation.learners.blend_weights import Panel, without_voices
from prosodykit.estimation.learners.linear import Opinion
from prosodykit.reading.normalisation import voice_share

CLIP = pl.col("utterance").cast(int)
SITTING = CLIP // 50
CLASSES = pl.Series([0, 1, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1])


def alone(table, **options):
    return prosody_alone(table, "f0_rel_st", **options)


@pytest.fixture(scope="module")
def sittings():
    """One voice, whose pitch is different in each of 12 sittings. The label belongs to the sitting."""
    levels = pl.lit(pl.Series(3.0 * np.random.default_rng(0).permutation(12)))
    return pl.from_arrow(direct(600, 0, shift=0.0, speakers=1).table).with_columns(
        pl.col("f0_rel_st") + levels.gather(SITTING), y=pl.lit(CLASSES).gather(SITTING)
    )


SCATTERED = (CLIP * 7919 % 601).cast(str)


@pytest.mark.parametrize(
    ("change", "apart", "groups"),
    [
        ({}, "run of consecutive files", 8),
        ({"recording": "clip" + CLIP.cast(str)}, "run of consecutive files", 8),
        ({"y": pl.col("y") ^ (CLIP * 7919 % 601 < 60).cast(int)}, "run of consecutive files", 8),
        ({"recording": pl.lit("one"), "start_s": CLIP * 9.0 + pl.col("position")}, "run of consecutive files", 8),
        ({"chapter": SITTING}, "chapter", 12),
        ({"recording": SCATTERED, "lot": SITTING}, "lot", 12),
        ({"recording": (SITTING * 5 % 12).cast(str) + "/" + SCATTERED}, "folder", 12),
    ],
)
def test_sittings_are_kept_apart_however_they_are_marked(sittings, change, apart, groups):
    result = alone(sittings.with_columns(**change))
    assert (f"no {apart} on both sides" in result.folds, result.groups) == (True, groups)
    assert result.information["Y;P|N"].low < 0


def test_too_few_sittings_are_refused_and_a_group_overrides(sittings):
    halves = sittings.with_columns(y=CLIP >= 300)
    with pytest.raises(ProsodyError, match=r"label and the sitting cannot be told apart.*--group utterance"):
        alone(halves)
    assert alone(halves, group="utterance").information["Y;P|N"].low > 0.2


def test_sittings_are_found_past_idle_covariates_unnamed_speakers_and_odd_columns(sittings):
    rng = np.random.default_rng(0)
    noise = {name: pl.lit(pl.Series(rng.normal(size=600))).gather(CLIP) for name in "abcd"}
    assert alone(sittings.with_columns(**noise), given="a,b,c,d").groups == 8
    assert alone(sittings.drop("speaker")).groups == 8
    frame = sittings.with_columns(**noise).to_pandas()
    assert alone(frame.assign(a=pd.cut(frame["a"], 3), b=frame["b"].astype("float16")), given="a").groups == 8


def test_counterbalanced_sessions_are_each_speakers_own(sittings):
    table = sittings.with_columns(speaker=(SITTING // 6).cast(str), session=SITTING % 6, recording=SCATTERED)
    result = alone(table.with_columns(y=(SITTING + SITTING // 6) % 2))
    assert ("no session of a speaker on both sides" in result.folds, result.groups) == (True, 12)


def test_four_sittings_are_too_few_to_rule_a_cue_out():
    table = cued(pl.from_arrow(direct(600, 0, speakers=1).table).with_columns(y=CLIP // 150 % 2), "y", 1.0, 0)
    found = prosody_alone(table, "cue").information["Y;P|N"]
    assert found.low < 0 < 0.486 < found.high


def test_a_class_in_two_sittings_is_too_few(sittings):
    with pytest.raises(ProsodyError, match="three sittings for each class"):
        alone(sittings.with_columns(y=SITTING % 6))


def test_an_opinion_loses_what_it_holds_of_a_known_voice_and_keeps_the_cue():
    rng = np.random.default_rng(0)
    speakers = np.arange(4000) % 2
    classes = speakers ^ (rng.random(4000) < 0.1)
    cue = np.stack([-1.0 * classes, 1.0 * classes]) + rng.normal(0, 0.1, (2, 4000))
    heard = cue + np.outer([-2, 2], speakers - 0.5)
    panel = Panel(classes, speakers, 0 * speakers - 1, 0 * cue, speakers, np.array([0, 1, 7]))
    found = without_voices(Opinion(heard, heard[:, :3], {}), panel)
    np.testing.assert_allclose(found.dev, cue, atol=0.02)
    np.testing.assert_allclose(found.test, np.column_stack([cue[:, :2], heard[:, 2]]), atol=0.02)


def test_short_runs_are_not_cut_apart_clip_by_clip(sittings):
    assert alone(labelled(sittings, runs_of(3), 0)).groups <= 40


def test_mixed_clips_stay_their_own_groups_and_a_twin_of_the_label_is_no_sitting():
    table = pl.from_arrow(direct(600, 0, speakers=1).table)
    rating = 5 * (pl.col("y") == "yes") + CLIP * 7919 % 601 % 5
    result = alone(table.with_columns(code=pl.col("y") + (CLIP % 3).cast(str), rating=rating, chapter=SITTING))
    assert result.groups == 600
    assert result.information["Y;P|N"].value == pytest.approx(0.486, abs=0.06)


def test_a_real_voices_sittings_are_not_found(data):
    words = pl.from_arrow(prosodykit.extract(data / "arctic" / "slt"))
    for seed in (100, 101, 102):
        assert prosody_alone(labelled(words, runs_of(50), seed, 0.1), PROSODIC).information["Y;P|N"].low < 0


@given(st.integers(0, 10_000), st.sampled_from([2, 30, 100]), st.sampled_from([0.05, 0.5]))
def test_the_chance_of_a_tie_is_near_that_from_shuffling(seed, size, rate):
    rng = np.random.default_rng(seed)
    groups, marks = np.arange(600) // size, rng.random(600) < rate
    shuffled = rng.permuted(np.tile(marks, (400, 1)), axis=1)
    found, others = ((each.reshape(-1, 600 // size, size).sum(2) ** 2).sum(1) for each in (marks, shuffled))
    p = tie(marks[:, None].astype(float), groups).p
    assert (others > found).mean() - 0.12 < p < (others >= found).mean() + 0.12


def scripted(texts, length, seed=0):
    """Ten speakers say each text six times. Each text has a pitch of its own."""
    rng = np.random.default_rng(seed)
    spoken, levels = rng.choice(WORDS, (texts, length)), 3.0 * rng.permutation(texts)
    clip, position = np.divmod(np.arange(60 * texts * length), length)
    text = clip % texts
    columns = {"utterance": clip, "position": position, "speaker": (clip // texts % 10).astype(str), "sentence": text}
    table = pl.DataFrame(
        columns | {"word": spoken[text, position], "f0_rel_st": levels[text] + rng.normal(size=len(clip))}
    )
    return table.with_columns(text=pl.col("word").str.join(" ").over("utterance"), y=pl.lit(CLASSES).gather("sentence"))


@pytest.mark.parametrize("length", [1, 6])
def test_sentences_that_the_label_goes_with_are_kept_apart_and_all_tested(length):
    result = alone(scripted(10, length))
    assert (result.items, "kept out of training" in result.folds) == (600, True)
    assert result.information["Y;P|N"].low < 0


@pytest.mark.parametrize("length", [3, 6])
def test_so_they_are_in_a_given_split_and_among_fillers(length):
    filler = pl.when(pl.col("utterance") >= 300).then(pl.col("utterance").cast(str)).otherwise("word")
    assert "kept out of training" in alone(scripted(10, length).with_columns(word=filler), folds=3).folds
    part = pl.when(pl.col("speaker") < "3").then(pl.lit("test")).otherwise(pl.lit("train"))
    result = alone(scripted(10, length).with_columns(part=part), split="part")
    assert (result.items, result.information["Y;P|N"].low < 0) == (180, True)


def test_a_crossed_design_the_text_itself_and_everyday_repeats_are_left_alone():
    table = scripted(10, 6)
    crossed = table.with_columns(y=pl.col("utterance") // 100 % 2)
    result = prosodykit.estimate(cued(crossed, "y", 1.0, 0), feature="cue", target="y", text_model="scratch")
    assert ("kept out" in result.folds, result.beyond) == (False, "the words")
    assert alone(table.with_columns(y="sentence")).information["Y;P|N"].value > 3
    talk = pl.from_arrow(direct(600, 0).table)
    is_short = (pl.col("y") == "yes") & (CLIP % 3 > 0)
    talk = talk.filter(~is_short | (pl.col("position") == 0))
    talk = talk.with_columns(word=pl.when(is_short).then(pl.lit("yeah")).otherwise("word"))
    result = prosodykit.estimate(talk, feature="f0_rel_st", target="y", text_model="scratch")
    assert "kept out" not in result.folds
    assert "beyond what a model trained on this corpus reads from the words" in result.summary


def test_too_few_sentences_are_refused_unless_the_text_is_given():
    table = scripted(3, 6)
    table = table.with_columns(y=pl.col("y") ^ (pl.col("utterance") * 7919 % 181 < 27).cast(int))
    with pytest.raises(ProsodyError, match=r"which of 3 sentences.*--given text"):
        alone(table)
    assert abs(alone(table, given="text").information["Y;P|N"].value) < 0.02


@pytest.mark.parametrize("speakers", [4, 20])
@pytest.mark.parametrize("mix", [0.7, 0.85, 0.95])
def test_a_speakers_mix_of_labels_costs_no_cue_and_lets_no_voice_in(mix, speakers):
    case = mixed(1500, 0, mix=mix, shift=1.0, speakers=speakers)
    # What the generator's own posterior gains on these items.
    best = 1 - np.log2(1 + np.exp(-2 * case.cue * (2 * case.label - 1))).mean()
    assert alone(case.table).information["Y;P|N"].value == pytest.approx(best, abs=0.04)
    voices = alone(mixed(1500, 0, mix=mix, shift=0.0, voices=3, speakers=speakers).table)
    assert abs(voices.information["Y;P|N"].value) < 0.02
    assert "taken for voice" in voices.normalisation


@given(st.integers(0, 10_000), st.floats(0, 1), st.floats(0.6, 0.9))
def test_the_voices_share_of_the_speakers_differences_is_recovered(seed, share, mix):
    rng = np.random.default_rng(seed)
    speakers = np.arange(20_000) % 10
    classes = np.where(rng.random(20_000) < mix, speakers % 2, 1 - speakers % 2)
    values = 3 * share * (speakers % 2) + 3 * (1 - share) * classes / (2 * mix - 1) + rng.normal(size=20_000)
    assert voice_share(values[:, None], speakers, classes)[0] == pytest.approx(share, abs=0.03)


def test_real_voices_do_not_pass_for_a_cue(data):
    with pytest.warns(UserWarning):
        words = pl.from_arrow(prosodykit.extract(data / "emodb"))
    is_high = pl.col("f0_mean_hz").median().over("speaker") > 170
    table = labelled(words, pl.col("position") * 0, 0, 0.15).with_columns(pl.col("y") ^ is_high.cast(int))
    assert abs(prosody_alone(table, PROSODIC).information["Y;P|N"].value) < 0.03


def test_the_text_arm_reads_what_the_labelling_model_reads():
    """A sentiment model's last layer resolves negation, which no sum of words does. The cue echoes the label."""
    rng = np.random.default_rng(0)
    good, bad = ["good", "great", "lovely", "fun", "clever"], ["bad", "awful", "dull", "boring", "ugly"]
    rows = []
    for clip in range(240):
        praises, denies = rng.integers(0, 2, 2)
        spoken = [*rng.choice(WORDS, 2), "was", "not" if denies else "very", rng.choice(good if praises else bad)]
        shared = {"utterance": clip, "speaker": str(clip % 20), "y": praises ^ denies}
        rows += [shared | {"position": position, "word": word} for position, word in enumerate(spoken)]
    table = cued(pl.DataFrame(rows), "y", 1.0, 0)
    result = prosodykit.estimate(table, feature="cue", target="y", text_model=LABELLER)
    assert result.information["Y;P|N"].value > 0.3
    assert result.information["Y;P|T"].value < 0.06
    assert result.half_training.value < 0.2
    assert "beyond what distilbert-base-uncased-finetuned-sst-2-english reads from the words" in result.summary
