import shutil
from itertools import pairwise

import pytest
import textgrid as other_reader
from corpora import extract, textgrid, write
from models import WAV2VEC2, WHISPER, needs

from prosodykit.corpus.trees import letters, match_tree


def test_arctic_times_equal_the_textgrids(data):
    folder = data / "arctic/slt"
    table, warned = extract(folder)
    durations_s, pauses_s = [], []
    for path in sorted(folder.glob("*.TextGrid")):
        words = [one for one in other_reader.TextGrid.fromFile(path).getFirst("words") if one.mark]
        durations_s += [word.duration() for word in words]
        pauses_s += [after.minTime - before.maxTime for before, after in pairwise(words)] + [None]
    assert table["duration_s"] == pytest.approx(durations_s, abs=2e-5)
    assert table["pause_after_s"] == pytest.approx(pauses_s, abs=2e-5)
    assert set(table["speaker"]) == {"slt"} and all(table["tree"]) and not warned


def test_ljspeech_pairs_its_folders_and_names_unknown_words(data):
    table, warned = extract(data / "ljspeech")
    assert len(set(table["utterance"])) == 100 and not warned
    assert table["flags"][table["word"].index("Sweynheim")] == ["unknown_word"]


def test_naija_trees_match_their_words_and_hold_no_pauses(data):
    table, _ = extract(sorted((data / "naija").glob("*.conllu"))[0])
    starts = [row for row, position in enumerate(table["position"]) if position == 0]
    for first, stop in pairwise(starts):
        words = table["word"][first:stop]
        assert len(list(match_tree(table["tree"][first], words).leaves())) == len(words)
        assert letters(table["text"][first]) == letters("".join(words))
    assert not any("#" in cell for name in ("tree", "text", "word", "punctuation") for cell in table[name])


def test_earnings_keeps_every_word_and_no_pause_between_its_sampled_sentences(data):
    table, warned = extract(data / "earnings-timings")
    assert (len(table["word"]), len(set(table["speaker"])), warned) == (79_049, 1015, "")
    assert {pause for pause, at in zip(table["pause_before_s"], table["position"], strict=True) if at == 0} <= {None, 0}


@pytest.fixture
def clip(data, tmp_path):
    """One sentence's audio alone, and the table that its TextGrid gives."""
    (tmp_path / "corpus").mkdir()
    shutil.copyfile(data / "arctic/slt/arctic_a0003.flac", tmp_path / "corpus/a.flac")
    return tmp_path / "corpus", extract(data / "arctic/slt/arctic_a0003.flac")[0]


def test_a_transcript_is_aligned_and_saved_for_the_next_run(clip):
    corpus, reference = clip
    write(corpus / "labels.csv", f'file,text\na,"{reference["text"][0]}"\n')
    table, _ = extract(corpus, save_textgrids=corpus / "aligned")
    assert table["end_s"] == pytest.approx(reference["end_s"], abs=0.12)
    assert (corpus / "aligned/a.TextGrid").exists() and extract(corpus)[0] == table


def test_a_tier_of_whole_phrases_is_aligned(clip):
    corpus, reference = clip
    write(corpus / "a.TextGrid", textgrid({"speech": [(reference["text"][0], 0.1, reference["end_s"][-1] + 0.1)]}))
    assert extract(corpus)[0]["end_s"] == pytest.approx(reference["end_s"], abs=0.12)


def test_a_transcript_that_does_not_fit_leaves_flagged_segments(clip):
    corpus, _ = clip
    write(corpus / "a.txt", "This is not what she said, and it goes on for far longer than she did. " * 5)
    table, warned = extract(corpus)
    assert set(table["word"]) == {None} and table["flags"][0] == ["not_aligned"] and "a.flac" in warned


def test_whispered_speech_is_kept_and_flagged(data):
    table, warned = extract(data / "voice-quality/whisper.flac")
    assert sum(table["duration_s"]) > 1 and table["flags"][0] == ["unvoiced"] and not warned


def test_align_model_times_a_transcript(clip):
    needs(WAV2VEC2)
    corpus, reference = clip
    write(corpus / "a.txt", reference["text"][0])
    table, warned = extract(corpus, align_model=WAV2VEC2)
    assert table["end_s"] == pytest.approx(reference["end_s"], abs=0.15) and not warned


def test_transcribe_gives_flagged_words(clip):
    needs(WHISPER)
    corpus, reference = clip
    table, warned = extract(corpus, transcribe=WHISPER)
    assert [word.lower() for word in table["word"][-3:]] == reference["word"][-3:] and not warned
    assert table["end_s"][-3:] == pytest.approx(reference["end_s"][-3:], abs=0.12)
    assert all(flags == ["transcribed"] for flags in table["flags"])
