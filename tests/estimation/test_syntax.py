"""Tree targets on a grammar of four trees, whose entropies are whole bits."""

import numpy as np
import polars as pl
import pytest
from planted_tables import SHAPES, tree_table

import prosodykit
from benchmarks.planted import WORDS


@pytest.fixture(scope="module")
def words():
    return tree_table(600, 0)


def run(table, **options):
    defaults = {"feature": "pause", "target": "syntax", "text_model": "none", "split": "split"}
    return prosodykit.estimate(table, **defaults | options)


def values(result):
    return {key: found.value for key, found in result.information.items()}


def test_a_pause_and_a_word_each_carry_their_bit_in_any_row_order(words):
    result = run(words, text_model="scratch")
    assert result.entropy["Y"] == pytest.approx(2, abs=0.12)
    expected = {"Y;N": 0, "Y;P": 1, "Y;P|N": 1, "Y;T": 1, "Y;P|T": 1, "Y;T|P": 1, "Y;P;T": 0}
    assert values(result) == pytest.approx(expected, abs=0.12)
    assert any("parser" in note for note in result.notes)
    assert run(words.reverse(), text_model="scratch").to_dict() == result.to_dict()


def test_brackets_ignore_the_tags_and_a_useless_channel_scores_zero(words):
    result = run(words, feature="noise", target="brackets")
    assert result.entropy["Y"] == pytest.approx(1, abs=0.15)
    assert result.information["Y;P|N"].low < 0 < result.information["Y;P|N"].high


def test_a_tree_of_other_words_is_reported_and_left_out(words):
    wrong = pl.when(pl.col("utterance") == "u003").then(pl.lit(SHAPES[0].format("a", "b", "c", tag="DT")))
    result = run(words.with_columns(tree=wrong.otherwise("tree")))
    assert result.left_out == {"utterances whose tree does not match their words": 1}
    assert any('u003: the tree spells "a b c ."' in note for note in result.notes)
    assert "u003" not in result.losses["utterance"].to_pylist()


def test_a_script_that_every_speaker_reads_is_not_recalled():
    """Each text has a random tree, so text could predict it from memory alone."""
    rng = np.random.default_rng(0)
    rows = []
    for text in range(60):
        spoken = rng.choice(WORDS, 6).tolist()
        tree = "(S " + " ".join(f"({rng.choice(['A', 'B'])} {word})" for word in spoken) + ")"
        for speaker in range(6):
            shared = {"utterance": f"{speaker}-{text}", "speaker": str(speaker), "tree": tree}
            rows += [
                shared | {"position": i, "word": word, "duration_s": rng.random()} for i, word in enumerate(spoken)
            ]
    result = run(pl.DataFrame(rows), feature="duration", text_model="scratch", split=None, folds=3, effort=0.3)
    assert result.entropy["Y|T"] > 5.5
    assert "kept out of training" in result.folds
