"""Label targets as a user meets them: what is scored, what is left out, and what is refused."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from planted_tables import word_table

import prosodykit
from benchmarks.planted import direct
from prosodykit import ProsodyError
from prosodykit.estimation.evidence.covariates import disfluent
from prosodykit.reading.words import bare

UTTERANCE = pl.col("utterance").cast(int)
SPEAKER = pl.col("speaker").cast(int)
IS_LAST = pl.col("position") == pl.col("position").max().over("utterance")


@pytest.fixture(scope="module")
def words():
    table = pl.from_arrow(direct(600, 0, shift=1.5, speakers=10).table)
    start = 0.3 * pl.col("position")
    return table.with_columns(start_s=start, end_s=start + 0.3, punctuation=pl.lit(None, pl.String))


def run(table, **options):
    return prosodykit.estimate(table, **{"feature": "f0_rel_st", "target": "y", "text_model": "none"} | options)


def test_the_order_of_rows_and_the_kind_of_table_change_nothing(words, tmp_path):
    words.sample(fraction=1, shuffle=True, seed=1).write_parquet(tmp_path / "shuffled.parquet")
    first, second = (run(table, text_model="scratch") for table in (words, tmp_path / "shuffled.parquet"))
    assert first.to_dict() == second.to_dict()
    assert first.losses.equals(second.losses)
    assert run(words, feature="F0_REL_ST", target="Y", group="Speaker", text_model="scratch") == replace(
        first, settings=first.settings | {"group": "speaker"}
    )
    assert run(words, seed=1).entropy["Y|P"] != first.entropy["Y|P"]


def test_a_hugging_face_dataset_is_a_table(words):
    from datasets import Dataset

    kept = Dataset.from_polars(words).filter(lambda row: int(row["utterance"]) < 300).shuffle(0)
    assert run(kept).entropy == run(words.filter(UTTERANCE < 300)).entropy


def test_test_items_decide_nothing(words):
    split = words.with_columns(part=pl.when(SPEAKER < 4).then(pl.lit("Test")).otherwise(pl.lit("Train")))
    changed = split.with_columns(
        pl.when(SPEAKER == 0).then(new).otherwise(column).alias(column)
        for column, new in (("y", pl.lit("no")), ("f0_rel_st", pl.col("f0_rel_st") * 50), ("word", pl.lit("zebra")))
    )
    before, after = (pl.from_arrow(run(t, split="part", text_model="scratch").losses) for t in (split, changed))
    assert before.filter(UTTERANCE % 10 != 0).equals(after.filter(UTTERANCE % 10 != 0))
    assert not before.equals(after)


def test_the_text_arm_sees_no_capitals_and_no_punctuation(words):
    loud = pl.when(pl.col("y") == "yes").then(pl.col("word").str.to_uppercase() + "!?").otherwise("word")
    assert run(words.with_columns(word=loud), text_model="scratch").entropy == run(words, text_model="scratch").entropy
    assert [bare(word) for word in ("“Don’t,”", "U.S.", "%", "well-known")] == ["don't", "us", "%", "well-known"]


def test_the_last_words_pause_is_masked(words):
    pauses = pl.when(IS_LAST & (pl.col("y") == "yes")).then(2.0).otherwise(0.0)
    result = run(words.with_columns(pause_after_s=pauses), feature="pause")
    assert abs(result.information["Y;P|N"].value) < 0.01
    assert "no detectable information" in result.summary


def test_length_counts_as_n_and_not_as_prosody(words):
    result = run(words.with_columns(y=pl.len().over("utterance") > 5))
    assert result.information["Y;N"].value == pytest.approx(result.plug_in_entropy, abs=0.05)
    assert abs(result.information["Y;P|N"].value) < 0.01


def test_with_segments_for_rows_the_text_arm_does_not_see_their_number(words):
    segments = words.with_columns(y=pl.len().over("utterance") > 5, word=None, text=pl.lit("Das ist alles."))
    result = run(segments, text_model="scratch")
    assert abs(result.information["Y;T"].value) < 0.01
    assert result.information["Y;P|T"].value > 0.9


def test_failures_of_the_aligner_do_not_count_as_prosody_or_as_text(words):
    rng = np.random.default_rng(0)
    failed = (pl.col("y") == "yes") & pl.Series(rng.random(len(words)) < 0.3) & (pl.col("position") > 0)
    untimed = words.with_columns(duration_s=pl.when(~failed).then(pl.Series(rng.uniform(0.1, 0.5, len(words)))))
    result = run(untimed, feature="duration", text_model="scratch")
    assert all(abs(found.value) < 0.01 for found in result.information.values())
    mixed = run(words.with_columns(word=pl.when(UTTERANCE > 5).then("word")))
    assert mixed.left_out == {"utterances whose rows are acoustic segments, not words": 6}


def test_prosody_gains_nothing_by_revealing_the_size_of_a_new_word(words):
    rng = np.random.default_rng(0)
    few = words.filter(UTTERANCE < 250)
    sizes = rng.integers(1, 4, len(few))
    spoken = ["".join(rng.choice(list("abcdefgh"), 6)) for _ in sizes]
    table = few.with_columns(word=pl.Series(spoken), syllables=sizes, y=sizes > 1, duration_s=0.2 * sizes)
    result = run(table, feature="duration", text_model="scratch")
    assert result.information["Y;P|N"].value > 0.8
    assert abs(result.information["Y;P|T"].value) < 0.01


def test_a_label_of_recordings_does_not_leak_between_their_speakers(words):
    meeting = UTTERANCE % 12
    gains = meeting.replace_strict(dict(enumerate(10.0 * np.arange(12))))
    table = words.with_columns(recording=meeting.cast(str), speaker=(UTTERANCE % 120).cast(str), y=meeting % 2)
    result = run(table.with_columns(pl.col("f0_rel_st") + gains))
    assert result.groups == 12
    assert result.information["Y;P"].low < 0


def test_a_scripts_punctuation_is_not_recalled(words):
    script = words.filter(UTTERANCE < 100, pl.len().over("utterance") > 4)
    script = script.with_columns(punctuation=pl.when(pl.int_range(pl.len()).shuffle(0) % 2 == 0).then(pl.lit(",")))
    readings = pl.concat(
        script.with_columns(pl.col("utterance", "recording") + who, speaker=pl.lit(who)) for who in "abc"
    )
    assert run(readings, target="punctuation", text_model="scratch").information["Y;T"].low < 0


def test_a_cue_on_one_word_is_found_wherever_the_word_falls(words):
    cued = pl.col("position") == UTTERANCE // 10 % 4
    last_pitch = pl.col("f0_rel_st").last().over("utterance")
    noise = pl.Series(np.random.default_rng(0).normal(0, 2, len(words)))
    table = words.with_columns(
        word=pl.when(cued).then(pl.lit("really")).otherwise("word"),
        f0_rel_st=pl.when(cued).then(last_pitch).otherwise(noise),
    )
    assert run(table, text_model="scratch").information["Y;P|T"].value == pytest.approx(0.76, abs=0.1)


def test_untidy_labels_give_the_result_of_clean_ones(words):
    untidy = pl.when(UTTERANCE % 3 == 0).then(pl.col("y").str.to_titlecase() + " ").otherwise("y")
    result = run(words.with_columns(y=pl.when(pl.int_range(pl.len()) != 7).then(untidy)))
    assert result.entropy == run(words).entropy


def test_eval_beside_test_is_development_data(words):
    parts = SPEAKER.replace_strict({0: "test", 1: "test", 2: "eval", 3: "eval"}, default="train")
    assert run(words.with_columns(part=parts), split="part").items == 120


def test_a_breakdown_by_speaker_has_every_speaker(words):
    assert [part.items for part in run(words, by="speaker").by.values()] == [60] * 10


def test_questions_are_read_from_the_final_marks_then_filtered_and_balanced(words):
    ending = pl.when((pl.col("y") == "yes") & (UTTERANCE % 3 > 0)).then(pl.lit("?//")).otherwise(pl.lit("."))
    marked = words.with_columns(punctuation=pl.when(IS_LAST).then(ending).otherwise(pl.lit("?")))
    long = marked.filter(IS_LAST, pl.col("end_s") > 1.7)
    questions = (long["punctuation"] == "?//").sum()
    result = run(marked, target="question", min_duration_s=1.8, balance=True)
    assert result.classes == {"not a question": questions, "question": questions}
    assert result.left_out["utterances shorter than 1.8 s"] == 600 - len(long)
    assert result.information["Y;P|N"].low > 0.1


def test_punctuation_is_a_label_of_every_word_but_the_last(words):
    comma = pl.int_range(pl.len()).shuffle(seed=0) % 2 == 0
    marks = pl.when(IS_LAST).then(pl.lit(".")).when(comma).then(pl.lit(',"'))
    marked = words.filter(UTTERANCE < 300).with_columns(punctuation=marks, pause_after_s=comma * 0.3)
    result = run(marked, feature="pause", target="punctuation")
    assert (result.items, set(result.classes)) == (len(marked) - 300, {",", "none"})
    assert result.information["Y;P|N"].value == pytest.approx(1, abs=0.03)


def test_unlabelled_and_unmeasured_items_are_left_out_and_counted(words):
    gaps = words.with_columns(
        y=pl.when(UTTERANCE >= 40).then("y"), f0_rel_st=pl.when(UTTERANCE < 570).then("f0_rel_st")
    )
    result = run(gaps)
    assert (result.items, sorted(result.left_out.values())) == (530, [30, 40])


@pytest.mark.parametrize(
    ("change", "normalise", "expected"),
    [
        ({}, None, "were standardised"),
        ({}, "none", "not standardised"),
        ({"y": (SPEAKER + (UTTERANCE % 37 == 0)) % 2}, None, "constant within speakers"),
        ({"speaker": (UTTERANCE // 3).cast(str)}, None, "fewer than 10 items"),
    ],
)
def test_the_rule_for_speaker_normalisation(words, change, normalise, expected):
    assert expected in run(words.with_columns(**change), normalise=normalise).normalisation


def test_a_label_of_speakers_is_found_in_their_pitch(words):
    dialects = words.with_columns(speaker=(UTTERANCE % 30).cast(str), y=UTTERANCE % 2)
    assert run(dialects.with_columns(pl.col("f0_rel_st") + 6 * pl.col("y"))).information["Y;P"].low > 0.9


def test_with_few_speakers_folds_keep_recordings_apart(words):
    assert "no recording on both sides" in run(words.with_columns(speaker=pl.lit("only"))).folds


def test_comparing_features_shows_a_copy_as_overlap(words):
    noise = np.random.default_rng(0).normal(size=len(words))
    result = run(words.with_columns(copy="f0_rel_st", noise=noise), feature="f0_rel_st,copy,noise", compare=True)
    alone = {name: part.information["Y;P|N"].value for name, part in result.each_feature.items()}
    # What the generator's own posterior gains on these 600 items.
    cues = words.filter(IS_LAST)
    best = 1 - np.log2(1 + np.exp(-3 * cues["f0_rel_st"].to_numpy() * np.where(cues["y"] == "yes", 1, -1))).mean()
    assert alone == pytest.approx({"copy": best, "f0_rel_st": best, "noise": 0}, abs=0.03)
    assert result.overlap.value == pytest.approx(alone["copy"], abs=0.04)


def test_a_breakdown_finds_where_the_cue_is_and_can_match_lengths(words):
    is_read = (pl.len().over("utterance") + UTTERANCE // 10 % 4) > 7
    genres = words.with_columns(genre=pl.when(is_read).then(pl.lit("read")).otherwise(pl.lit("talk")))
    genres = genres.with_columns(f0_rel_st=pl.when(is_read).then("f0_rel_st").otherwise(0.0))
    plain, matched = (run(genres, by="genre", match_lengths=match).by for match in (False, True))
    assert plain["read"].items + plain["talk"].items == 600
    counts = genres.filter(IS_LAST).group_by("position", "genre").len().pivot("genre", index="position").fill_null(0)
    assert (
        matched["read"].items == matched["talk"].items == counts.select(pl.min_horizontal("read", "talk").sum()).item()
    )
    assert matched["read"].information["Y;P|N"].low > 0.4 > 0.05 > matched["talk"].information["Y;P|N"].value


def test_disfluency_is_a_filled_pause_or_a_repeat():
    texts = ("so um yes", "i i think", "it is it is fine", "it is fine", "he had had enough")
    assert disfluent([text.split() for text in texts]) == [True, True, True, False, False]
    assert disfluent([["er", "kommt", "heute", "um", "drei", "nach", "hause"]]) == [False]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"y": pl.lit("a")}, {}, "one value only"),
        ({"y": pl.col("utterance")}, {}, "too many values"),
        ({"y": UTTERANCE / 7}, {}, "continuous"),
        ({"y": pl.when(SPEAKER == 3).then(pl.lit("rare")).otherwise("y")}, {}, "'rare' occurs in one speaker only"),
        ({"y": pl.when(UTTERANCE < 20).then("y")}, {}, "too little data"),
        ({"y": SPEAKER % 2, "speaker": (SPEAKER % 4).cast(str)}, {}, "speaker's identity"),
        ({"utterance": pl.lit("one")}, {}, "two words at position"),
        ({"utterance": pl.lit("one"), "position": pl.int_range(pl.len())}, {}, "limit is 2,000"),
        ({"part": pl.lit("first")}, {"split": "part"}, "train, dev or test"),
        ({}, {"feature": "pauses"}, "Did you mean 'pause'"),
        ({}, {"feature": "energy"}, "no values for 'energy'"),
        ({}, {"target": "emotion"}, "Choose from: syntax, brackets, parentheses, question, punctuation, y"),
        ({}, {"target": "f0_rel_st"}, "both the target and a feature"),
        ({}, {"target": "question"}, "keep their punctuation"),
        ({}, {"group": "chapter"}, "no column 'chapter'"),
        ({}, {"audio": True}, "no audio"),
    ],
)
def test_what_cannot_be_estimated_gets_its_cause(words, change, options, cause):
    with pytest.raises(ProsodyError, match=cause):
        run(words.with_columns(**change), **options)


def test_a_list_of_names_may_hold_one_with_a_comma():
    table = word_table(120, 0).with_columns(
        pl.col("f0_rel_st").alias("f0, st"), pl.col("position").alias("place, word")
    )
    result = prosodykit.estimate(table, feature=["f0, st"], given=["place, word"], target="rise", text_model="none")
    assert (result.features, result.given) == (["f0, st"], ["place, word"])
