"""Markup is not words, and a word's own letters are not markup."""

import pytest
from corpora import extract, textgrid, write
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError
from prosodykit.corpus.syllables import count_syllables
from prosodykit.corpus.text.transcripts import transcript_words
from prosodykit.corpus.text.turns import read_turns


def spaced(text):
    return [(token, n, n + 1) for n, token in enumerate(text.split())]


def from_tier(tmp_path, text, name="words", **options):
    return extract(write(tmp_path / "a.TextGrid", textgrid({name: spaced(text)})), **options)[0]


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("Ann: Hi.\nBo Li: Note: no.\nmore", [("Ann", "Hi."), ("Bo Li", "Note: no."), ("Bo Li", "more")]),
        ("[SPEAKER_01]: Hi.", [("SPEAKER_01", "Hi.")]),
        ("Speaker 2: At 10:30, then.", [("Speaker 2", "At 10:30, then.")]),
        ("I: Ja? #00:00:03-1#\nB: Nein. #00:00:05-2#", [("I", "Ja?"), ("B", "Nein.")]),
        ("ann: so\nbo: no\nann: oh\nbo: ah", [("ann", "so"), ("bo", "no"), ("ann", "oh"), ("bo", "ah")]),
        ("Date: 3 May\n**Ann:** So.\n2. Bo: No.", [("Ann", "So."), ("Bo", "No.")]),
        ("[Ann] So.\n[Laughter] Oh.\n[Bo] No.", [("Ann", "So."), ("Ann", "[Laughter] Oh."), ("Bo", "No.")]),
        ("It was [00:01:02] late.", [(None, "It was  late.")]),
        ("ANN: Hi.", [("ANN", "Hi.")]),
        ("Q. Why?\nA. So.", [("Q", "Why?"), ("A", "So.")]),
        ("Ann\tSo.\nBo\tNo.", [("Ann", "So."), ("Bo", "No.")]),
        (">> ANN - So.\n>> BO - No.", [("ANN", "So."), ("BO", "No.")]),
        ("Ann: So. Dr. Li: No. Ann: Oh.", [("Ann", "So."), ("Dr. Li", "No."), ("Ann", "Oh.")]),
        ("Ann: So.\nNote: no.\nBo: Oh.", [("Ann", "So."), ("Ann", "Note: no."), ("Bo", "Oh.")]),
        ("Ann McCoy  0:01\n10:30 suits me.\nBo  0:05\nNo.", [("Ann McCoy", "10:30 suits me."), ("Bo", "No.")]),
        ("Ann: Not [ever] [sigh]\nBo: [Never] [sic]", [("Ann", "Not ever [sigh]"), ("Bo", "Never [sic]")]),
        (
            "Ses02F_impro03_M001 [001.50-002.25]: So.\nSes02F_impro03_M002 [003.0-004.0]: No.",
            [("Ses02M", "So."), ("Ses02M", "No.")],
        ),
    ],
)
def test_names_and_stamps_come_off_a_transcript(text, turns):
    assert [(turn.speaker, turn.text) for turn in read_turns(text)] == turns


@pytest.mark.parametrize(
    "text",
    [
        "Warning: Do not enter.",
        "He said: go.\nShe said: no.",
        "10:30 suits me.\n11:15 does not.",
        "We meet at 10:30\nor else at 11:15",
        "It rose (1.5 to 2.5) [sic].",
        "(0.5) so it rose:",
        "It is\n10:30\nnow.",
        "12:30:45 is the time (3:16).",
        "John 3:16\nFor so.\nMark 4:15\nAnd these.",
        "Chapter One: Dark\nChapter Two: Light",
        "1: flour\n2: eggs\n3: milk",
        "Well - I think so.\nNo - not now.",
    ],
)
def test_prose_with_colons_stays_as_it_is(text):
    assert read_turns(text) is None


@pytest.mark.parametrize(
    ("line", "times_s"),
    [
        ("[01:02.500 --> 01:04.000] hi", (62.5, 64)),
        ("[62.50s -> 64.00s] hi", (62.5, 64)),
        ("00:01:02,5 - 00:01:04 hi", (62.5, 64)),
        ("(1:02) hi", (62,)),
        ("0:01:02 hi", (62,)),
        ("1:02\nhi", (62,)),
        ("[62.5s] hi", (62.5,)),
        ("00:01:02:10 hi", (62,)),
        ("Speaker 1 [01:02.5 - 01:04]: hi", (62.5, 64)),
        ("Speaker 1: (1:02-1:04) hi", (62, 64)),
        ("Speaker 1 00:01:02 hi", (62,)),
    ],
)
def test_a_stamp_is_a_time(line, times_s):
    (turn,) = read_turns(line)
    assert turn[: 1 + len(times_s)] == ("hi", *times_s)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("so [do you see] it", "so do you see it"),
        ("so [2 do you 2] ⌈see it⌉ for[get it] [yeah]", "so do you see it forget it yeah"),
        ("[good morning] [[two years]] [it opens]", "good morning two years it opens"),
        ("[nods head] so (sighs) (xxx)", "[nods head] so (xxx)"),
        ("so [clears throat] ((laughs loudly)) no", "so no"),
        ("so ((I think so)) [door slams] [inaudible 1:02]", "so I think so [door slams] [inaudible 1:02]"),
    ],
)
def test_overlap_brackets_hold_words_and_notes_do_not(text, words):
    found = transcript_words(text)
    assert " ".join(word.text for word in found) == words
    assert not any(word.punctuation or " " in word.text for word in found if "unknown_word" not in word.flags)


def test_a_transcripts_names_part_an_alignment_that_has_none(tmp_path):
    write(tmp_path / "a.txt", "Ann: One, two.\nBo: Three?\nAnn: Four.")
    table = from_tier(tmp_path, "one two three four")
    assert (table["speaker"], table["punctuation"]) == (["Ann"] * 3 + ["Bo"], [",", ".", ".", "?"])
    assert not any(table["flags"])


@pytest.mark.parametrize(
    ("text", "named"), [("Will: Will you go?", True), ("Will: you go?", False), ("Will: you\nGo: ", False)]
)
def test_an_alignment_tells_a_name_from_a_word_that_was_said(tmp_path, text, named):
    write(tmp_path / "a.txt", text)
    table = from_tier(tmp_path, "will you go")
    assert (table["word"], any(table["flags"]), table["speaker"][0] == "Will") == (["will", "you", "go"], False, named)


def test_a_tier_of_speakers_says_who_talks(tmp_path):
    tiers = {"Speaker": [("Ann", 0, 2.1), ("Bo", 4.1, 5), ("ANN", 5, 6)], "ortho": spaced("a b {LG} _ c d")}
    table, _ = extract(write(tmp_path / "a.TextGrid", textgrid(tiers)))
    assert (table["word"], table["speaker"]) == (["a", "b", "d", "c"], ["Ann", "Ann", "Ann", "Bo"])
    assert table["flags"][1] == ["noise_after"]


def test_dorecos_labels_and_xxx(tmp_path):
    table = from_tier(tmp_path, "naku <<fp>> <<fs>ta> <<wip>> <<ui>miru> xxx", "wd@KM")
    assert (table["word"], table["speaker"][0]) == (["naku", "<<fp>>", "ta", "miru", "xxx"], "KM")
    assert [bool(flags) for flags in table["flags"]] == [False, True, False, True, True]
    assert (table["syllables"], set(table["punctuation"])) == ([2, None, 1, 2, None], {""})


@pytest.mark.parametrize(
    ("text", "words", "marks"),
    [
        ("'ohana kuwe ch'ak' !xoo ||gam ?aka", "'ohana kuwe ch'ak' !xoo ||gam ?aka", ""),
        ("un po’ di l' acqua, perché", "un po’ di l' acqua perché", ","),
        ("hij zei 'kom maar binnen.' gisteren", "hij zei kom maar binnen gisteren", ".'"),
        ("er sagte ‚komm her‘ und ‡gao", "er sagte komm her und ‡gao", "‘"),
        ("she said 'come in' and left", "she said come in and left", "'"),
        ("we say 'ohana for the family", "we say 'ohana for the family", ""),
        ("good ol' boys o' mine", "good ol' boys o' mine", ""),
    ],
)
def test_apostrophes_and_clicks_stay_in_their_words(tmp_path, text, words, marks):
    write(tmp_path / "a.lab", text)
    table = from_tier(tmp_path, text)
    assert (table["word"], "".join(table["punctuation"])) == (words.split(), marks)


@pytest.mark.parametrize("name", ["MAU", "level 2"])
def test_phones_in_sampa_are_spelled_as_in_the_file(tmp_path, name):
    phones = '? "a: n { r\\ @ 2: <p:> tS }'
    table = from_tier(tmp_path, phones, name, tier=name)
    assert table["word"] == phones.replace(" <p:>", "").split()
    assert table["pause_after_s"] == [0] * 6 + [1, 0, None]
    with pytest.raises(ProsodyError, match="--tier"):
        from_tier(tmp_path, phones, name)


def test_htks_words_span_their_phones(tmp_path):
    labels = ["sil !ENTER", "g-o+u go", "u", "sp", "a a", "w way", "ei", "sil !EXIT"]
    text = "".join(f"{n}000000 {n + 1}000000 {label}\n" for n, label in enumerate(labels))
    table, _ = extract(write(tmp_path / "a.lab", text))
    assert (table["word"], table["start_s"], table["end_s"]) == (["go", "a", "way"], [0.1, 0.4, 0.5], [0.3, 0.5, 0.7])


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["sil -70.1 SILENCE", "g -6.1e+01 go -55.2", "u -55", "sp -0.1"], ["go"]),
        (["a new", "day", "in town", "now"], ["a new", "day", "in town", "now"]),
    ],
)
def test_htks_scores_are_not_words_and_short_words_are_not_phones(tmp_path, labels, words):
    text = "".join(f"{n}000000 {n + 1}000000 {label}\n" for n, label in enumerate(labels))
    assert extract(write(tmp_path / "a.lab", text))[0]["word"] == words


@given(
    st.lists(
        st.tuples(st.sampled_from(["ma", "zhuang", "xi", "an", "lv", "ng"]), st.sampled_from(["1", "4", "35", "²¹⁴"]))
    )
)
def test_a_tone_number_is_not_a_syllable(syllables):
    assert count_syllables("".join(map("".join, syllables)), english=False) == max(1, len(syllables))


def test_tones_are_told_from_numbers_that_are_said(tmp_path):
    assert from_tier(tmp_path, "ma1 ma5 ma4 ma3")["syllables"] == [1] * 4
    assert from_tier(tmp_path, "there is an mp3 in room B2")["syllables"] == [1, 1, 1, 3, 1, 1, 2]
