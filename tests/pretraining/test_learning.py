from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import prosodykit
from prosodykit.encoders.bins import MISSING_BIN
from prosodykit.encoders.space import F0_LEVEL
from prosodykit.features.frames import F0, SNR
from prosodykit.pretraining import SIZES
from prosodykit.pretraining.objective import Objective, draw_masks, draw_windows, is_speech, summaries
from prosodykit.pretraining.speech import Speech
from prosodykit.pretraining.training import masked_loss, new_encoder, train
from prosodykit.progress import SILENT


def speech_of(tracks):
    """[stretches, frames, channels]"""
    count, length, channels = tracks.shape
    return Speech(tracks.reshape(-1, channels).astype(np.float16), np.arange(count) * length, np.full(count, length))


def fit(tracks, size):
    speech = speech_of(tracks)
    training, held_out = (speech.only((np.arange(len(tracks)) % 4 == 0) == side) for side in (False, True))
    objective = Objective.fit(training, size, 0)
    encoder, _ = train(training, objective, 0, SILENT)
    return encoder, objective, masked_loss(encoder, objective, training, held_out, 0)


@pytest.fixture
def plain(tiny):
    return replace(tiny, step_s=0.01, varied=False, summary_weight=0.0, clusters=4, longest_mask=3, steps=150)


def test_independent_frames_cost_their_entropy_so_no_answer_leaks(plain):
    tracks = np.zeros((200, 100, 8))
    tracks[..., F0] = np.random.default_rng(0).integers(4, size=(200, 100))
    assert list(vars(fit(tracks, plain)[2]).values()) == pytest.approx([2, 2, 2], abs=0.05)


def test_the_encoder_recovers_a_value_that_the_nearest_frame_only_hints_at(plain):
    rng = np.random.default_rng(0)
    tracks = np.zeros((400, 32, 8))
    tracks[..., F0] = np.where(
        rng.random((400, 32)) < 0.6, rng.integers(4, size=(400, 1)), rng.integers(4, size=(400, 32))
    )
    truth = -0.7 * np.log2(0.7) - 0.3 * np.log2(0.1)
    loss = fit(tracks, replace(plain, steps=500))[2]
    assert truth - 0.05 < loss.encoder_bits < truth + 0.2 < loss.neighbour_bits < loss.frequency_bits


def test_the_mean_state_learns_a_planted_liveliness(plain):
    """Every stretch has the same values, and differs only in how often it switches between them."""
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.1, 0.9, 400)
    tracks = np.zeros((400, 32, 8), np.float32)
    switches = (rng.random((400, 32)) < rates[:, None]).cumsum(1)
    tracks[..., F0] = (switches + rng.integers(2, size=(400, 1))) % 2 * 4 + rng.normal(0, 0.1, (400, 32))
    size = replace(plain, summary_weight=12.0, steps=300)
    encoder, objective, _ = fit(tracks, size)

    def explained(model):
        with torch.no_grad():
            means = model(torch.from_numpy(objective.bins(tracks))).last_hidden_state.mean(1).numpy()
        columns = np.c_[means, np.ones(400)]
        return 1 - np.var(rates - columns @ np.linalg.lstsq(columns, rates, rcond=0.003)[0]) / np.var(rates)

    assert explained(encoder) > 0.5
    assert explained(new_encoder(size, 0)) < 0.2


def test_real_speech_is_predicted_better_than_from_the_nearest_frame(data, tmp_path):
    size = replace(SIZES["small"], width=32, layers=2, window=32, steps=400, varied=False, summary_weight=0.0)
    table = prosodykit.extract(data / "ljspeech", jobs=1)
    loss = prosodykit.pretrain(table, tmp_path, size=replace(size, clusters=32, learning_rate=0.01)).loss
    assert loss.encoder_bits + 0.03 < loss.neighbour_bits < loss.frequency_bits - 0.3


@pytest.mark.parametrize("name", SIZES)
def test_masks_cover_the_stated_share_evenly_in_spans_of_every_length(name):
    size = SIZES[name]
    masked = draw_masks(np.zeros((400_000 // size.window, size.window, 8)), size, np.random.default_rng(0))
    assert [masked.mean(), masked[:, :10].mean(), masked[:, -10:].mean()] == pytest.approx([0.15] * 3, abs=0.02)
    edges = np.flatnonzero(np.diff(np.pad(masked, ((0, 0), (1, 1))).ravel()))
    assert set(edges[1::2] - edges[::2]) == set(range(1, size.longest_mask + 1))


@given(lengths=st.lists(st.integers(1, 300), min_size=1, max_size=5), seed=st.integers(0, 99))
def test_a_window_stays_inside_one_stretch_and_padding_is_never_masked(lengths, seed, tiny):
    lengths, rng = np.array(lengths), np.random.default_rng(seed)
    tracks = np.repeat(np.arange(len(lengths)), lengths)[:, None] * np.ones(8)
    windows = draw_windows(Speech(tracks, lengths.cumsum() - lengths, lengths), tiny, 20, rng, varied=False)
    assert (np.nanmin(windows, (1, 2)) == np.nanmax(windows, (1, 2))).all()
    assert (is_speech(windows).sum(1) == np.minimum(-(-lengths[windows[:, 0, SNR].astype(int)] // 3), 32)).all()
    assert not draw_masks(windows, tiny, rng)[~is_speech(windows)].any()


def test_only_masked_frames_are_hidden_and_labelled(tiny):
    rng = np.random.default_rng(0)
    speech = speech_of(rng.normal(size=(10, 200, 8)))
    windows = draw_windows(speech, tiny, 8, rng, varied=True)
    masked = draw_masks(windows, tiny, rng)
    batch = Objective.fit(speech, tiny, 0).batch(windows, masked, torch.device("cpu"))
    assert ((batch["bins"] == MISSING_BIN).all(-1).numpy() == masked).all()
    assert ((batch["labels"] >= 0).numpy() == masked).all()


def test_a_summary_has_the_planted_level_and_range_whatever_the_padding():
    window = np.zeros((1, 50, 8), np.float32)
    window[0, :, F0], window[0, :, F0_LEVEL] = np.tile([-2, 2], 25), 90
    summary = summaries(window)[0]
    assert summary[[0, 4, 8]] == pytest.approx([90, np.log(2.1), np.log(4.05)])
    assert summaries(np.pad(window, ((0, 0), (0, 9), (0, 0)), constant_values=np.nan))[0] == pytest.approx(summary)


def test_with_relative_positions_padding_changes_nothing_and_order_matters(tiny):
    encoder = new_encoder(tiny, 0)
    bins = torch.randint(256, (1, 20, 8), generator=torch.Generator().manual_seed(0))
    states = encoder(bins).last_hidden_state
    shown = torch.arange(30) % 3 > 0
    padded = torch.zeros(1, 30, 8, dtype=torch.long)
    padded[:, shown] = bins
    assert torch.allclose(encoder(padded, shown[None]).last_hidden_state[:, shown], states, atol=1e-5)
    assert not torch.allclose(encoder(bins.flip(1)).last_hidden_state.flip(1), states, atol=1e-2)
