import numpy as np
import torch

from prosodykit.encoders import Bins, ProsodyEncoder, ProsodyEncoderConfig
from prosodykit.encoders.bins import MISSING_BIN


def test_times_fall_in_10_ms_bins_with_a_cap_and_a_bin_for_missing():
    values = np.array([[0.0], [0.014], [0.016], [0.29], [9.0], [np.nan]], dtype=np.float32)
    assert Bins.fit(values, [True])(values).ravel().tolist() == [0, 1, 2, 29, 255, MISSING_BIN]


def test_one_wild_value_does_not_flatten_the_other_bins():
    values = np.random.default_rng(0).normal(200, 20, (2000, 1)).astype(np.float32)
    values[0] = 1e7
    assert len(np.unique(Bins.fit(values, [False])(values))) > 50


def test_padding_on_either_side_changes_no_output():
    encoder = ProsodyEncoder(ProsodyEncoderConfig(num_channels=3))
    bins = torch.randint(MISSING_BIN + 1, (1, 12, 3), generator=torch.Generator().manual_seed(0))
    mask = ((torch.arange(12) >= 2) & (torch.arange(12) < 9))[None]
    padded = encoder(bins, mask).last_hidden_state[:, 2:9]
    torch.testing.assert_close(padded, encoder(bins[:, 2:9]).last_hidden_state, atol=1e-5, rtol=0)


def test_a_saved_encoder_gives_the_same_states(tmp_path):
    encoder = ProsodyEncoder(ProsodyEncoderConfig(num_channels=2, hidden_size=16))
    encoder.save_pretrained(tmp_path)
    bins = torch.tensor([[[3, MISSING_BIN], [40, 7]]])
    reloaded = ProsodyEncoder.from_pretrained(tmp_path)
    assert torch.equal(reloaded(bins).last_hidden_state, encoder(bins).last_hidden_state)
