import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prosodykit.estimation.design.folds import DEV, TEST, TRAIN, Design, make_folds
from prosodykit.estimation.evidence.arms import control_donors
from prosodykit.reading.normalisation import standardise
from prosodykit.reading.ragged import is_last, owners


def folds_of(groups, strata=None, scripts=None, *, cross_fit=True, roles=None, seed=0):
    design = Design(groups, 0 * groups if strata is None else strata, 0 * groups - 1 if scripts is None else scripts)
    return make_folds(design, count=5, cross_fit=cross_fit, inner_cross_fit=seed % 2 == 0, roles=roles, seed=seed)


@given(st.integers(0, 10_000), st.integers(5, 40))
def test_groups_and_scripted_texts_never_cross_a_fold(seed, count):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, count, 600)
    scripts = np.where(rng.random(600) < 0.3, rng.integers(0, 100, 600), -1)
    folds = folds_of(groups, rng.integers(0, 3, 600), scripts, seed=seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(600))
    for fold in folds:
        for seen, unseen in [(fold.train, fold.test), *fold.inner]:
            assert not set(groups[seen]) & set(groups[unseen])
            assert set(scripts[seen]) & set(scripts[unseen]) <= {-1}
        assert all({*fit, *dev} <= set(fold.train) for fit, dev in fold.inner)


def test_a_label_of_speakers_is_spread_evenly():
    groups = np.repeat(np.arange(40), 10)
    labels = (groups < 10).astype(int)
    assert [labels[fold.test].mean() for fold in folds_of(groups, labels)] == [0.25] * 5


def test_when_everyone_reads_one_script_there_is_still_training_data():
    groups, scripts = np.repeat(np.arange(10), 200), np.tile(np.arange(200), 10)
    folds = folds_of(groups, scripts=scripts, seed=1)
    for fold in folds:
        assert (len(fold.train), len(fold.test)) == (8 * 160, 2 * 40)
        assert not set(scripts[fold.train]) & set(scripts[fold.test])


@pytest.mark.parametrize(("speakers", "tested"), [(100, 1), (20, 2), (6, 5)])
def test_a_large_corpus_tests_only_as_many_folds_as_an_interval_needs(speakers, tested):
    assert len(folds_of(np.arange(3000) % speakers, cross_fit=False)) == tested


def test_a_given_split_is_followed():
    roles = np.repeat([TRAIN, DEV, TEST], 100)
    [fold] = folds_of(np.arange(300), roles=roles)
    assert [set(roles[items]) for items in (*fold.inner[0], fold.test)] == [{TRAIN}, {DEV}, {TEST}]


@given(st.integers(0, 10_000))
def test_a_control_is_the_same_word_in_another_training_utterance(seed):
    rng = np.random.default_rng(seed)
    offsets = np.cumsum([0, *rng.integers(1, 9, 120)])
    owner, types = owners(offsets), rng.integers(0, 4, offsets[-1])
    types[-1] = 99
    donors = control_donors(offsets, owner < 100, [types], rng)
    assert (owner[donors] < 100).all()
    assert (owner[donors] != owner).all()
    assert (is_last(offsets)[donors] == is_last(offsets)).all()
    assert (types[donors] == types)[:-1].all()


def test_standardising_removes_voices_and_adds_no_noise_where_they_are_alike():
    rng = np.random.default_rng(0)
    speakers, signal = np.repeat(np.arange(30), 40), rng.normal(size=1200)
    voiced = signal * rng.uniform(5, 30, 30)[speakers] + rng.normal(200, 60, 30)[speakers]
    values = np.column_stack([signal, voiced]).astype(np.float32)
    values[5] = np.nan
    result = standardise(values, speakers, speakers < 24)
    assert np.isnan(result[5]).all()
    assert np.corrcoef(result[6:, 0], signal[6:])[0, 1] > 0.997
    assert np.corrcoef(result[6:, 1], signal[6:])[0, 1] > 0.96
