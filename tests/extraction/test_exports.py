"""The table in other people's tools: CSV for R, TextGrids for Praat, and Parquet for the rest."""

import csv
import gzip
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from corpora import extract, textgrid, voice, write, write_audio, write_clip

import prosodykit
from prosodykit import ProsodyError, features
from prosodykit.corpus.audio import read_audio

TRICKY = ["=SUM(A1)", "NA", "@home", "'NA", "'s", "naïve", "+1"]


@pytest.fixture
def corpus(tmp_path):
    write_clip(tmp_path / "corpus/NA/a")
    write_clip(tmp_path / "corpus/bo/b", f0_hz=220)
    write(tmp_path / "corpus/labels.csv", 'file,=mood,gain,timbre_1\na,"-so, ""so""",-3,x\nb,calm,2,y\n')
    return tmp_path / "corpus"


def restored(cell):
    return re.sub(r"^'(?='*([-=+@]|NA$))", "", cell)


@pytest.mark.parametrize("name", ["out.csv", "OUT.TSV", "out.csv.gz"])
def test_a_flat_table_holds_what_the_parquet_one_does(name, corpus, tmp_path):
    write(corpus / "silent/c.TextGrid", textgrid({"words": [("no", 0, 1), ("audio", 1, 2)]}))
    table, _ = extract(corpus, tmp_path / name)
    with (gzip.open if name.endswith(".gz") else open)(tmp_path / name, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t" if "TSV" in name else ","))
    assert [row["gain"] for row in rows[2:4]] == ["-3", "2"] and rows[0]["label_timbre_1"] == "x"
    assert rows[0]["'=mood"] == '\'-so, "so"' and rows[0]["speaker"] == "'NA"
    for column in ("f0_contour_st", "energy_contour_db", "timbre"):
        width = len(table[column][0])
        spread = [[row[f"{column}_{point + 1}"] or "nan" for point in range(width)] for row in rows]
        wanted = np.array([values or [None] * width for values in table[column]], np.float32)
        np.testing.assert_array_equal(np.array(spread, np.float32), wanted)
    assert [float(row["pause_after_s"]) if row["pause_after_s"] else None for row in rows] == table["pause_after_s"]


@pytest.fixture
def tricky(tmp_path):
    lines = [f"r,{number},{number + 1},w,{word}" for number, word in enumerate(TRICKY)]
    write(tmp_path / "words.csv", "\n".join(["recording,start,end,word,gloss", *lines]))
    assert extract(tmp_path / "words.csv", tmp_path / "out.csv")[0]["gloss"] == TRICKY
    return tmp_path / "out.csv"


def test_text_stays_text_and_can_be_restored(tricky):
    cells = pl.read_csv(tricky)["gloss"].to_list()
    assert cells == ["'=SUM(A1)", "'NA", "'@home", "''NA", "'s", "naïve", "'+1"]
    assert list(map(restored, cells)) == TRICKY


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_reads_it_with_no_options(tricky):
    code = (
        "w <- read.csv(commandArgs(TRUE)); cat(nrow(w), sum(is.na(w$gloss)), sum(w$end_s), sum(is.na(w$pause_after_s)))"
    )
    assert subprocess.check_output(["Rscript", "-e", code, tricky], text=True) == "7 0 28 1"


@pytest.mark.parametrize("name", ["words.csv", "metadata.csv", "words.tsv", "words.csv.gz"])
def test_exports_inside_the_corpus_are_not_read_as_part_of_it(name, corpus):
    options = {"feature_textgrids": corpus / "textgrids", "frames": corpus / "frames"}
    assert extract(corpus) == extract(corpus, corpus / name, **options) == extract(corpus, corpus / name, **options)
    with pytest.raises(ProsodyError, match=r"one of the inputs|is not audio"):
        prosodykit.extract(corpus / name, corpus / name)


def test_an_export_never_replaces_an_input_or_takes_a_false_name(corpus):
    for options, message in [
        ({"out": corpus / "labels.csv"}, "one of the inputs"),
        ({"out": corpus / "out.xlsx"}, "cannot be written as"),
        ({"out": os.devnull}, "device"),
        ({"feature_textgrids": corpus / "bo"}, "already holds other files"),
        ({"feature_textgrids": corpus}, "holds the corpus"),
        ({"out": corpus / "x.csv", "frames": corpus / "x.csv"}, "both as the table and as a folder"),
        ({"feature_textgrids": corpus / "new", "feature_tier": "f0_mean"}, "Did you mean 'f0_mean_hz'"),
    ]:
        with pytest.raises(ProsodyError, match=message):
            prosodykit.extract(corpus, **options)


def test_the_table_does_not_replace_a_recordings_frames(corpus, tmp_path):
    (out := tmp_path / "out").mkdir()
    with pytest.raises(ProsodyError, match="where the frames of"):
        prosodykit.extract(corpus / "bo/b.wav", out / "b.parquet", frames=out)
    extract(corpus / "bo/b.wav", out / "words.parquet", frames=out, feature_textgrids=out / "grids")
    assert "time_s" in pq.read_schema(out / "b.parquet").names and (out / "grids/b.TextGrid").exists()


def test_a_users_textgrid_in_a_folder_of_exports_is_neither_lost_in_silence_nor_replaced(corpus):
    extract(corpus, feature_textgrids=corpus / "grids")
    with pytest.raises(ProsodyError, match="holds the corpus"):
        prosodykit.extract(corpus / "grids", tier="words", feature_textgrids=corpus / "grids")
    write(corpus / "grids/bo/b.TextGrid", textgrid({"words": [("mine", 0, 1)]}))
    table, warned = extract(corpus)
    assert "mine" not in table["word"] and "b.TextGrid" in warned and "a.TextGrid" not in warned


def test_praat_reads_the_features_beside_the_users_tiers(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    ann, bo = [("one", 0.1, 0.5), ("two", 0.9, 1.3)], [("three", 0.4, 0.8)]
    write_audio(tmp_path / "in/talk.wav", voice([*ann, *bo], duration_s=2))
    write(tmp_path / "in/talk.TextGrid", textgrid({"ann - words": ann, "bo - words": bo, 'a ""note""': bo}))
    table, _ = extract(tmp_path / "in", feature_textgrids=tmp_path / "grids", feature_tier="f0_mean_hz")
    grid, call = parselmouth.read(str(tmp_path / "grids/talk.TextGrid")), parselmouth.praat.call
    tiers = [call(grid, "Get tier name", tier + 1) for tier in range(call(grid, "Get number of tiers"))]
    assert tiers[2:] == ['a "note"', "ann - word", "ann - f0_mean_hz", "bo - word", "bo - f0_mean_hz"]
    label = call(grid, "Get label of interval", 5, call(grid, "Get interval at time", 5, 1.0))
    assert float(label) == pytest.approx(table["f0_mean_hz"][1], abs=0.001) and grid.xmax == 2


def test_an_edited_textgrid_stays_and_the_others_are_renewed(corpus, tmp_path):
    extract(corpus, feature_textgrids=tmp_path / "grids")
    edited = tmp_path / "grids/NA/a.TextGrid"
    write(edited, edited.read_text().replace("big", "small"))
    _, warned = extract(corpus, feature_textgrids=tmp_path / "grids", feature_tier="f1_hz")
    assert "small" in edited.read_text() and "a.TextGrid" in warned
    assert "f1_hz" in (tmp_path / "grids/bo/b.TextGrid").read_text()


def test_a_recordings_name_cannot_lead_out_of_the_folder(tmp_path):
    write(tmp_path / "words.csv", "recording,start,end,word\n../../../up,0,1,a\n/abs,0,1,b\n")
    extract(tmp_path / "words.csv", feature_textgrids=tmp_path / "a/b/c")
    assert len(list(tmp_path.glob("a/b/c/**/*.TextGrid"))) == 2


def test_frames_are_the_tracks_that_the_words_were_pooled_from(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("prosodykit.extraction.write.frames._GROUP_FRAMES", 70)
    table, _ = extract(corpus, frames=tmp_path / "frames")
    frames = pl.read_parquet(tmp_path / "frames/**/*.parquet").filter(recording="bo/b")
    wanted = features.analyse(*read_audio(corpus / "bo/b.wav"))
    for column, values in {"time_s": wanted.times_s, "f2_hz": wanted.f2_hz, "snr_db": wanted.timbre[:, 5]}.items():
        np.testing.assert_array_equal(frames[column].to_numpy(), values)
    word = frames.filter(pl.col("time_s").is_between(0.7, 1.0))
    assert (word["f0_hz"].mean(), word["intensity_db"].max()) == pytest.approx(
        (table["f0_mean_hz"][4], table["energy_max_db"][4]), rel=1e-5
    )


def test_the_table_opens_in_other_libraries_with_no_help(corpus, tmp_path):
    write(corpus / "silent/c.TextGrid", textgrid({"words": [("no", 0, 1), ("audio", 1, 2)]}))
    extract(corpus, tmp_path / "out.parquet")
    script = """
import sys, datasets, duckdb, pandas, polars, pyarrow.parquet
path = "out.parquet"
wanted = pyarrow.parquet.read_table(path).to_pylist()
assert polars.read_parquet(path).to_dicts() == wanted
assert datasets.Dataset.from_parquet(path).to_list() == wanted
query = duckdb.read_parquet(path)
assert [dict(zip(query.columns, row)) for row in query.fetchall()] == wanted
frame = pandas.read_parquet(path)
assert list(frame["word"]) == [row["word"] for row in wanted] and list(frame["timbre"][0]) == wanted[0]["timbre"]
assert "prosodykit" not in sys.modules
"""
    offline = {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | offline, check=True)
    assert pq.read_table(tmp_path / "out.parquet")["timbre"].null_count == 2
