"""Input that could pass for something else, and options that could miss. Each is read rightly or reported."""

import json
import unicodedata

import pytest
import soundfile
import soxr
import xlsxwriter
from corpora import RATE, WORDS, by_recording, extract, textgrid, voice, write, write_audio
from pympi.Elan import Eaf

from prosodykit import ProsodyError

ANN, BO = [("one", 0.1, 0.6), ("two", 1.5, 2.2)], [("three", 0.8, 1.3)]
PHONES = [(phone, n / 10, (n + 1) / 10) for n, phone in enumerate(["hh", "ah0", "l", "ow1", "b", "ih1", "g"])]


def grid(text, step_s=1.0):
    return textgrid({"words": [(word, n * step_s, n * step_s + 0.4) for n, word in enumerate(text.split())]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "start,end,word\n100,400,a\n700,1000,b\n"),
        ("a.json", json.dumps({"words": [{"text": "a", "start": 100.5, "end": 400.5}]})),
    ],
)
def test_milliseconds_do_not_pass_for_seconds(tmp_path, name, text):
    with pytest.raises(ProsodyError, match=r"300 s each.*start_ms"):
        extract(write(tmp_path / name, text))


def test_a_held_vowel_is_not_taken_for_milliseconds(tmp_path):
    assert extract(write(tmp_path / "a.csv", "start,end,word\n1,22.5,ah\n"))[0]["duration_s"] == [21.5]


@pytest.mark.parametrize("tier", [{"silences": [("sounding", 0.1, 0.4)]}, {"tier 1": PHONES}])
def test_a_lone_tier_of_silences_or_phones_is_not_the_words(tmp_path, tier):
    with pytest.raises(ProsodyError, match="no tier is named like a word tier"):
        extract(write(tmp_path / "a.TextGrid", textgrid(tier)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.lab", "".join(f"{start_s} {end_s} {phone}\n" for phone, start_s, end_s in PHONES)),
        ("a.lab", "\n"),
        ("a.json", json.dumps({"results": {"items": []}})),
        ("a.srt", "1\n00:00:00,100 --> 00:00:01,400\n"),
        ("a.csv", "start,end,word\n0.1,0.4,well, hello\n"),
    ],
)
def test_a_file_that_gave_no_words_is_named(tmp_path, name, text):
    write_audio(tmp_path / "a.wav")
    write(tmp_path / name, text)
    table, warned = extract(tmp_path)
    assert set(table["word"]) == {None} and name in warned


def test_asides_in_round_brackets_are_not_words(tmp_path):
    table, _ = extract(write(tmp_path / "a.TextGrid", grid("so ((laughs)) no (0.5) (music) (.) yes")))
    assert (table["word"], table["pause_after_s"]) == (["so", "no", "music", "yes"], [None, 1.6, 1.6, None])


def test_elan_times_count_from_the_media_offset(tmp_path):
    eaf = Eaf()
    eaf.add_linked_file("file:///C:/study/a.mp4", mimetype="video/mp4")
    eaf.add_linked_file("file:///C:/study/a.wav", time_origin="500")
    eaf.add_tier("words")
    eaf.add_annotation("words", 200, 500, "big")
    eaf.to_file(str(tmp_path / "a.eaf"))
    write_audio(tmp_path / "a.wav")
    table, _ = extract(tmp_path)
    assert table["start_s"] == [0.7] and table["f0_mean_hz"] == pytest.approx([150], rel=0.03)


def test_words_that_lie_on_silence_are_reported(tmp_path):
    write_audio(tmp_path / "a.wav", voice([("later", 3, 4)]))
    write(tmp_path / "a.TextGrid", textgrid({"words": WORDS}))
    assert "0 of its 3 words have any voicing" in extract(tmp_path)[1]


@pytest.mark.parametrize("tier", ["ann", "Ann - words", 1])
def test_one_chosen_speaker_still_yields_to_the_others_turn(tmp_path, tier):
    write(tmp_path / "a.TextGrid", textgrid({"Ann - words": ANN, "Ann - phones": ANN, "Bo - words": BO}))
    table, warned = extract(tmp_path, tier=tier)
    assert (table["speaker"], table["pause_after_s"], warned) == (["Ann", "Ann"], [None, None], "")


def test_a_mistyped_tier_or_channel_is_reported(tmp_path):
    write(tmp_path / "a.TextGrid", textgrid({"ann": ANN, "bo": BO}))
    _, warned = extract(tmp_path, tier=["ann", "boo"], channel={"an": 1})
    assert "gave no words: 1 (boo)" in warned and "--channel that no recording has: 1 (an)" in warned


def test_channels_part_speakers_in_a_table_that_names_none(tmp_path):
    table, _ = extract(write(tmp_path / "w.csv", "channel,start,end,word\nA,0,1,a\nB,1,2,b\nA,2,3,c\n"))
    assert (table["speaker"], table["pause_after_s"]) == (["A", "A", "B"], [None] * 3)


def test_clips_that_share_one_clock_are_reported(tmp_path):
    rows = "trial,start,end,word\n1,0,1,hi\n1,1.2,2,there\n2,0.1,1,go\n2,1.1,2,now\n"
    assert "several clips or speakers" in extract(write(tmp_path / "w.csv", rows))[1]


def test_rows_on_a_second_sheet_are_not_lost(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "w.xlsx") as book:
        for name in ("ann", "bo"):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["start", "end", "word"])
            sheet.write_row(1, 0, [0.1, 0.4, "hi"])
    with pytest.raises(ProsodyError, match=r"several sheets \(ann, bo\)"):
        extract(tmp_path)


def test_a_number_in_a_table_of_speakers_is_not_a_file_name(tmp_path):
    for name in ("ann/1", "bo/2"):
        write(tmp_path / f"{name}.TextGrid", grid("hi"))
    write(tmp_path / "labels.csv", "speaker,group\nann,2\nbo,1\n")
    table, _ = extract(tmp_path)
    assert (table["speaker"], table["group"]) == (["ann", "bo"], [2, 1])


def test_files_named_after_the_listed_speakers_are_theirs(tmp_path):
    for name in ("S1_story", "S10"):
        write(tmp_path / f"{name}.TextGrid", grid("hi"))
    write(tmp_path / "labels.csv", "speaker,age\nS1,30\nS10,40\n")
    table, warned = extract(tmp_path)
    assert (by_recording(table, "age"), warned) == ({"S1_story": 30, "S10": 40}, "")


def test_unknown_is_not_one_speaker_and_accents_have_one_spelling(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.TextGrid", grid("hi"))
    write(tmp_path / "labels.csv", f"file,SpkrID,mood\na,Unknown,süß\nb,Unknown,{unicodedata.normalize('NFD', 'süß')}")
    table, _ = extract(tmp_path)
    assert (table["speaker"], table["mood"]) == (["a/Unknown", "b/Unknown"], ["süß", "süß"])


@pytest.mark.parametrize(
    ("line", "unused"), [("{}|2!|Two!|", ""), ("{}|Two!|speaker1", "speaker1"), ("{}|somebody|Two!", "somebody")]
)
def test_the_transcript_is_found_among_the_columns_of_a_piped_list(tmp_path, line, unused):
    for name in "ab":
        write(tmp_path / f"{name}.TextGrid", grid("two"))
    write(tmp_path / "metadata.csv", "\n".join(map(line.format, "ab")))
    table, warned = extract(tmp_path)
    assert table["text"] == ["Two!", "Two!"] and unused in warned and bool(warned) == bool(unused)


def test_syllables_follow_the_speakers_language(tmp_path):
    # The long recording is split on pauses, so all its words are flagged. The short one could be English.
    write(tmp_path / "ana/long.TextGrid", grid("nadie sabe cuando come porque siempre sale tarde", 5))
    write(tmp_path / "ana/short.TextGrid", grid("no me vale"))
    write(tmp_path / "bob/short.TextGrid", grid("come sale"))
    assert extract(tmp_path)[0]["syllables"] == [2] * 8 + [1, 1, 2] + [1, 1]


def test_tiers_of_one_name_are_told_apart_by_number(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.TextGrid", textgrid([("word", ANN), ("word", BO)]))
    speakers = extract(tmp_path, tier=[1, 2])[0]["speaker"]
    assert speakers == ["a/tier 1", "a/tier 1", "a/tier 2", "b/tier 1", "b/tier 1", "b/tier 2"]


@pytest.mark.parametrize(
    ("rows", "ages", "warning"),
    [
        ("a,Ann,30\na,Bo,40", [30, 30, 40], ""),
        ("a,Ann,30", [30, 30, None], "no row in the labels: 1 (Bo)"),
        ("a,Cy,30\na,Di,40", [None] * 3, "does not tell apart"),
    ],
)
def test_a_row_that_names_a_voice_labels_no_other(tmp_path, rows, ages, warning):
    write(tmp_path / "a.TextGrid", textgrid({"Ann - words": ANN, "Bo - words": BO}))
    write(tmp_path / "labels.csv", f"file,speaker,age\n{rows}")
    table, warned = extract(tmp_path)
    assert table["age"] == ages and warning in warned and bool(warned) == bool(warning)


def test_one_word_transcripts_and_classes_in_two_cases(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.TextGrid", grid("no"))
    write(tmp_path / "labels.csv", "file,utterance,mood\na,No?,Sad\nb,No!,sad\n")
    table, warned = extract(tmp_path)
    assert table["punctuation"] == ["?", "!"] and "Sad and sad" in warned


def test_a_ctms_speakers_are_kept_and_its_phones_refused(tmp_path):
    path = write(tmp_path / "a.ctm", "a 1 0.1 0.3 hi 1.0 lex ann\na 1 0.5 0.3 yo 1.0 lex bo\n")
    assert extract(path)[0]["speaker"] == ["ann", "bo"]
    write(path, "".join(f"a 1 {start_s} 0.1 {phone.upper()}_I\n" for phone, start_s, _ in PHONES))
    with pytest.raises(ProsodyError, match="holds phones"):
        extract(path)


@pytest.mark.parametrize(("rate", "counted_at"), [(8000, 16_000), (44_100, 16_000), (20_000, 20_000), (8000, 8000)])
def test_timit_words_survive_resampled_audio(tmp_path, rate, counted_at):
    soundfile.write(tmp_path / "a.wav", soxr.resample(voice(WORDS), RATE, rate), rate)
    write(tmp_path / "a.wrd", "".join(f"{round(s * counted_at)} {round(e * counted_at)} {w}\n" for w, s, e in WORDS))
    assert extract(tmp_path)[0]["end_s"] == [0.4, 1.0, 1.4]


@pytest.mark.parametrize(("first_s", "second_s", "recordings"), [(2, 2.1, ["u1", "u2"]), (0, 1, ["w", "w"])])
def test_utterances_are_clips_only_if_their_clocks_restart(tmp_path, first_s, second_s, recordings):
    rows = f"utterance,start,duration,word\nu1,{first_s},1,hi\nu2,{second_s},1,yo\n"
    assert extract(write(tmp_path / "w.csv", rows))[0]["recording"] == recordings


def test_word_labels_may_have_a_header(tmp_path):
    assert extract(write(tmp_path / "a.txt", "Start\tEnd\tWord\n0.1\t0.4\thi\n"))[0]["duration_s"] == [0.3]
