import csv
import json
import re
from collections import Counter, defaultdict
from math import log2

import numpy as np
import pytest
from click.testing import CliRunner

from prosodykit.corpus import read_textgrid
from prosodykit.corpus.syllables import count_syllables
from prosodykit.corpus.trees import match_tree
from prosodykit.errors import ProsodyError
from prosodykit.example import write_example
from prosodykit.example.truth import true_information
from prosodykit.example.utterances import draw_utterance
from prosodykit_cli.example import example


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("example"), utterances=60, voices=3).folder


@pytest.fixture(scope="module")
def sample():
    """Utterances as an estimator sees them: the bare tree, the tags and the values of each word."""
    rng = np.random.default_rng(1)
    rows = []
    for drawn in (draw_utterance(rng) for _ in range(30_000)):
        tree = re.sub(r" [A-Za-z]+\)| \(\. .\)", "", str(drawn.tree))
        durations = (drawn.ends - drawn.starts).tolist()
        rows.append(
            {
                "tree": tree,
                "tags": drawn.structure.tags,
                "pause": (drawn.starts[1:] - drawn.ends[:-1]).tolist(),
                "duration": durations,
                "duration_per_syllable": [d / count_syllables(w) for d, w in zip(durations, drawn.words, strict=True)],
                "breaks": drawn.structure.breaks,
            }
        )
    return rows


def entropy(values):
    counts = Counter(values)
    return -sum(count / counts.total() * log2(count / counts.total()) for count in counts.values())


def test_exact_entropies_match_counts_of_a_large_sample(sample):
    truth = true_information()
    trees = entropy(row["tree"] for row in sample)
    assert trees == pytest.approx(truth["entropy"]["S"], rel=0.01)
    assert entropy(len(row["tags"]) for row in sample) == pytest.approx(truth["information"]["S;N"], rel=0.01)
    assert entropy(row["tags"] for row in sample) == pytest.approx(truth["information"]["S;T"], rel=0.01)


@pytest.mark.parametrize(
    ("feature", "given"), [("pause", "N"), ("pause", "T"), ("duration", "N"), ("duration_per_syllable", "N")]
)
def test_a_classifier_fitted_by_counting_attains_the_true_information(sample, feature, given):
    """It learns every probability from drawn utterances, and is scored on others."""

    def group(row):
        return len(row["tags"]) if given == "N" else row["tags"]

    priors, histograms, places = defaultdict(Counter), defaultdict(Counter), {}
    for row in sample[8000:]:
        priors[group(row)][row["tree"]] += 1
        places[row["tree"]] = list(zip(row["tags"], row["breaks"], strict=True))
        for place, value in zip(places[row["tree"]], row[feature], strict=False):
            histograms[place][value] += 1
    totals = {place: histogram.total() for place, histogram in histograms.items()}
    gains = []
    for row in sample[:8000]:
        prior = priors[group(row)]
        joint = dict(prior)
        for tree in joint:
            for place, value in zip(places[tree], row[feature], strict=False):
                joint[tree] *= (histograms[place][value] + 0.05) / totals[place]
        gains.append(log2(joint[row["tree"]] / sum(joint.values()) * prior.total() / prior[row["tree"]]))
    assert np.mean(gains) == pytest.approx(true_information()["features"][feature][f"S;P|{given}"], rel=0.025)


def test_the_files_agree_with_each_other(corpus):
    with (corpus / "labels.csv").open() as labels:
        rows = list(csv.DictReader(labels))
    assert Counter(row["speaker"] for row in rows) == {"synthetic01": 20, "synthetic02": 20, "synthetic03": 20}
    trees = dict(line.split("\t") for path in corpus.glob("*/trees.tsv") for line in path.read_text().splitlines())
    for audio in (corpus / row["file"] for row in rows):
        [tier] = read_textgrid(audio.with_suffix(".TextGrid"))
        words = [label for label in tier.labels if label]
        assert words == audio.with_suffix(".lab").read_text().lower().strip(".?\n").split()
        assert [leaf.word for leaf in match_tree(trees[audio.stem], words).leaves()] == words
        assert np.allclose(tier.ends_s, np.round(tier.ends_s, 2), atol=1e-9)
    assert json.loads((corpus / "truth.json").read_text())["features"]["pause"]["S;P|N"] > 2


def test_praat_hears_the_planted_prosody(corpus):
    parselmouth = pytest.importorskip("parselmouth")
    with (corpus / "labels.csv").open() as labels:
        rows = list(csv.DictReader(labels))
    loudness = defaultdict(list)
    for row in rows:
        audio = corpus / row["file"]
        sound = parselmouth.Sound(str(audio))
        f0_hz = sound.to_pitch().selected_array["frequency"]
        f0_hz = f0_hz[f0_hz > 0]
        assert (np.median(f0_hz[-6:]) > np.median(f0_hz)) == ("?" in audio.with_suffix(".lab").read_text())
        loudness[row["mood"]].append(sound.get_intensity())
        [tier] = read_textgrid(audio.with_suffix(".TextGrid"))
        for label, start_s, end_s in zip(tier.labels, tier.starts_s, tier.ends_s, strict=True):
            if not label and end_s - start_s > 0.1:
                assert sound.get_rms(start_s + 0.04, end_s) < 0.02 * sound.get_rms()
    assert np.mean(loudness["lively"]) > np.mean(loudness["calm"]) + 2


def test_a_second_run_replaces_the_example_and_keeps_other_files(tmp_path):
    write_example(tmp_path / "fresh", seed=1, utterances=2, voices=1)
    write_example(tmp_path / "again", seed=0, utterances=6, voices=3)
    (tmp_path / "again/out.parquet").write_text("mine")
    write_example(tmp_path / "again", seed=1, utterances=2, voices=1)
    assert (tmp_path / "again/out.parquet").read_text() == "mine"
    (tmp_path / "again/out.parquet").unlink()
    assert contents(tmp_path / "again") == contents(tmp_path / "fresh")


@pytest.mark.parametrize(
    ("earlier", "name"), [(False, "notes.txt"), (True, "labels.csv"), (True, "synthetic01/synthetic01_0003.wav")]
)
def test_a_user_s_file_is_never_overwritten(tmp_path, earlier, name):
    if earlier:
        write_example(tmp_path, utterances=2, voices=1)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ProsodyError, match="new or empty folder"):
        write_example(tmp_path, utterances=4, voices=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("options", [{"seed": -1}, {"voices": 0}, {"utterances": 3}, {"utterances": 10**9}])
def test_impossible_options_are_refused(tmp_path, options):
    with pytest.raises(ProsodyError, match="cannot"):
        write_example(tmp_path, **options)


def test_the_command_prints_the_truth_and_says_it_is_synthetic(tmp_path):
    result = CliRunner().invoke(example, [str(tmp_path), "--utterances", "10"])
    truth = json.loads((tmp_path / "truth.json").read_text())
    assert "synthetic" in result.stdout
    assert re.search(rf"I\(S;P\|N\) +{truth['features']['pause']['S;P|N']:.2f} +--feature pause\n", result.stdout)
