"""The papers' recipes as arms of the estimator: planted truths, sweeps, resuming, and a cluster."""

import numpy as np
import polars as pl
import pytest
from planted_tables import DISTILGPT2, WHISPER, spoken_table, tiny_t5, tree_table, word_table

import prosodykit
from prosodykit.encoders import ProsodyClassifier, ProsodyT5, training
from prosodykit.errors import UsageError
from prosodykit.progress import Progress


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return tiny_t5(tmp_path_factory.mktemp("t5"))


def run_t5(model, table=None, **options):
    defaults = {"feature": "pause", "target": "syntax", "text_model": "none", "split": "split", "steps": 12}
    return prosodykit.estimate(tree_table(120, 0) if table is None else table, model=model, **defaults | options)


def test_t5_finds_the_bit_in_the_pause_and_the_bit_in_the_word_and_is_saved(t5, tmp_path):
    table = tree_table(400, 0, fillers=["cat"])  # With no pretraining, T5 would learn varied sentences by heart.
    result = run_t5("t5", table, text_model=t5, steps=120, learning_rate=5e-3, save_model=tmp_path)
    assert result.entropy == pytest.approx({"Y": 2, "Y|N": 2, "Y|P": 1, "Y|T": 1, "Y|P,T": 0}, abs=0.25)
    found = prosodykit.apply(tmp_path, table.filter(split="test"))
    np.testing.assert_allclose(found["surprisal_bits"], result.losses["Y|P,T"], atol=0.02)
    assert ProsodyT5.from_pretrained(tmp_path).processor.features == ["pause"]


def test_bare_parentheses_have_no_trace_of_the_words(t5):
    # Both planted shapes are (()) once their words are gone. A third, which `noise` shows, is ().
    table = tree_table(300, 0).with_columns(noise=pl.col("utterance").rank("dense") // 20 % 2)
    flat = pl.format("(S1 (S {}))", pl.format("(NN {})", "word").str.join(" ").over("utterance"))
    table = table.with_columns(tree=pl.when(noise=1).then(flat).otherwise("tree"))
    result = run_t5(t5, table, feature="noise", target="parentheses", steps=80, learning_rate=5e-3)
    assert result.entropy == pytest.approx({"Y": 1, "Y|N": 1, "Y|P": 0}, abs=0.15)


def test_t5_knows_the_part_of_a_breakdown(t5):
    table = tree_table(300, 0, fillers=["cat"]).with_columns(first=pl.col("word").first().over("utterance"))
    result = run_t5(t5, table, by="first", steps=80, learning_rate=5e-3)
    assert result.entropy["Y|N"] == pytest.approx(2, abs=0.25)
    assert [part.entropy["Y|N"] for part in result.by.values()] == pytest.approx([1, 1], abs=0.35)


class Interrupter(Progress):
    """Counts the steps that are taken, and interrupts at one of them."""

    def __init__(self, at=None):
        self.at, self.steps = at, 0

    def advance(self, amount=1):
        self.steps += amount == 1 / 12
        if self.steps == self.at:
            raise KeyboardInterrupt


def test_an_interrupted_fit_resumes_to_the_same_losses_and_a_changed_one_starts_afresh(t5, tmp_path, monkeypatch):
    whole = run_t5(t5, learning_rate=1e-3)
    monkeypatch.setenv("PROSODYKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(training, "INTERVAL_S", 0)
    with pytest.raises(KeyboardInterrupt):
        run_t5(t5, learning_rate=1e-3, progress=Interrupter(12 + 8))
    assert run_t5(t5, learning_rate=1e-3, progress=(counter := Interrupter())).losses == whole.losses
    assert counter.steps == 5
    assert not list((tmp_path / "checkpoints").glob("*.safetensors"))
    longer = tree_table(120, 0).with_columns(pl.col("pause_after_s") * 2)
    run_t5(t5, longer, learning_rate=1e-3, progress=(counter := Interrupter()))
    assert counter.steps == 12  # The length arm's inputs are as they were.


def test_a_sweep_beats_the_default_on_development_loss_and_never_looks_at_the_test_items(t5):
    plain, swept = run_t5(t5, steps=8), run_t5(t5, steps=8, sweep=3)
    assert all(b["dev_loss_nats"] < a["dev_loss_nats"] for a, b in zip(plain.fits, swept.fits, strict=True))
    spoiled = tree_table(120, 0).with_columns(pause_after_s=pl.when(split="test").then(2.0).otherwise("pause_after_s"))
    assert run_t5(t5, spoiled, steps=8, sweep=3).fits == swept.fits


def test_folds_and_trials_give_the_same_losses_on_a_cluster(t5, tmp_path, monkeypatch):
    from distributed import LocalCluster

    def both(**options):
        label = prosodykit.estimate(
            word_table(200, 0), feature="f0_rel_st", target="rise", text_model="none", **options
        )
        return label.losses["Y|P"], run_t5(t5, steps=4, sweep=2, **options).losses["Y|P"]

    here = both()
    monkeypatch.setenv("PROSODYKIT_CACHE", str(tmp_path))
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        there = both(scheduler=cluster.scheduler_address)
        assert sum(group.states["forgotten"] for group in cluster.scheduler.computations[-1].groups)
    np.testing.assert_allclose(there[0], here[0], atol=1e-6)
    np.testing.assert_allclose(there[1], here[1], atol=0.05)


def test_fine_tuned_gpt2_reads_a_planted_label_and_is_saved_with_lora_merged(tmp_path):
    # A first word of its own keeps each utterance from being one of a few stimuli.
    own = pl.when(position=0).then(pl.col("utterance").str.slice(1)).otherwise("word")
    table = word_table(120, 0, longest=2).with_columns(word=own)
    options = {"text_model": DISTILGPT2, "split": "split", "steps": 20, "learning_rate": 3e-3, "save_model": tmp_path}
    result = prosodykit.estimate(table, feature="pause", target="praise", lora=True, **options)
    assert [part.information["Y;T"].value for part in result.each_model.values()] == pytest.approx([1, 1], abs=0.2)
    model = ProsodyClassifier.from_pretrained(tmp_path / "text")
    batch = model.processor(word_table(12, 1, longest=2))
    assert model(**batch).logits.argmax(1).tolist() == batch["labels"].tolist()
    found = pl.from_arrow(prosodykit.apply(tmp_path, table.filter(split="test")))
    np.testing.assert_allclose(
        -np.log2(found.select("p_no", "p_yes").max_horizontal()), result.losses["Y|P,T"], atol=0.02
    )


def test_fine_tuned_whisper_hears_which_word_is_noise(tmp_path):
    options = {"audio_model": WHISPER, "text_model": "none", "split": "split", "steps": 10, "learning_rate": 5e-4}
    result = prosodykit.estimate(
        spoken_table(tmp_path / "a", 60, 0), feature="duration", target="hiss", finetune=True, **options
    )
    assert result.each_model["fine-tuned"].information["Y;A"].value > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "rise", "model": "t5"}, "--finetune"),
        ({"target": "syntax", "finetune": True}, "--model t5"),
        ({"target": "parentheses"}, "--model t5"),
        ({"target": "rise", "sweep": 3}, "--effort"),
        ({"target": "rise", "finetune": True, "text_model": "scratch"}, "needs a checkpoint"),
        ({"target": "syntax", "model": "t5-small", "text_model": "gpt2"}, "own encoder"),
        ({"target": "rise", "prosody_model": "space"}, "go together"),
    ],
)
def test_options_that_do_not_go_together_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        prosodykit.estimate(word_table(100, 0), feature="pause", **options)
