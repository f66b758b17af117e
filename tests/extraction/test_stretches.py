"""A manifest's speakers and utterances reach the table, wherever the words come from."""

import numpy as np
import pytest
from corpora import RATE, WORDS, extract, textgrid, voice, write, write_audio, write_clip

from benchmarks.fuzz_corpora import json_lines

LOW, HIGH = voice(WORDS, 120), voice(WORDS, 240)
TURN_S = len(LOW) / RATE
LATER = [(word, start_s + TURN_S, end_s + TURN_S) for word, start_s, end_s in WORDS]
KALDI = {
    "wav.scp": "call r.wav\n",
    "segments": f"u1 call 0 {TURN_S}\nu2 call {TURN_S} -1\n",
    "utt2spk": "u1 ann\nu2 bo\n",
    "labels.csv": "utterance,act\nu1,ask\nu2,tell\n",
}
TURNS = {("ann", "u1", "ask", 120), ("bo", "u2", "tell", 240)}


def extracted(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return extract(folder)


def turns(table):
    pitches = (round(f0_hz, -1) for f0_hz in table["f0_mean_hz"])
    return set(zip(table["speaker"], table["utterance"], table["act"], pitches, strict=True))


def ctm(name, words):
    return "".join(f"{name} 1 {start_s} {end_s - start_s} {word}\n" for word, start_s, end_s in words if word)


def test_stretches_with_no_text_give_segments(tmp_path):
    write_audio(tmp_path / "r.wav", np.r_[LOW, HIGH])
    table, warned = extracted(tmp_path, KALDI)
    assert (turns(table), set(table["word"]), warned) == (TURNS, {None}, "")


def test_stretches_with_no_text_are_heard_on_their_own_channels(tmp_path):
    write_audio(tmp_path / "r.wav", np.c_[HIGH, LOW])
    assert turns(extracted(tmp_path, KALDI | {"segments": "u1 call 0 -1 1\nu2 call 0 -1 0\n"})[0]) == TURNS


@pytest.mark.parametrize("text", [{}, {"text": "u1 Hello, big world.\nu2 Hello, big world.\n"}])
@pytest.mark.parametrize(
    "words",
    [
        {"r.TextGrid": textgrid({"words": WORDS + LATER})},
        {"ali.ctm": ctm("call", WORDS + LATER)},
        {"ali.ctm": ctm("u1", WORDS) + ctm("u2", WORDS)},
    ],
    ids=["TextGrid", "CTM of recordings", "CTM of utterances"],
)
def test_stretches_name_the_speakers_of_an_alignment(tmp_path, words, text):
    write_audio(tmp_path / "r.wav", np.r_[LOW, HIGH])
    table, warned = extracted(tmp_path, KALDI | words | text)
    assert (turns(table), warned) == (TURNS, "")
    assert not text or table["punctuation"] == [",", "", "."] * 2
    assert table["start_s"] == pytest.approx([start_s for word, start_s, _ in WORDS + LATER if word])


def test_a_long_turn_goes_on_after_a_short_one_and_a_far_word_is_no_ones(tmp_path):
    words = [("one", 1, 2), ("yes", 4, 5), ("two", 8, 9), ("hm", 20, 21)]
    files = {"segments": "u1 call 0 10\nu2 call 3.9 5.1\n", "spk2utt": "ann u1\nbo u2\n", "a.ctm": ctm("call", words)}
    table, _ = extracted(tmp_path, files)
    speakers = {"one": "ann", "yes": "bo", "two": "ann", "hm": "call/unnamed"}
    assert dict(zip(table["word"], table["speaker"], strict=True)) == speakers


@pytest.mark.parametrize("heard", [True, False])
@pytest.mark.parametrize(
    "audio", [{"wav.scp": "u1 raw.ark:7\nu2 raw.ark:900\n"}, {name: KALDI[name] for name in ("wav.scp", "segments")}]
)
def test_rows_whose_audio_is_gone_go_to_the_files_named_by_their_ids(tmp_path, audio, heard):
    for name in ("u1", "u2"):
        write(tmp_path / f"{name}.TextGrid", textgrid({"words": WORDS}))
        if heard:
            write_audio(tmp_path / f"{name}.wav")
    text = "u1 Hello big world?\nu2 Hello big world!\n"
    table, warned = extracted(tmp_path, audio | {"text": text, "spk2utt": "ann u1\nbo u2\n"})
    assert dict(zip(table["speaker"], table["punctuation"], strict=True)) == {"ann": "?", "bo": "!"}
    assert "skipped" not in warned and ("no audio" in warned) != heard


def test_a_manifest_for_diarisation_costs_no_words(tmp_path):
    write_clip(tmp_path / "a")
    write_audio(tmp_path / "b.wav")
    records = [{"audio_filepath": f"{name}.wav", "offset": 0, "duration": None, "text": "-"} for name in "ab"]
    table, warned = extracted(tmp_path, {"input.json": json_lines(records)})
    assert (table["word"][:4], warned) == (["Hello", "big", "world", None], "")


def test_a_format_that_is_not_read_is_named_unless_its_recording_has_words(tmp_path):
    write_clip(tmp_path / "a")
    _, warned = extracted(tmp_path, dict.fromkeys(("a.trs", "b.exb", "c.dss", "notes.pdf"), "?"))
    assert [name in warned for name in ("a.trs", "b.exb", "c.dss", "notes.pdf")] == [False, True, True, False]
    write_audio(tmp_path / "b.wav")
    assert "b.exb (EXMARaLDA)" in extract(tmp_path / "b.wav")[1]
