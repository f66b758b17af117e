"""Each alignment format, through to the table."""

import json
from itertools import pairwise

import pytest
from corpora import WORDS, by_recording, extract, textgrid, voice, whisper, with_silences, write, write_audio
from hypothesis import given, settings
from hypothesis import strategies as st
from pympi.Elan import Eaf

from benchmarks.fuzz_writers import WORD_WRITERS
from prosodykit import ProsodyError
from prosodykit.corpus.text.words import split_marks
from prosodykit.corpus.trees import match_tree


def write_eaf(path, tiers):
    eaf = Eaf()
    for name, (participant, words) in tiers.items():
        eaf.add_tier(name, part=participant)
        for text, start_s, end_s in words:
            eaf.add_annotation(name, round(start_s * 1000), round(end_s * 1000), text)
    path.parent.mkdir(exist_ok=True)
    eaf.to_file(str(path))


def conllu(words):
    rows = []
    for text, start_s, end_s in words:
        _, word, marks = split_marks(text)
        rows.append((word, "X", f"AlignBegin={round(start_s * 1000)}|AlignEnd={round(end_s * 1000)}"))
        rows += [(marks, "PUNCT", "_")] * bool(marks)
    return "".join(f"{n}\t{form}\t_\t{tag}\t_\t_\t_\t_\t_\t{misc}\n" for n, (form, tag, misc) in enumerate(rows, 1))


def lines(words, form, silence=None):
    return "".join(form(*word) + "\n" for word in (words if silence is None else with_silences(words, silence)))


FORMATS = {
    "mfa/a.TextGrid": lambda words: textgrid({"words": words}),
    "fave/a.textgrid": lambda words: textgrid({"phone": words, "word": words}, "sp"),
    "maus/a.TextGrid": lambda words: textgrid({"ORT-MAU": words, "MAU": words}, "<p:>"),
    "whisper/a.wav.json": whisper,
    "ctm/a.ctm": lambda words: lines(words, lambda w, s, e: f"a 1 {s} {e - s:.2f} {w} 0.9", "<eps>"),
    "libritts/a.lab": lambda words: lines(words, lambda w, s, e: f"{s:.2f}\t{e:.2f}\t{w}", ""),
    "htk/a.lab": lambda words: lines(words, lambda w, s, e: f"{round(s * 1e7)} {round(e * 1e7)} {w}", "sil"),
    "timit/a.WRD": lambda words: lines(words, lambda w, s, e: f"{round(s * 16000)} {round(e * 16000)} {w}"),
    "conllu/a.conllu": conllu,
    "mfa json/a.json": lambda words: json.dumps(
        {"tiers": {"words": {"type": "interval", "entries": [[s, e, w] for w, s, e in words]}}}
    ),
    "mfa csv/a.csv": lambda words: (
        "Begin,End,Label,Type,Speaker\n" + lines(words, lambda w, s, e: f'{s},{e},"{w}",words,x\n{s},{e},AH0,phones,x')
    ),
    "praat table/a.tsv": lambda words: (
        "tmin\ttier\ttext\ttmax\n" + lines(words, lambda w, s, e: f"{s}\twords\t{w}\t{e}\n{s}\tphones\tAH0\t{e}")
    ),
    "durations/a.tsv": lambda words: (
        "word\tstart_ms\tduration_ms\n"
        + lines(words, lambda w, s, e: f"{w}\t{round(s * 1000)}\t{round((e - s) * 1000)}")
    ),
    **{
        f"{name} file/{file}": lambda words, render=render: render([(0, words)])
        for name, (file, render) in WORD_WRITERS.items()
    },
    "table/t.tsv": lambda words: "recording\tstart\tend\tword\n" + lines(words, lambda w, s, e: f"a\t{s}\t{e}\t{w}"),
}


@st.composite
def sentences(draw):
    words, at = [], draw(st.integers(0, 30))
    for _ in range(draw(st.integers(1, 6))):
        text = draw(st.sampled_from(["the", "Cat,", "don't", "naïve", "silence", "NA", "1984", "well-known", "null"]))
        end = at + draw(st.integers(12, 50))
        words.append((text, at / 100, end / 100))
        at = end + draw(st.sampled_from([0, 0, 3, 40]))
    return words


@settings(max_examples=10)
@given(sentences())
def test_the_same_words_give_the_same_table_in_every_format(tmp_path_factory, words):
    root = tmp_path_factory.mktemp("formats")
    for name, render in FORMATS.items():
        write(root / name, render(words))
    write_eaf(root / "elan/a.eaf", {"words": (None, words)})
    tables = {}
    for folder in root.iterdir():
        write_audio(folder / "a.wav", voice(words))
        table, warned = extract(folder, speaker="a")
        assert not warned
        # CoNLL-U alone names its sentences.
        tables[folder.name] = {name: cells for name, cells in table.items() if name not in ("audio_path", "utterance")}
    assert tables["mfa"]["word"] == [text.rstrip(",") for text, _, _ in words]
    gaps_s = [after[1] - before[2] for before, after in pairwise(words)]
    assert tables["mfa"]["pause_after_s"] == pytest.approx([*gaps_s, None])
    for name, table in tables.items():
        assert table == tables["mfa"], name


@given(
    st.sampled_from(sorted(FORMATS)),
    st.integers(0, 300),
    st.integers(0, 20),
    st.text('\t\n -.,"{}[]:e19a\0', max_size=6),
)
def test_damaged_files_give_a_table_or_a_plain_error(tmp_path_factory, name, at, length, junk):
    root = tmp_path_factory.mktemp("damage")
    text = FORMATS[name](WORDS)
    at %= len(text)
    write(root / name, text[:at] + junk + text[at + length :])
    try:
        table, message = extract(root)
        for column in ("duration_s", "pause_after_s"):
            assert all(value is None or value >= 0 for value in table[column])
    except ProsodyError as error:
        message = str(error)
    assert "report this as a bug" not in message


def test_silences_merge_and_unknown_words_are_flagged(tmp_path):
    marks = ["", "sil", "SP", "<eps>", "<p:>", "<SIL>", "{pause}", " "]
    silences = [(mark, 1 + index / 10, 1.1 + index / 10) for index, mark in enumerate(marks)]
    words = [("one", 0.5, 1), *silences, ("spn", 2, 2.5), ("<unk>", 2.5, 3), ("{LG}", 3, 4), ("two", 4, 5)]
    table, _ = extract(write(tmp_path / "a.TextGrid", textgrid({"words": words})))
    assert table["word"] == ["one", "spn", "<unk>", "two"]
    assert table["pause_after_s"] == [1.0, 0.0, None, None]
    assert table["flags"] == [[], ["unknown_word"], ["unknown_word", "noise_after"], []]
    assert table["syllables"] == [1, None, None, 1]


def test_untimed_and_overlapping_words_keep_their_rows(tmp_path):
    words = [("in", 0, 1), ("1984", None, None), ("it", 2, 3), ("was", 2.5, 4), ("so", 5, 4.5), ("cold", 6, 7)]
    table, _ = extract(write(tmp_path / "a.json", whisper(words)))
    assert table["duration_s"] == [1, None, 1, 1.5, None, 1]
    assert table["pause_after_s"] == [None, None, 0, None, None, None]
    assert table["flags"] == [[], ["untimed"], ["overlap"], ["overlap"], ["untimed"], []]


def test_diarised_speakers_are_not_shared_between_recordings(tmp_path):
    words = [{"word": "hi", "start": n, "end": n + 0.5, "speaker": f"SPEAKER_0{n}"} for n in (0, 1)]
    for name in "ab":
        write(tmp_path / f"{name}.json", json.dumps({"segments": [{"words": words}]}))
    assert extract(tmp_path)[0]["speaker"] == ["a/SPEAKER_00", "a/SPEAKER_01", "b/SPEAKER_00", "b/SPEAKER_01"]
    assert extract(tmp_path / "a.json")[0]["speaker"] == ["SPEAKER_00", "SPEAKER_01"]


def test_conllu_multiword_tokens_pauses_and_trees(tmp_path):
    rows = [
        "# sent_id = s1",
        "# speaker_id = Léa",
        "1 parle _ VERB _ _ 0 root _ AlignBegin=0|AlignEnd=300",
        "2 # _ PUNCT _ _ 1 punct _ AlignBegin=300|AlignEnd=500",
        "3-4 du _ _ _ _ _ _ _ AlignBegin=500|AlignEnd=600",
        "3 de _ ADP _ _ 5 case _ _",
        "4 le _ DET _ _ 5 det _ _",
        "5 chat _ NOUN _ _ 1 obl _ AlignBegin=600|AlignEnd=900",
        "6 ?// _ PUNCT _ _ 1 punct _ AlignBegin=900|AlignEnd=900",
    ]
    text = "\n".join(row if row[0] == "#" else row.replace(" ", "\t") for row in rows)
    table, _ = extract(write(tmp_path / "a.conllu", text))
    assert (table["word"], table["punctuation"]) == (["parle", "du", "chat"], ["", "", "?//"])
    assert table["pause_after_s"] == [0.2, 0, None]
    assert (table["speaker"][0], table["utterance"][0], table["tree_source"][0]) == ("Léa", "s1", "conllu")
    assert str(match_tree(table["tree"][0], table["word"])) == "(ROOT (VP (VERB parle) (PP (ADP du) (NOUN chat))))"
    assert "#" not in table["tree"][0] + table["text"][0]


def test_one_ctm_covers_many_recordings(tmp_path):
    write(tmp_path / "exp/all.ctm", ";; comment\nb 1 0.7 0.3 two\nb 1 0.1 0.3 one\na 1 0.1 0.3 zero\n")
    for name, f0_hz in (("a", 120), ("b", 240)):
        write_audio(tmp_path / f"wav/{name}.wav", voice(WORDS, f0_hz))
    table, _ = extract(tmp_path)
    assert table["word"] == ["zero", "one", "two"]
    assert by_recording(table, "f0_mean_hz") == pytest.approx({"wav/a": 120, "wav/b": 240}, rel=0.03)


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (["Ann - words", "Ann - phones", "Bo Li - WORDS"], {"Ann", "Bo Li"}),
        (["words@Ann", "gloss@Ann", "words@Bo"], {"Ann", "Bo"}),
        (["KAN", "ORT", "MAU"], {"talks"}),
        (["phones", "sanat"], {"talks"}),
    ],
)
def test_word_tiers_are_found_by_convention(tmp_path, names, speakers):
    table, _ = extract(write(tmp_path / "talks/a.TextGrid", textgrid([(name, WORDS) for name in names])))
    assert set(table["speaker"]) == speakers
    assert len(table["word"]) == 3 * len(speakers)


def test_elan_participants_are_speakers(tmp_path):
    write_eaf(tmp_path / "a.eaf", {"A_words": ("Ann", WORDS), "B_words": ("Bo", [("yes", 2, 3)])})
    assert extract(tmp_path)[0]["speaker"] == ["Ann", "Ann", "Ann", "Bo"]


def test_unclear_tiers_are_listed_and_tier_settles_it(tmp_path):
    path = write(tmp_path / "a.TextGrid", textgrid({"ann": WORDS, "bo": [("yes", 2, 3)]}))
    with pytest.raises(ProsodyError, match=r"1 'ann', 2 'bo'.*--tier"):
        extract(path)
    assert extract(path, tier="BO")[0]["word"] == extract(path, tier="2")[0]["word"] == ["yes"]
    assert extract(path, tier=["ann", "bo"])[0]["speaker"] == ["ann", "ann", "ann", "bo"]


def test_another_tier_becomes_word_labels(tmp_path):
    path = write(tmp_path / "a.TextGrid", textgrid({"words": WORDS, "focus": [("F", 0.69, 1.02)]}))
    table, warned = extract(path, label_tier=["focus", "tones"])
    assert table["focus"] == [None, "F", None]
    assert "tones" in warned


@pytest.mark.parametrize(
    "text",
    [
        "recording,speaker,start,end,word,loud\nr,03,0.5,1.25,Hi.,1.5\nr,03,2,2.5,NA,\n",
        "\ufeffMy words;;;;;\n\nRecording;SPEAKER;Start;End;Word;Loud\r\n"
        "r;03;2;2,5;NA;\r\n;;;;;\r\nr;03;0,5;1,25;Hi.;1,5\r\n",
    ],
)
def test_a_table_of_timed_words(tmp_path, text):
    table, _ = extract(write(tmp_path / "words.csv", text))
    assert (table["word"], table["speaker"], table["loud"]) == (["Hi", "NA"], ["03", "03"], [1.5, None])
    assert (table["pause_after_s"], table["f0_mean_hz"], table["timbre"]) == ([0.75, None], [None] * 2, [None] * 2)


def test_a_time_that_is_no_number_is_named(tmp_path):
    with pytest.raises(ProsodyError, match=r"words\.csv: data row 2 has '0:01' for start"):
        extract(write(tmp_path / "words.csv", "start,end,word\n0,1,a\n0:01,2,b\n"))
