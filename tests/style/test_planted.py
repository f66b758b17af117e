"""The test finds what is planted, and nothing else."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.style_scale import STYLES, planted_table
from prosodykit import ProsodyError, analyse_style


def run(table, **options):
    return analyse_style(table, **{"text_model": None, "group": "video", "clusters": 12} | options)


def arms(result):
    return {score.text: score for score in result.results if score.headline}


@pytest.fixture(scope="module")
def table():
    return planted_table(500, "words")


@pytest.fixture(scope="module")
def result(table):
    return run(table, clusters=STYLES)


def test_style_planted_on_words_gives_a_clear_lift(result):
    found = arms(result)
    assert found["tfidf"].lift.low > 0.45
    assert found["tfidf"].over_length.low > 0.45
    assert found["tfidf"].f1_interval[0] > 0.8
    assert 2.3 < found["tfidf"].bits.value < np.log2(STYLES) + 0.05
    assert found["tfidf"].separation > 2 * found["tfidf"].chance_separation
    assert result.summary.startswith("Text predicts speaker ann's")


def test_the_cues_are_content_words(result):
    found = arms(result)
    assert found["tfidf_content"].over_function_words.low > 0.4
    assert found["tfidf_function"].lift.low < 0 < found["tfidf_function"].lift.high


def test_the_clusters_are_the_planted_styles(table, result):
    truth = pl.from_arrow(table).select("utterance", "style").unique()
    rows = pl.from_arrow(result.assignments).join(truth, on="utterance")
    (partition,) = result.partitions
    assert len(rows) == 500
    assert adjusted_rand_score(rows["style"], rows["cluster"]) > 0.95
    assert partition.stability > 0.85
    assert partition.degenerate is None
    assert abs(partition.source_agreement) < 0.05
    for cluster in partition.clusters:
        members = rows.filter(cluster=cluster.number).sort("distance")
        assert members["rank"].to_list() == list(range(cluster.size))
        assert [example.utterance for example in cluster.nearest] == members["utterance"][:5].to_list()


def test_shuffled_texts_give_an_interval_that_covers_zero():
    result = run(planted_table(500, "shuffled"))
    for score in result.results:
        assert score.lift.low < 0 < score.lift.high
        assert score.bits.low < 0
    assert "does not detectably" in result.summary


def test_length_alone_gives_no_lift_over_the_length_arm():
    results = [run(planted_table(800, "length", seed=seed)) for seed in range(6)]
    gains = [score.over_length for result in results for score in result.results if score.over_length]
    assert max(abs(gain.value) for gain in gains) < 0.03
    assert min(result.partitions[0].erased_share for result in results) > 0.25
    # A test at the 5% level errs now and then.
    assert sum("does not detectably" in result.summary for result in results) >= 5


def test_a_topic_word_passes_for_style_until_sources_are_kept_apart():
    table = planted_table(500, "source")
    by_clip, by_video = run(table, group=None), run(table)
    assert arms(by_clip)["tfidf"].lift.low > 0.2
    assert any("only single clips" in note and "video" in note for note in by_clip.notes)
    assert arms(by_video)["tfidf"].lift.low < 0
    assert by_video.partitions[0].source_agreement > 0.5
    assert any("follow the source" in note for note in by_video.notes)


def test_clips_in_folders_are_split_by_folder():
    clips = pl.from_arrow(planted_table(200, "source"))
    result = run(clips.with_columns(recording=pl.format("ann/{}/{}", "video", "recording")), group=None)
    assert (result.partitions[0].group, result.partitions[0].sources) == ("folder", 10)


def test_a_second_take_of_a_text_does_not_leak():
    once = pl.from_arrow(planted_table(250, "shuffled"))
    again = once.with_columns(
        utterance=pl.col("utterance") + "-again", video=pl.col("utterance").rank("dense") % 11 + 50
    )
    result = run(pl.concat([once, again], how="vertical_relaxed"))
    assert arms(result)["tfidf"].lift.low < 0
    assert any("occurs again" in note for note in result.notes)


def test_row_order_changes_nothing(table, result):
    shuffled = run(table.take(np.random.default_rng(1).permutation(table.num_rows)), clusters=STYLES)
    assert shuffled.to_dict() == result.to_dict()
    assert shuffled.assignments.equals(result.assignments)


def test_speakers_are_analysed_alone_and_then_compared(table, result):
    others = [planted_table(n, "words", seed=n, speaker=name) for name, n in (("bo", 200), ("cy", 20))]
    joint = run(pl.concat(map(pl.from_arrow, [table, *others])), clusters=STYLES)
    assert [score for score in joint.results if score.speaker == "ann"] == result.results
    across = next(entry for entry in joint.across_speakers if entry.text == "tfidf")
    lifts = [score.lift.value for score in joint.results if score.text == "tfidf"]
    assert (across.speakers, across.above_floor) == (2, 2)
    assert across.lift.value == pytest.approx(np.mean(lifts))
    assert joint.left_out == {"utterances of speakers with fewer than 60 utterances": 20}


def test_three_clusters_cannot_show_a_top3_lift():
    result = run(planted_table(200, "words"), clusters=3)
    found = arms(result)["tfidf"]
    assert (found.top3, found.floor_top3, found.lift.value) == (1, 1, 0)
    assert "cannot miss" in result.partitions[0].degenerate
    assert found.bits.low > 0.3
    assert "degenerate" in result.summary
    assert "bits" in result.summary


def test_a_monotone_voice_is_named_degenerate():
    flat = pl.from_arrow(planted_table(100, "words")).with_columns(energy_mean_db=60.0)
    result = run(flat, feature="energy_mean_db")
    assert "1 cluster in use" in result.partitions[0].degenerate
    assert "does not detectably" in result.summary


def test_too_little_data_gets_fewer_clusters():
    result = run(planted_table(100, "words"), clusters=30)
    assert len(result.partitions[0].clusters) == 5
    assert any("cannot fill 30 clusters" in note for note in result.notes)


def test_punctuation_is_read_only_on_request():
    table = pl.from_arrow(planted_table(300, "shuffled"))
    marked = table.with_columns(text=pl.col("text") + pl.col("style").replace_strict(dict(enumerate(".,;:!?…—"))))
    assert arms(run(marked))["tfidf"].lift.low < 0
    assert arms(run(marked, punctuation=True))["tfidf_function"].lift.low > 0.3


def test_validation_tells_the_label_from_the_speaker():
    table = pl.from_arrow(planted_table(400, "words")).with_columns(speaker=(pl.col("video") % 5).cast(str))
    label, speaker = analyse_style(table, validate="Style").validation
    assert (label.against, label.group, label.classes) == ("style", "speaker", STYLES)
    assert label.f1 > 0.95
    assert min(label.purity, label.ari) > 0.7
    assert label.eta2 > 10 * label.chance_eta2
    assert speaker.f1 == pytest.approx(speaker.chance_f1, abs=0.07)
    assert speaker.eta2 < 2 * speaker.chance_eta2
    assert abs(speaker.ari) < 0.02
    assert speaker.purity == pytest.approx(speaker.chance_purity, abs=0.03)
    assert speaker.chance_purity > 1 / 5 + 0.03


def test_validation_scores_no_classes_that_any_clusters_would_match():
    table = pl.from_arrow(planted_table(100, "words"))
    result = analyse_style(table.with_columns(speaker=None), validate="style")
    assert [entry.against for entry in result.validation] == ["style"]
    assert any("100 utterances have no speaker" in note for note in result.notes)
    with pytest.raises(ProsodyError, match="too many values"):
        analyse_style(table.with_columns(take="utterance"), validate="take")
    with pytest.raises(ProsodyError, match="in one speaker only"):
        analyse_style(table.with_columns(speaker="video", town="video"), validate="town")
