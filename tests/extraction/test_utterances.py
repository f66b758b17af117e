"""Punctuation, sentences, pauses and channels."""

import numpy as np
import pytest
from corpora import WORDS, extract, textgrid, voice, write, write_audio, write_clip
from hypothesis import given
from hypothesis import strategies as st

from prosodykit.corpus.text.transcripts import punctuate
from prosodykit.corpus.text.words import track_words
from prosodykit.corpus.token_tracks import Track
from prosodykit.corpus.trees import letters


def spaced(text, gap_s=0.0, step_s=1.0):
    return [(token, n * step_s, (n + 1) * step_s - gap_s) for n, token in enumerate(text.split())]


def punctuated(aligned, transcript):
    return punctuate(track_words(Track(*map(list, zip(*spaced(aligned), strict=True)))), transcript)


def utterances(table):
    found = {}
    for name, word in zip(table["utterance"], table["word"], strict=True):
        found.setdefault(name, []).append(word)
    return [" ".join(words) for words in found.values()]


@pytest.mark.parametrize(
    ("aligned", "transcript", "expected"),
    [
        ("tom 's well known", "Tom's well-known, ", "tom 's well- known,"),
        ("is it", '"Is it?"', 'is it?"'),
        ("in fourteen fifty he left", "In 1450, he left.", "in fourteen fifty, he left."),
        ("ask <unk> now", "Ask Sweynheim, now!", "ask Sweynheim, now!"),
        ("<unk> s first type", "Zeiner's first type.", "Zeiner s first type."),
        ("oui non", "Oui ? Non — ", "oui? non—"),
        ("yes no", "Yes--no", "yes-- no"),
    ],
)
def test_a_transcript_lends_its_punctuation(aligned, transcript, expected):
    assert " ".join(word.text + word.punctuation for word in punctuated(aligned, transcript)) == expected


@given(
    *[st.lists(st.sampled_from(["a", "it's", "it", "'s", "x-y", "x", "y,", "<unk>", "5%", "--", "&"]), max_size=8)] * 2
)
def test_the_text_always_spells_the_words(aligned, transcript):
    words = punctuated(" ".join(["so", *aligned]), " ".join(["So", *transcript]))
    if words:
        assert letters("".join(word.written for word in words)) == letters("".join(word.text for word in words))


def test_a_transcript_of_something_else_is_reported(tmp_path):
    write_clip(tmp_path / "a")
    write(tmp_path / "a.lab", "Something quite different?")
    table, warned = extract(tmp_path)
    assert table["text"][0] == "Hello, big world."
    assert "a.lab" in warned


def test_dropped_speech_is_not_a_pause(tmp_path):
    words = [("one", 0.1, 0.4), ("two", 0.4, 0.8), ("three", 0.8, 1.1), ("four", 1.5, 1.9)]
    write_audio(tmp_path / "a.wav", voice(words))
    write(tmp_path / "a.TextGrid", textgrid({"words": [words[0], *words[2:]]}))
    table, _ = extract(tmp_path)
    assert (table["pause_after_s"], table["flags"][0]) == ([None, 0.4, None], ["speech_after"])

    (tmp_path / "a.wav").unlink()
    write(tmp_path / "a.lab", "One, two, three, four.")
    table, _ = extract(tmp_path)
    assert (table["word"][1], table["start_s"][1]) == ("two", None)
    assert table["pause_after_s"] == [None, None, 0.4, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. J. Smith left. Why? No idea", ["Mr J Smith left", "Why", "No idea"]),
        ('"Why?" he asked at 5 p.m. today. So do I. Yes', ["Why he asked at 5 p.m today", "So do I", "Yes"]),
    ],
)
def test_sentences_end_at_final_punctuation(tmp_path, text, expected):
    table, _ = extract(write(tmp_path / "a.TextGrid", textgrid({"words": spaced(text, 0.25)})))
    assert utterances(table) == expected
    assert set(table["pause_after_s"][:-1]) == {0.25}


def test_trees_split_before_punctuation_does(tmp_path):
    write(tmp_path / "a.TextGrid", textgrid({"words": spaced("Go. Now we don't")}))
    write(tmp_path / "a.tree", "(S (V Go) (R now))\n(S (N we)\n  (V do) (R n't))\n(S (N they))")
    table, warned = extract(tmp_path)
    assert utterances(table) == ["Go Now", "we don't"]
    assert (table["tree"][2], table["position"]) == ("(S (N we) (V do) (R n't))", [0, 1, 0, 1])
    assert "1 of its 3 trees" in warned


@pytest.mark.parametrize(("step_s", "count"), [(1, 1), (10, 4)])
def test_only_a_long_unpunctuated_file_is_split_on_pauses(tmp_path, step_s, count):
    table, _ = extract(write(tmp_path / "a.TextGrid", textgrid({"words": spaced("a b c d", 0.7, step_s)})))
    assert len(utterances(table)) == count
    assert table["flags"][0] == ["split_on_pauses"] * (count > 1)


def test_speech_with_no_long_pause_is_cut_at_its_longest(tmp_path):
    starts_s = [0.3 * i + 0.2 * (i >= 150) + 0.1 * (i >= 300) for i in range(450)]
    words = [("la", round(start_s, 2), round(start_s + 0.3, 2)) for start_s in starts_s]
    table, _ = extract(write(tmp_path / "a.TextGrid", textgrid({"words": words})))
    assert table["position"] == [*range(150)] * 3
    assert table["flags"][0] == ["split_on_pauses"]


def test_gaps_between_given_utterances_need_audio(tmp_path):
    write(tmp_path / "words.csv", "recording,utterance,start,end,word\na,1,0.1,0.4,yes\na,2,0.7,1.4,no\n")
    assert extract(tmp_path)[0]["pause_after_s"] == [None, None]
    write_audio(tmp_path / "a.wav")
    assert extract(tmp_path)[0]["pause_after_s"] == [0.3, None]


def test_repeated_utterance_ids_are_made_unique(tmp_path):
    path = write(
        tmp_path / "w.csv", "recording,speaker,utterance,start,end,word\na,x,1,0,1,p\na,y,1,1,2,q\nb,x,1,0,1,r\n"
    )
    assert extract(path)[0]["utterance"] == ["a#1", "a#1#2", "b#1"]


def test_another_speakers_turn_is_not_a_pause(tmp_path):
    tiers = {"A - words": [("so", 0, 1), ("and", 3, 4), ("then", 4.5, 5)], "B - words": [("yes", 1.5, 2)]}
    table, _ = extract(write(tmp_path / "a.TextGrid", textgrid(tiers)))
    assert table["pause_after_s"] == [None, 0.5, None, None]


def test_words_past_the_audio_get_nulls_and_a_flag(tmp_path):
    write_audio(tmp_path / "a.wav")
    write(tmp_path / "a.TextGrid", textgrid({"words": [*WORDS, ("late", 1.5, 2.5)]}))
    table, warned = extract(tmp_path)
    assert (table["energy_mean_db"][3], table["flags"][3], table["duration_s"][3]) == (None, ["outside_audio"], 1)
    assert table["energy_mean_db"][2] > 60
    assert '"late"' in warned and "lasts 1.60 s" in warned


@pytest.mark.parametrize("gain", [1, 0.05])
def test_speakers_are_matched_to_channels_by_evidence(tmp_path, gain):
    ann, bo = [("one", 0.1, 0.6), ("two", 1.5, 2.2)], [("three", 0.8, 1.3), ("four", 2.0, 2.6)]
    high, low = voice(ann, 230, 3), voice(bo, 110, 3)
    write_audio(tmp_path / "a.wav", np.c_[low + 0.1 * high, gain * (high + 0.1 * low)])
    write(tmp_path / "a.TextGrid", textgrid({"Ann - words": ann, "Bo - words": bo}))
    table, _ = extract(tmp_path)
    assert table["channel"] == [1, 1, 0, 0]
    assert table["f0_mean_hz"] == pytest.approx([230, 230, 110, 110], rel=0.05)
    assert extract(tmp_path, channel={"Ann": 0})[0]["channel"] == [0, 0, 0, 0]

    write_audio(tmp_path / "a.wav", np.c_[low + high, gain * (low + high)])
    table, _ = extract(tmp_path)
    assert table["channel"] == [None] * 4 and "channels_mixed" in table["flags"][0]


def test_values_are_relative_to_each_speakers_median(tmp_path):
    for name, f0_hz in {"ann/a": 200, "ann/b": 200, "ann/c": 400, "bo/a": 100}.items():
        write_clip(tmp_path / name, f0_hz=f0_hz)
    table, _ = extract(tmp_path)
    expected = [0] * 6 + [12] * 3 + [0] * 3
    assert table["f0_rel_st"] == pytest.approx(expected, abs=0.3)
    assert [contour[2] for contour in table["f0_contour_st"]] == pytest.approx(expected, abs=0.6)
    assert table["energy_rel_db"] == pytest.approx([0] * 12, abs=1)


def test_a_tree_does_not_jump_to_a_later_repeat_of_its_sentence(tmp_path):
    write(tmp_path / "a.TextGrid", textgrid({"words": spaced("yeh one two yes")}))
    write(tmp_path / "a.tree", "(X yes)\n(X one)\n(X two)\n(X yes)")
    assert extract(tmp_path)[0]["tree"] == [None, "(X one)", "(X two)", "(X yes)"]


@pytest.mark.parametrize("other", ["silent", "reversed", "another voice"])
def test_a_clips_other_channel_does_not_spoil_its_speaker(tmp_path, other):
    words = [("one", 0.1, 0.6), ("two", 1.5, 2.2)]
    own = voice(words, 110, 3)
    second = {"silent": 0 * own, "reversed": -own, "another voice": voice([("x", 0.5, 1.7)], 230, 3, 0.3)}[other]
    for name, samples in (("mono", own), ("stereo", np.c_[second, own])):
        write_audio(tmp_path / f"{name}.wav", samples)
        write(tmp_path / f"{name}.TextGrid", textgrid({"words": words}))
    table, _ = extract(tmp_path)
    for column in ("f0_mean_hz", "energy_mean_db"):
        assert table[column][2:] == pytest.approx(table[column][:2], rel=0.01)
    assert table["pause_after_s"] == [0.9, None] * 2


def test_channel_knows_a_speaker_by_the_name_in_the_labels(tmp_path):
    write_audio(tmp_path / "a.wav", np.c_[voice(WORDS, 110), voice(WORDS, 230)])
    write(tmp_path / "a.TextGrid", textgrid({"words": WORDS}))
    write(tmp_path / "labels.csv", "file,speaker\na,Ann\n")
    assert extract(tmp_path)[0]["flags"][0] == ["channels_mixed"]
    table, warned = extract(tmp_path, channel={"Ann": 1})
    assert table["f0_mean_hz"] == pytest.approx([230] * 3, rel=0.03) and not warned
