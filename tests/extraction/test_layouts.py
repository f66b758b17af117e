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


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "我们"), ("shift_jis", "電車"), ("cp1251", "школа")])
def test_an_assumed_encoding_is_reported_and_can_be_named(tmp_path, encoding, word):
    write(tmp_path / "old.TextGrid", said(word), encoding)
    write(tmp_path / "new.TextGrid", said("día"))
    write(tmp_path / "labels.csv", f"file,place\nold,{word}\nnew,x\n", encoding)
    _, warned = extract(tmp_path)
    assert all(part in warned for part in ("old.TextGrid", "labels.csv", "Windows-1252", "--encoding"))
    assert "new.TextGrid" not in warned
    table, warned = extract(tmp_path, encoding=encoding, jobs=2)
    assert (table["word"], table["place"]) == (["día", word], ["x", word])
    assert "read as UTF-8" in warned and "new.TextGrid" in warned and "old.TextGrid" not in warned
    with pytest.raises(ProsodyError, match="no encoding 'klingon'"):
        extract(tmp_path, encoding="klingon")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-16", "utf-32", "utf-8-sig"])
def test_unicode_is_read_with_or_without_its_mark(tmp_path, encoding):
    table, warned = extract(write(tmp_path / "a.TextGrid", said("niño"), encoding))
    assert (table["word"], warned) == (["niño"], "")


def test_a_stray_byte_damages_one_word(tmp_path):
    content = "start,end,word\n0,1,Grüße\n1,2,señor\n2,3,caf".encode() + b"\xe9\n"
    table, warned = extract(write(tmp_path / "a.csv", content))
    assert table["word"] == ["Grüße", "señor", "café"] and "a.csv" in warned


def test_one_name_in_two_letter_cases_is_one_speaker_across_files(tmp_path):
    for stem, name, f0_hz in (("a", "mia", 100), ("b", "Mia", 200), ("c", "MIA", 400)):
        write_audio(tmp_path / f"c/{stem}.wav", voice(WORDS, f0_hz))
        write(tmp_path / f"c/{stem}.TextGrid", textgrid({f"{name} - words": WORDS}))
    table, warned = extract(tmp_path / "c", labels=write(tmp_path / "people.csv", "speaker,age\nmiA,30\n"))
    assert (set(table["speaker"]), set(table["age"])) == ({"MIA"}, {30}) and "mia as MIA" in warned
    assert table["f0_rel_st"] == pytest.approx(np.repeat([-12, 0, 12], 3), abs=0.5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("w.csv", "spk,start,end,word\nbo,0,1,a\nBo,1.5,2,b\n0,3,4,c\n"),
        ("w.ctm", "w 1 0 1 a 1 lex bo\nw 1 1.5 0.5 b 1 lex Bo\nw 1 3 1 c 1 lex 0\n"),
        (
            "w.jsonl",
            '{"speaker_id": "bo", "start": 0, "end": 1, "word": "a"}\n'
            '{"speaker_id": "Bo", "start": 1.5, "end": 2, "word": "b"}\n'
            '{"speaker_id": 0, "start": 3, "end": 4, "word": "c"}\n',
        ),
    ],
)
def test_speakers_inside_one_file(tmp_path, name, text):
    table, _ = extract(write(tmp_path / name, text))
    assert (table["speaker"], table["pause_after_s"][0]) == (["Bo", "Bo", "0"], 0.5)


def test_iemocap_names_tell_who_speaks(tmp_path):
    names = {"Ses01F_impro01_F000": "Ses01F", "Ses01F_impro01_M003": "Ses01M", "Ses01M_script01_1b_F012": "Ses01F"}
    for name in names:
        write(tmp_path / f"Session1/sentences/wav/{name[:-5]}/{name}.TextGrid", said("so"))
    assert extract(tmp_path)[0]["speaker"] == list(names.values())


def test_crema_d(tmp_path):
    for stem in ("1007_DFA_SAD_XX", "1033_ITS_HAP_XX"):
        write_audio(tmp_path / f"AudioWAV/{stem}.wav")
        write(tmp_path / f"AudioMP3/{stem}.mp3", b"never opened")
        write(tmp_path / f"VideoFlash/{stem}.flv", b"never opened")
    write(tmp_path / "VideoDemographics.csv", '"ActorID","Age"\n1007,38\n1033,31\n1091,29\n')
    table, warned = extract(tmp_path)
    assert by_recording(table, "age") == {"AudioWAV/1007_DFA_SAD_XX": 38, "AudioWAV/1033_ITS_HAP_XX": 31}
    assert "skipped" not in warned and "their spelling" not in warned


def test_a_key_in_two_columns(tmp_path):
    rows = "Speaker,Mood,Utterance_ID,Dialogue_ID\nAnn,sad,2,1\nAnn,glad,1,2\nAnn,calm,1,1\n"
    for folder, stems in (("meld", ("dia1_utt2", "dia2_utt1")), ("other", ("1-2", "2-1"))):
        write(tmp_path / folder / "labels.csv", rows)
        for stem in stems:
            write(tmp_path / folder / f"{stem}.TextGrid", said("oh"))
    assert extract(tmp_path / "meld")[0]["mood"] == ["sad", "glad"]
    with pytest.raises(ProsodyError, match="no column names the corpus's files"):
        extract(tmp_path / "other")


@pytest.mark.parametrize(("key", "blamed"), [("intervew_2", True), ("interview_3", False), ("picnic", False)])
def test_spelling_is_blamed_only_for_a_near_miss(tmp_path, key, blamed):
    for number in (1, 2):
        write(tmp_path / f"interview_{number}.TextGrid", said("oh"))
    write(tmp_path / "labels.csv", f"file,mood\ninterview_1,sad\n{key},glad\n")
    _, warned = extract(tmp_path)
    assert key in warned and ("their spelling" in warned) == blamed


def test_a_format_that_is_not_read_is_named(tmp_path):
    with pytest.raises(ProsodyError, match="Check the path"):
        extract(tmp_path)
    for name, content in (("a.exb", "<x/>"), ("notes.json", '{"topic": 1}'), ("a.xyz", "hi")):
        write(tmp_path / name, content)
    with pytest.raises(ProsodyError) as error:
        extract(tmp_path)
    write_audio(tmp_path / "a.wav")
    for message in (str(error.value), extract(tmp_path)[1]):
        assert all(name in message for name in ("a.exb (EXMARaLDA)", "notes.json (JSON", "a.xyz"))
        assert "Check the path" not in message
    with pytest.raises(ProsodyError, match=r"a\.exb .*EXMARaLDA"):
        extract(tmp_path / "a.exb")


def test_a_table_of_speakers_may_have_a_row_for_each_session(tmp_path):
    write_clip(tmp_path / "s1/a")
    write(tmp_path / "labels.csv", "speaker,age,session\ns1,30,1\ns1,30,2\ns1,30,3\n")
    assert set(extract(tmp_path)[0]["age"]) == {30}


def test_participants_in_a_table_of_words_are_speakers(tmp_path):
    table, _ = extract(write(tmp_path / "words.csv", "word,start,end,Participant\nhi,0,1,P1\nho,1,2,P2\n"))
    assert table["speaker"] == ["P1", "P2"]
