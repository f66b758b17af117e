import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from prosodykit.cache import Usage, cache_entry, cached_bytes, clear_cache, list_cache
from prosodykit.corpus import parsing
from prosodykit.corpus.parsing.parsers import Parser
from prosodykit_cli.main import main

_KILLED_WHILE_WRITING = """
import os
from prosodykit.cache import cache_entry
from prosodykit.files import atomic
with atomic(cache_entry("audio", "key", suffix=".npy")) as draft:
    draft.write_bytes(b"half")
    os._exit(9)
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("PROSODYKIT_CACHE", str(tmp_path))
    return tmp_path


def files(root):
    return {path for path in root.rglob("*") if path.is_file()}


def test_clearing_spares_everything_that_the_user_put_there(root):
    ours = cache_entry("text", "a", suffix=".npy")
    ours.write_bytes(b"12345")
    cache_entry("some new kind", "a", suffix=".tar.gz").write_bytes(b"123")
    cache_entry("checkpoints", "a", suffix="").write_bytes(b"12")
    # A name that is a hash, an entry's copy under another name or in another folder, and what looks like a draft.
    theirs = {root / "notes.txt", ours.with_name("0" * 32 + ".npy"), ours.with_name(ours.name + ".bak")}
    theirs |= {root / "backup" / ours.name, ours.with_name(".thesis.0123456789ab.tmp"), ours.with_suffix(".txt")}
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    held = [Usage("checkpoints", 1, 2), Usage("some new kind", 1, 3), Usage("text", 1, 5)]
    assert list_cache() == held
    assert clear_cache("text") == held[2:]
    assert clear_cache() == held[:2]
    assert files(root) == theirs
    assert list_cache() == clear_cache() == []


def test_a_kind_cannot_reach_outside_the_cache(root, monkeypatch):
    kept = cache_entry("text", "a", suffix=".txt")
    kept.touch()
    monkeypatch.setenv("PROSODYKIT_CACHE", str(root / "inner"))
    assert clear_cache("../text") == clear_cache(str(kept.parent)) == []
    assert kept.exists()


def test_the_commands(root):
    def run(*arguments):
        return CliRunner().invoke(main, ["cache", *arguments])

    assert "It is empty" in run("list").output
    for key in "ab":
        cache_entry("alignments", key, suffix=".f8").write_bytes(bytes(1500))
    assert run("list").output.splitlines()[2].split() == ["alignments", "2", "3.0", "kB"]
    mistyped = run("clear", "alignment")
    assert mistyped.exit_code == 2 and "Did you mean 'alignments'?" in mistyped.output
    assert run("clear", "alignments").exit_code == 0 and not files(root)


@pytest.mark.parametrize(("age_h", "stays"), [(1, True), (30, False)])
def test_a_killed_run_leaves_no_entry_and_its_draft_goes_once_stale(root, age_h, stays):
    subprocess.run([sys.executable, "-c", _KILLED_WHILE_WRITING], check=False)
    (draft,) = files(root)
    assert list_cache() == [Usage("audio", 0, 4)]
    os.utime(draft, (0, draft.stat().st_mtime - age_h * 3600))
    assert not cache_entry("audio", "key", suffix=".npy").exists()
    assert draft.exists() == stays


@given(content=st.binary(max_size=40), at=st.integers(0, 1000), cut=st.booleans())
def test_a_damaged_entry_is_made_again(content, at, cut):
    entry = cache_entry("bytes", content, suffix=".bin")
    assert cached_bytes(entry, lambda: content) == cached_bytes(entry, pytest.fail) == content
    stored = bytearray(entry.read_bytes())
    stored[at % len(stored)] ^= 1
    entry.write_bytes(stored[: at % len(stored)] if cut else stored)
    assert cached_bytes(entry, lambda: b"anew") == b"anew"
    entry.unlink()


@pytest.mark.parametrize(
    ("suffix", "save"),
    [(".npy", np.save), (".npz", np.savez), (".safetensors", lambda path, array: save_file({"a": array}, path))],
)
def test_a_truncated_array_is_dropped(root, suffix, save):
    entry = cache_entry("text", "a", suffix=suffix)
    save(entry, np.ones((3, 4), np.float16))
    whole = entry.read_bytes()
    for size in (len(whole), len(whole) - 1, 40, 0):
        entry.write_bytes(whole[:size])
        assert cache_entry("text", "a", suffix=suffix).exists() == (size == len(whole))


def test_a_damaged_store_of_trees_is_made_again(root, monkeypatch):
    monkeypatch.setattr(parsing, "find_parser", lambda *_: Parser("toy", "xx", "toy", "toy"))
    monkeypatch.setattr(parsing, "parse_batch", lambda _, texts: [f"(X {text})" for text in texts])
    texts = [f"word{number}" for number in range(400)]
    trees = parsing.parse_texts(texts, parser="toy")
    (store,) = files(root)
    for damaged in (store.read_bytes()[:9000], b"no database" * 50):
        store.write_bytes(damaged)
        assert parsing.parse_texts(texts, parser="toy") == trees
    shutil.copy(store, f"{store}-journal")
    assert clear_cache()[0].entries == 1 and not files(root)
