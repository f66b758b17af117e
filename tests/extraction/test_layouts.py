"""Finding and pairing files, speakers, and labels."""

import json
import unicodedata

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from corpora import RATE, WORDS, by_recording, extract, textgrid, voice, write, write_audio, write_clip

from prosodykit import ProsodyError


def said(word):
    return textgrid({"words": [(word, 0.1, 0.4)]})


@pytest.mark.parametrize("grids", ["wavs", "aligned", "run 2 [mfa]/out"])
def test_equal_stems_pair_within_their_speakers(tmp_path, grids):
    for speaker in ("ann", "bo"):
        write_audio(tmp_path / f"wavs/{speaker}/001.wav")
        write(tmp_path / f"{grids}/{speaker}/001.TextGrid", said(speaker))
    table, warned = extract(tmp_path)
    assert table["word"] == table["speaker"] == ["ann", "bo"]
    assert table["recording"] == table["utterance"] == ["wavs/ann/001", "wavs/bo/001"]
    assert not warned


def test_an_alignment_never_takes_another_speakers_audio(tmp_path):
    write_clip(tmp_path / "ann/002")
    write(tmp_path / "ann/001.TextGrid", said("lost"))
    write_audio(tmp_path / "bo/001.wav")
    table, warned = extract(tmp_path)
    assert by_recording(table, "word") == {"ann/001": "lost", "ann/002": "world", "bo/001": None}
    assert table["audio_path"][0] is None and "ann/001" in warned


def test_odd_paths_links_and_hidden_files(tmp_path):
    name = "José [1] (take.2)"
    write_audio(tmp_path / f"{name}.WAV", format="WAV")
    write(tmp_path / f"{unicodedata.normalize('NFD', name)}.TextGrid", said("hola"))
    for junk in ("._a.wav", ".hidden/b.wav", "__MACOSX/c.wav", "README.txt"):
        write(tmp_path / junk, b"junk")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "up").symlink_to(tmp_path.parent)
    (tmp_path / "self").symlink_to("self")
    table, warned = extract(tmp_path)
    assert (table["recording"], table["word"], warned) == ([name], ["hola"], "")


def test_one_file_finds_its_companions(tmp_path):
    for name in "ab":
        write_audio(tmp_path / f"wavs/{name}.wav")
        write(tmp_path / f"aligned/{name}.TextGrid", said(name))
    write(tmp_path / "metadata.csv", 'a|"A?|"A?\nb|2.|B.\n')
    for path in ("wavs/b.wav", "aligned/b.TextGrid"):
        table, warned = extract(tmp_path / path)
        assert (table["text"], warned) == (["B."], "")
        assert table["audio_path"] == [str(tmp_path / "wavs/b.wav")]


def test_libritts_with_its_labels(tmp_path):
    stem = "19/198/19_198_000000_000000"
    write_audio(tmp_path / f"LibriTTS/dev-clean/{stem}.wav")
    write(tmp_path / f"LibriTTS/dev-clean/{stem}.normalized.txt", "Two?")
    write(tmp_path / f"LibriTTS/dev-clean/{stem}.original.txt", "2?")
    write(tmp_path / f"LibriTTSLabel/lab/word/dev-clean/{stem}.lab", "0.0\t0.1\t\n0.1\t0.4\ttwo\n")
    write(tmp_path / f"LibriTTSLabel/lab/phone/dev-clean/{stem}.lab", "0.1\t0.2\tT\n0.2\t0.4\tUW1\n")
    table, warned = extract(tmp_path)
    assert (table["speaker"], table["word"], table["text"], warned) == (["19"], ["two"], ["Two?"], "")


def test_timit(tmp_path):
    write_audio(tmp_path / "TRAIN/DR1/FCJF0/SA1.WAV", format="NIST")
    write(tmp_path / "TRAIN/DR1/FCJF0/SA1.WRD", "1600 6400 she\n11200 16000 had\n")
    write(tmp_path / "TRAIN/DR1/FCJF0/SA1.TXT", "0 25600 She had.\n")
    table, _ = extract(tmp_path)
    assert (table["speaker"][0], table["text"][0], table["end_s"]) == ("FCJF0", "She had.", [0.4, 1.0])


def test_speakers_come_from_the_option_then_labels_then_tier_then_folder(tmp_path):
    write(tmp_path / "folder/session1/f01_a.TextGrid", textgrid({"words": WORDS}))
    assert extract(tmp_path)[0]["speaker"][0] == "folder"
    write(tmp_path / "folder/session1/f01_a.TextGrid", textgrid({"tier - words": WORDS}))
    assert extract(tmp_path)[0]["speaker"][0] == "tier"
    write(tmp_path / "labels.csv", "file,speaker\nf01_a,007\n")
    assert extract(tmp_path)[0]["speaker"][0] == "007"
    assert extract(tmp_path, speaker=r"(f\d+)_")[0]["speaker"][0] == "f01"
    with pytest.raises(ProsodyError, match="matches no path"):
        extract(tmp_path, speaker="zzz")


@pytest.fixture
def clips(tmp_path):
    for name in ("a", "b"):
        write(tmp_path / f"corpus/grids/{name}.TextGrid", said(name))
    return tmp_path / "corpus"


LABELS = {
    "file": ["a.wav", "b.wav"],
    "speaker": ["03", "10"],
    "mood": ["süß", "NA"],
    "age": [31, None],
    "rate": [1.5, 2.0],
}


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Ratings")
        for column, (name, cells) in enumerate(LABELS.items()):
            sheet.write_column(2, column, [name.title(), *cells])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("l.csv", pl.DataFrame(LABELS).write_csv),
        ("l.tsv", lambda path: pl.DataFrame(LABELS).write_csv(path, separator="\t")),
        ("l.json", pl.DataFrame(LABELS).write_json),
        ("l.jsonl", pl.DataFrame(LABELS).write_ndjson),
        ("l.parquet", pl.DataFrame(LABELS).write_parquet),
        ("l.xlsx", write_workbook),
        (
            "l.csv",
            lambda path: write(
                path,
                "Ratings, 2024\r\n\r\nSTEM;Speaker;MOOD;Age;Rate\r\n"
                "a;03;süß;31;1,5\r\n;;;;\r\nC:\\x\\b.wav; 10;NA;NA;2\r\n",
                "cp1252",
            ),
        ),
    ],
)
def test_labels_read_alike_in_every_form(clips, name, save):
    save(clips.parent / name)
    table, warned = extract(clips, labels=clips.parent / name)
    assert list(table)[-3:] == ["mood", "age", "rate"]
    assert "Windows-1252" in warned if b";s\xfc\xdf;" in (clips.parent / name).read_bytes() else not warned
    for column in list(LABELS)[1:]:
        assert [(cell, type(cell)) for cell in table[column]] == [(cell, type(cell)) for cell in LABELS[column]]


def test_ids_stay_text_and_taken_names_get_a_prefix(clips):
    write(clips / "labels.csv", "file,item,trial_id,word\na,03,1,x\nb,10,2,y\n")
    table, _ = extract(clips)
    assert (table["item"], table["trial_id"], table["label_word"]) == (["03", "10"], ["1", "2"], ["x", "y"])


def test_unmatched_and_conflicting_rows_are_shown(clips):
    write(clips / "labels.csv", "file,mood,take\na,sad,1\na,glad,1\nzzz,sad,2\n")
    table, warned = extract(clips)
    assert (table["mood"], table["take"]) == ([None, None], [1, None])
    assert "name no recording: 1 (zzz)" in warned and "no row: 1 (grids/b)" in warned and "disagree: 1" in warned


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,mood\nx,sad\n", "no column names"),
        ("a,sad\nb,glad\n", "no header"),
        ("file,mood\na,sad,so\nb,x\n", "3 cells"),
    ],
)
def test_unusable_labels_stop_the_run(clips, text, cause):
    with pytest.raises(ProsodyError, match=cause):
        extract(clips, labels=write(clips.parent / "l.csv", text))


def test_a_stem_that_fits_two_recordings_labels_neither(tmp_path):
    for folder in ("ann", "bo"):
        write(tmp_path / f"{folder}/a.TextGrid", said(folder))
    write(tmp_path / "labels.csv", "file,mood\na,sad\nbo/a.wav,glad\n")
    table, warned = extract(tmp_path)
    assert table["mood"] == [None, "glad"] and "fit several" in warned


def test_labels_keyed_by_utterance_or_speaker(tmp_path):
    write(tmp_path / "c/words.csv", "recording,speaker,utterance,start,end,word\nr,x,u1,0,1,a\nr,y,u2,1,2,b\n")
    write(tmp_path / "c/labels.csv", "recording,utterance,act\nr,u2,ask\nr,u1,tell\n")
    table, _ = extract(tmp_path / "c", labels=write(tmp_path / "people.csv", "speaker,dialect\nx,north\ny,south\n"))
    assert (table["act"], table["dialect"]) == (["tell", "ask"], ["north", "south"])


def test_msp_podcast(tmp_path):
    write_audio(tmp_path / "Audios/MSP-PODCAST_0001_0008.wav")
    write(tmp_path / "ForceAligned/MSP-PODCAST_0001_0008.TextGrid", said("hi"))
    rows = "FileName,EmoClass,EmoAct,SpkrID,Gender,Split_Set\nMSP-PODCAST_0001_0008.wav,N,2.2,30,Male,Test1\n"
    table, _ = extract(tmp_path, labels=write(tmp_path / "Labels/labels_consensus.csv", rows))
    assert [table[name][0] for name in ("word", "speaker", "EmoClass", "EmoAct", "Split_Set")] == [
        "hi",
        "30",
        "N",
        2.2,
        "Test1",
    ]


def test_mustard(tmp_path):
    av = pytest.importorskip("av")
    (tmp_path / "utterances_final").mkdir()
    with av.open(str(tmp_path / "utterances_final/1_60.mp4"), "w") as container:
        stream = container.add_stream("aac", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(voice(WORDS).astype(np.float32)[None], "fltp", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    write(tmp_path / "aligned/1_60.TextGrid", textgrid({"words": [(text.lower(), *span) for text, *span in WORDS]}))
    row = {"utterance": "Hello, big world!", "speaker": "SHELDON", "context": ["Hi."], "show": "BBT", "sarcasm": True}
    table, _ = extract(tmp_path, labels=write(tmp_path / "data.json", json.dumps({"1_60": row}, indent=2)))
    assert [table[name][0] for name in ("text", "speaker", "sarcasm")] == ["Hello, big world!", "SHELDON", True]
    assert table["f0_mean_hz"] == pytest.approx([150] * 3, rel=0.05)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(("1,250.5", "2"), [1250.5, 2]), (("1.250,5", "#DIV/0!"), [1250.5, None]), (("1,250", "2"), ["1,250", "2"])],
)
def test_commas_in_numbers_are_read_only_where_they_are_unambiguous(clips, cells, expected):
    write(clips / "labels.csv", 'file,rate\na,"{}"\nb,"{}"\n'.format(*cells))
    table, warned = extract(clips)
    assert table["rate"] == expected
    assert ("1,250" in warned) == isinstance(expected[0], str)


@pytest.mark.parametrize(
    "text", ['a\t(S (, ,) (X "a"))\n', 'Tree\tnote\tUtterance\r\n"(S (, ,) (X ""a""))"\tok\ta.wav\r\n']
)
def test_lists_of_trees(clips, text):
    write(clips / "trees.tsv", text)
    assert extract(clips)[0]["tree"] == ['(S (, ,) (X "a"))', None]
