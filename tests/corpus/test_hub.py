"""Loading checkpoints, and telling one from another."""

import hashlib
import subprocess
import sys

import pytest
from transformers.utils import logging

from prosodykit import ProsodyError, hub


@pytest.fixture
def talkative():
    verbosity = logging.get_verbosity()
    logging.set_verbosity_info()
    logging.enable_progress_bar()
    yield
    logging.set_verbosity(verbosity)


def is_talkative():
    return logging.get_verbosity() == logging.INFO and logging.is_progress_bar_enabled()


def test_loading_a_model_leaves_the_logging_as_it_was(talkative, tmp_path):
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=8, **sizes)).save_pretrained(tmp_path)
    assert hub.load_encoder(str(tmp_path), "").config.hidden_size == 8
    assert is_talkative()
    with pytest.raises(ProsodyError, match="did not load"):
        hub.load_speech_model(str(tmp_path), "AutoModelForCTC", "another")
    assert is_talkative()


def test_loads_that_overlap_as_in_two_threads_leave_it_too(talkative):
    first, second = hub.quietly(), hub.quietly()
    first.__enter__()
    second.__enter__()
    assert not is_talkative()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert is_talkative()


def test_a_fingerprint_follows_any_file_and_a_digest_only_the_weights(tmp_path):
    (tmp_path / "Dense").mkdir()
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    before = hub.fingerprint(str(tmp_path))
    assert hub.fingerprint(str(tmp_path / "Dense/..")) == before
    (tmp_path / "Dense/config.json").write_text("{}")
    assert hub.fingerprint(str(tmp_path)) != before
    assert hub.weights_digest(str(tmp_path), "") == hashlib.sha256(hashlib.sha256(b"weights").digest()).hexdigest()


def test_a_fingerprint_needs_no_torch(tmp_path):
    code = "import sys, prosodykit.hub as h; h.fingerprint('.'); print({'torch', 'transformers'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
