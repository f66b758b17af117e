import csv
from contextlib import suppress

import numpy as np
import pytest
from corpora import WORDS, textgrid, write
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError
from prosodykit.corpus import read_textgrid

LABELS = st.text('ab é𝄞"!\n[]=1-.<', max_size=6)


def test_every_public_file_reads_as_praat_reads_it(data):
    folder = data / "textgrids"
    grids = {path.relative_to(folder).as_posix(): read_textgrid(path) for path in folder.rglob("*.TextGrid")}
    with (folder / "expected.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(grids) >= 105 and rows
    for row in rows:
        tiers = grids[row["path"]]
        tier = tiers[int(row["tier_index"]) - 1]
        assert len(tiers) == sum(other["path"] == row["path"] for other in rows)
        found = (tier.name, tier.kind, len(tier), sum(map(bool, tier.labels)))
        assert found == (row["tier_name"], row["tier_class"], int(row["n_items"]), int(row["n_nonempty"])), row["path"]


@given(st.lists(LABELS | st.sampled_from(["IntervalTier", '"TextTier" "x" 0']), min_size=1, max_size=5))
def test_each_form_that_praat_writes_reads_back(tmp_path_factory, labels):
    call = pytest.importorskip("parselmouth.praat").call
    grid = call("Create TextGrid", -1.0, len(labels) - 1.0, "words tones", "tones")
    for index, label in enumerate(labels):
        if index:
            call(grid, "Insert boundary", 1, index - 1.0)
        call(grid, "Set interval text", 1, index + 1, label)
        call(grid, "Insert point", 2, index - 1 + 1e-7, label)
    path = tmp_path_factory.mktemp("grid") / "a.TextGrid"
    for form in ("text file", "short text file", "chronological text file", "binary file"):
        call(grid, f"Save as {form}", str(path))
        words, tones = read_textgrid(path)
        assert words.labels == tones.labels == labels, form
        np.testing.assert_allclose(words.starts_s, np.arange(len(labels)) - 1)
        np.testing.assert_allclose(tones.ends_s, words.starts_s + 1e-7)


@pytest.mark.parametrize("size", [1, 4, 9])
def test_a_wrong_size_loses_no_interval(tmp_path, size):
    text = textgrid({"words": WORDS, "notes": WORDS}).replace("intervals: size = 5", f"intervals: size = {size}")
    assert [len(tier) for tier in read_textgrid(write(tmp_path / "a.TextGrid", text))] == [5, 5]


def test_comments_are_skipped_whatever_they_hold(tmp_path):
    text = '"ooTextFile" "TextGrid" 0 2 <exists> 1 ! 1 "tier"\n! "IntervalTier" "old" 0 2 0\n'
    text += '"IntervalTier" ! tier 1\n"words" 0 2 1\n0 2e0 "wow!" ! 3 "no\n'
    (tier,) = read_textgrid(write(tmp_path / "a.TextGrid", text))
    assert (tier.name, tier.labels, tier.ends_s[0]) == ("words", ["wow!"], 2)


def test_a_file_cut_anywhere_is_refused_by_name(tmp_path):
    text = textgrid({"words": WORDS, "notes": WORDS}).rstrip()
    for stop in range(len(text)):
        with pytest.raises(ProsodyError, match=r"cut\.TextGrid"):
            read_textgrid(write(tmp_path / "cut.TextGrid", text[:stop]))


@given(st.integers(0, 400), st.integers(0, 30), st.binary(max_size=8))
def test_damage_never_gives_a_traceback(tmp_path_factory, at, length, junk):
    path = tmp_path_factory.mktemp("grid") / "a.TextGrid"
    for whole in (textgrid({"words": WORDS}).encode(), b"ooBinaryFile\x08TextGrid" + bytes(16) + b"\x01" * 400):
        with suppress(ProsodyError):
            for tier in read_textgrid(write(path, whole[:at] + junk + whole[at + length :])):
                assert len(tier.starts_s) == len(tier.ends_s) == len(tier.labels)
