"""Input past a limit gets a message that names it, input at the limit is read, and nothing supplied is run."""

import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpora import extract, write, write_audio

from benchmarks.fuzz_samples import ODS_PAGE, WORDS, XLSX_PAGE, elan, lines, pack_ods, pack_xlsx, xlsx_cell
from prosodykit.cache import cache_entry
from prosodykit.corpus import limits
from prosodykit.corpus.formats.tables.sheets import read_sheet
from prosodykit.corpus.parsing import parse_texts
from prosodykit.errors import ProsodyError
from prosodykit.estimation.targets.trees import MAX_TREE_SYMBOLS
from prosodykit.hub import load_speech_model
from prosodykit.reading.labels import MAX_CLASSES


def words(count):
    return [("word", at / 100, (at + 1) / 100) for at in range(count)]


def one_utterance(count):
    return "a.csv", "utterance,start,end,word\n" + lines("u,{start},{end},{word}", words=words(count))


def many_speakers(count):
    return "a.csv", "speaker,start,end,word\n" + lines("s{n},{start},{end},{word}", words=words(count))


def deep_tree(depth):
    return "a.conllu", lines("{n}\t{word}\t_\tX\t_\t_\t{m}\tdep\t_\t_", words=words(depth - 1))


def crossing_tree(count):
    return "a.conllu", "".join(f"{n}\tword\t_\tX\t_\t_\t{max(n - 20, 0)}\tdep\t_\t_\n" for n in range(1, count + 1))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (one_utterance, limits.MAX_UTTERANCE_WORDS),
        (many_speakers, limits.MAX_SPEAKERS),
        (deep_tree, limits.MAX_DEPTH),
        (crossing_tree, limits.MAX_UTTERANCE_WORDS),
    ],
)
def test_the_limit_is_read_and_one_more_is_refused(make, limit, tmp_path):
    name, text = make(limit)
    assert len(extract(write(tmp_path / name, text))[0]["word"]) >= limit - 1
    with pytest.raises(ProsodyError, match=f"{name}.*limit.* is {limit:,}"):
        extract(write(tmp_path / name, make(limit + 1)[1]))


def test_a_long_recording_with_no_times_or_marks_is_cut_up(tmp_path):
    table, _ = extract(write(tmp_path / "a.csv", "start,end,word\n" + ",,word\n" * 3000))
    assert len(table["word"]) == 3000 and max(table["position"]) < 200


def test_an_absurd_time_leaves_its_word_untimed(tmp_path):
    table, _ = extract(write(tmp_path / "a.lab", "0.0 0.5 one\n0.5 1.0 two\n1.0 1e308 three\n"))
    assert table["duration_s"] == [0.5, 0.5, None] and table["flags"][2] == ["untimed"]


def test_a_huge_file_is_refused_unread(tmp_path):
    os.truncate(write(tmp_path / "a.TextGrid", b""), limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ProsodyError, match="over 1 GiB"):
        extract(tmp_path)


_ODS_GAP = '<table:table-row table:number-rows-repeated="9000000"><table:table-cell/></table:table-row>'


def _with_cell(cell):
    return pack_xlsx(XLSX_PAGE.replace("</sheetData>", f'<row r="1048576">{cell}</row></sheetData>').encode())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("stray.xlsx", _with_cell(xlsx_cell("XFD1048576", "x"))),
        ("far.ods", pack_ods(ODS_PAGE.replace("<table:table-row ", _ODS_GAP + "<table:table-row ", 1).encode())),
        ("wide.csv", ",".join(f"c{n}" for n in range(10_001)) + "\n" + "1," * 10_000 + "1\n"),
        ("ragged.csv", "\n".join(",".join([f"r{row}"] * 5000) for row in range(30)) + "\nx" * 5000),
        ("sparse.json", json.dumps([{f"c{n}": 1} for n in range(5000)])),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_small_file_cannot_span_a_huge_table(name, content, tmp_path):
    with pytest.raises(ProsodyError, match=f"{name} spans .* the limits are"):
        read_sheet(str(write(tmp_path / name, content)))


def test_cells_that_are_only_formatted_do_not_count(tmp_path):
    filler = (
        '<table:table-row table:number-rows-repeated="1048573"><table:table-cell table:number-columns-repeated="1024"/>'
    )
    ods = pack_ods(ODS_PAGE.replace("</table:table>", f"{filler}</table:table-row></table:table>").encode())
    for name, content in (("a.xlsx", _with_cell('<c r="XFD1048576" s="1"/>')), ("a.ods", ods)):
        assert read_sheet(str(write(tmp_path / name, content)))["speaker"] == ["ann", "bob"]


def test_a_small_sheet_cannot_repeat_itself_without_end(tmp_path):
    content = pack_ods(ODS_PAGE.replace('repeated="1"', 'repeated="500"').encode())
    with pytest.raises(ProsodyError, match="repeats its filled cells"):
        read_sheet(str(write(tmp_path / "a.ods", content)))


def test_a_sheet_that_is_left_open_is_refused(tmp_path):
    with pytest.raises(ProsodyError, match="not a readable ods file"):
        read_sheet(str(write(tmp_path / "a.ods", pack_ods(ODS_PAGE.replace("</table:table>", "").encode()))))


def test_a_long_transcript_of_segments_is_not_repeated_on_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr("prosodykit.extraction.recording.rows.MAX_UTTERANCE_WORDS", 1)
    write_audio(tmp_path / "a.wav")
    write(tmp_path / "a.txt", "Der Lappen liegt auf dem Eisschrank, und heute Abend könnte ich es ihm sagen.")
    table, warned = extract(tmp_path)
    assert set(table["text"]) == {None} and "transcript is left out" in warned


def test_what_a_file_unpacks_to_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr("prosodykit.corpus.formats.tables.workbooks.MAX_FILE_BYTES", 100_000)
    monkeypatch.setattr("prosodykit.corpus.formats.tables.sheets.MAX_PARQUET_CELLS", 100_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(100_001))
    pq.write_table(pa.table({"file": pa.nulls(100_001)}), tmp_path / "a.parquet")
    for name, message in (("a.xlsx", "unpacks to over"), ("a.parquet", "100,001 rows")):
        with pytest.raises(ProsodyError, match=message):
            read_sheet(str(tmp_path / name))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_refused(encoding, tmp_path):
    text = elan(WORDS).replace("UTF-8", encoding).replace("?>", '?><!DOCTYPE x [<!ENTITY a "aaa">]>', 1)
    with pytest.raises(ProsodyError, match="declares XML entities"):
        extract(write(tmp_path / "a.eaf", text.replace("Mr.", "&a;"), encoding))


def test_a_book_is_not_parsed_as_one_text():
    with pytest.raises(ProsodyError, match="limit for parsing"):
        parse_texts(["the end " * limits.MAX_PARSED_CHARACTERS])


def test_the_manual_states_the_limits():
    page = (Path(__file__).parents[2] / "docs/inputs.md").read_text("utf-8").partition("## Limits")[2]
    stated = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert stated.pop("MAX_FILE_BYTES") == 2**30 and stated.pop("MAX_TIME_S") == 10**12
    for value in (*stated.values(), MAX_CLASSES, MAX_TREE_SYMBOLS):
        assert f" {value:,}" in page


class _Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("kind", ["pickle", "code"])
def test_a_model_folder_is_neither_unpickled_nor_run(kind, tmp_path, monkeypatch):
    sprung = tmp_path / "sprung"
    config = {"model_type": "wav2vec2"}
    if kind == "code":
        config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCTC": "own.Model"}}
    write(tmp_path / "model/config.json", json.dumps(config))
    write(tmp_path / "model/own.py", f"import os; os.mkdir({str(sprung)!r})")
    write(tmp_path / "model/pytorch_model.bin", pickle.dumps(_Trap(sprung)))
    # Left to itself, transformers asks whether to run the code.
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    with pytest.raises(ProsodyError, match="did not load"):
        load_speech_model(str(tmp_path / "model"), "AutoModelForCTC", "another")
    assert not sprung.exists()


def test_a_pickle_in_the_cache_is_dropped_unopened(tmp_path):
    entry = cache_entry("text", "trap", suffix=".npy")
    np.save(entry, np.array([_Trap(tmp_path / "sprung")]))
    assert not cache_entry("text", "trap", suffix=".npy").exists() and not (tmp_path / "sprung").exists()
