"""Each measure against an independent way to compute it."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import cosine, pdist
from sklearn.metrics import f1_score, silhouette_score
from sklearn.preprocessing import normalize

from prosodykit.estimation.design.folds import Fold
from prosodykit.results.statistics import Losses, Quantity
from prosodykit.style.clusters import cluster
from prosodykit.style.inputs.erasure import erase_length
from prosodykit.style.inputs.spaces import Space
from prosodykit.style.metrics import chance_f1, eta_squared, f1_terms, geometry, mean_of, top_hits
from prosodykit.style.probes import FAMILIES, floor_outcome, probe_outcomes
from prosodykit.style.scores import speakers_mean


@given(st.lists(st.integers(0, 2), min_size=4, max_size=5))
def test_tied_clusters_share_the_credit(scores):
    orders = [sorted(order, key=lambda k: -scores[k]) for order in permutations(range(len(scores)))]
    expected = np.mean([0 in order[:3] for order in orders])
    assert top_hits(np.array([scores]), np.array([0]), 3)[0] == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1, max_size=12))
def test_f1_terms_average_to_weighted_f1(pairs):
    truth, guesses = np.array(pairs).T
    assert f1_terms(truth, guesses).mean() == pytest.approx(f1_score(truth, guesses, average="weighted"))


def test_an_accuracys_interval_is_its_sampling_error_alone():
    hits, tested = (np.arange(60) % 4 == 0).astype(float), Losses({}, np.arange(60), np.full(60, -1))
    found = mean_of(hits, tested)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(hits, 0).confidence_interval(), abs=0.002)
    assert mean_of(0 * hits, tested).high == pytest.approx(3 / 60, abs=0.001)


def test_f1_interval_and_chance_match_resampling():
    rng = np.random.default_rng(0)
    truth = rng.choice(5, 400, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    guesses = np.where(rng.random(400) < 0.4, truth, rng.integers(3, size=400))
    found = mean_of(f1_terms(truth, guesses), Losses({}, np.arange(400), np.full(400, -1)))
    draws = [f1_terms(truth[i], guesses[i]).mean() for i in rng.integers(400, size=(1000, 400))]
    assert (found.low, found.high) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.008)
    shuffled = [f1_terms(truth, rng.permutation(guesses)).mean() for _ in range(500)]
    assert chance_f1(truth, guesses) == pytest.approx(np.mean(shuffled), abs=0.004)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_geometry_matches_pairwise_distances(form):
    rng = np.random.default_rng(0)
    labels = np.r_[rng.integers(4, size=80), 6]
    rows = normalize(rng.random((81, 10)) + 0.5 * np.eye(10)[labels])
    found = geometry(form(np.vstack([rows, np.zeros(10)])), np.r_[labels, 0], 0)
    centroids = {label: rows[labels == label].mean(0) for label in set(labels)}
    within = np.mean([cosine(row, centroids[label]) for row, label in zip(rows, labels, strict=True)])
    assert found["silhouette"] == pytest.approx(silhouette_score(rows, labels, metric="cosine"))
    assert found["separation"] == pytest.approx(pdist(list(centroids.values()), "cosine").mean() / within)


def test_eta_squared_matches_anova():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=60)
    values = rng.normal(labels)
    f = stats.f_oneway(*(values[labels == label] for label in range(3))).statistic
    assert eta_squared(values[:, None], labels)[0] == pytest.approx(2 * f / (2 * f + 57))


def test_the_test_across_speakers_is_students():
    lifts = [0.05, 0.11, 0.3, 0.08, 0.07, 0.06]
    found = speakers_mean([Quantity(lift, lift - 0.01, lift + 0.01, 0) for lift in lifts])
    expected = stats.ttest_1samp(lifts, 0)
    assert (found.p, found.low) == pytest.approx((expected.pvalue, expected.confidence_interval().low))
    assert found.wilcoxon_p == 2 / 2**6
    assert speakers_mean([Quantity(0.01, -0.04, 0.06, 0.7)] * 2).low < 0


def _pooled(rng, count=3000):
    """Means over 2 to 30 words, which drift with length and are noisier the shorter they are."""
    words = rng.integers(2, 31, count)
    values = np.sin(words[:, None] / rng.uniform(2, 6, 8)) + rng.normal(size=(count, 8)) / words[:, None] ** 0.5
    return Space("planted", values, np.ones(8), False), np.column_stack([words, words]), words * 0.3


def test_length_leaves_neither_the_mean_nor_the_spread_of_held_out_utterances():
    space, sizes, durations_s = _pooled(np.random.default_rng(0))
    values = erase_length(space, sizes, durations_s, np.arange(2400)).values
    held, thirds = values[2400:], sizes[2400:, 0] // 11
    assert eta_squared(space.values[2400:], thirds).mean() > 0.2
    assert eta_squared(held, thirds).max() < 0.02
    assert held[thirds == 0].std() == pytest.approx(held[thirds == 2].std(), rel=0.1)


def test_a_space_of_frames_loses_duration_too():
    rng = np.random.default_rng(0)
    durations_s, sizes = rng.uniform(1, 9, 600), np.full((600, 2), 10)
    space = Space("planted", np.log(durations_s)[:, None] + rng.normal(0, 0.1, (600, 2)), np.ones(2), True)
    assert erase_length(space, sizes, durations_s, np.arange(600)).share > 0.95
    assert erase_length(replace(space, over_frames=False), sizes, durations_s, np.arange(600)).share < 0.01


def test_held_out_utterances_shape_neither_erasure_nor_clusters():
    space, sizes, durations_s = _pooled(np.random.default_rng(0), 300)
    training, changed = np.arange(240), replace(space, values=space.values.copy())
    changed.values[240:] += 50
    first, second = (erase_length(s, sizes, durations_s, training).values for s in (space, changed))
    assert np.array_equal(first[:240], second[:240])
    assert np.array_equal(*(cluster(values, training, 6, 0).distances[:240] for values in (first, second)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_every_probe_learns_and_test_labels_choose_nothing(form):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=200)
    features = form(normalize(np.eye(60)[labels] + rng.normal(0, 0.12, (200, 60))).astype(np.float32))
    fold = Fold(np.arange(160), [(np.arange(120), np.arange(120, 160))], np.arange(160, 200))
    found = probe_outcomes(list(FAMILIES), features, labels, 5, fold, top=1, seed=0)
    assert min(outcome.hits.mean() for outcome in found.values()) > 0.85
    labels[160:] = 4
    blind = probe_outcomes(list(FAMILIES), features, labels, 5, fold, top=1, seed=0)
    assert blind["best"].probes == found["best"].probes
    assert all(np.array_equal(blind[name].guesses, found[name].guesses) for name in found)


def test_an_arm_with_no_words_scores_the_floor_even_where_clusters_tie():
    training = np.random.default_rng(1).permutation(np.repeat(np.arange(8), [30, 20, 20, 20, 20, 5, 4, 1]))
    labels = np.r_[training, np.arange(40) % 8]
    fold = Fold(np.arange(120), [(np.arange(90), np.arange(90, 120))], np.arange(120, 160))
    floor = floor_outcome(labels, 8, fold, 3)
    for found in probe_outcomes(FAMILIES, np.zeros((160, 1), np.float32), labels, 8, fold, top=3, seed=0).values():
        assert np.array_equal(found.hits, floor.hits)
        assert np.array_equal(found.losses, floor.losses)
