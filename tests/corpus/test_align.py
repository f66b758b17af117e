from itertools import groupby, product

import numpy as np
import pytest
from models import WAV2VEC2, WHISPER, needs

from prosodykit.corpus import read_textgrid
from prosodykit.corpus.align import align_words, ctc, sphinx, transcribe
from prosodykit.corpus.audio import read_audio
from prosodykit.corpus.trees import letters
from prosodykit.errors import ProsodyError

RATE = 16_000


@pytest.fixture(scope="module")
def clips(data):
    """LJSpeech clips as samples, words and the Montreal Forced Aligner's times."""
    found = []
    for number in range(1, 11):
        tier = read_textgrid(data / f"ljspeech/aligned/LJ001-{number:04}.TextGrid")[0]
        spoken = [index for index, label in enumerate(tier.labels) if label not in ("", "sil", "sp")]
        samples, _ = read_audio(data / f"ljspeech/wavs/LJ001-{number:04}.flac", sample_rate=RATE)
        found.append((samples, [tier.labels[i] for i in spoken], np.array([tier.starts_s, tier.ends_s])[:, spoken]))
    return found


def joined(clips):
    offsets_s = np.cumsum([0] + [len(samples) / RATE for samples, _, _ in clips])
    times = np.hstack([clip[2] + offset_s for clip, offset_s in zip(clips, offsets_s, strict=False)])
    return np.concatenate([clip[0] for clip in clips]), [word for clip in clips for word in clip[1]], times


def test_edges_lie_near_mfa_s(clips):
    errors = np.hstack([np.array(align_words(samples, words)) - times for samples, words, times in clips[:5]])
    assert np.abs(errors).mean() < 0.025


def test_a_number_is_aligned_as_it_is_spoken(clips):
    samples, words, times = clips[6]
    assert words[-3:] == ["fourteen", "fifty", "five"]
    starts_s, ends_s = align_words(samples, [*words[:-3], "--", "1455,"])
    assert (starts_s[-1], ends_s[-1]) == pytest.approx((times[0, -3], times[1, -1]), abs=0.05)
    assert np.isnan(starts_s[-2])


@pytest.mark.parametrize("pause_s", [0.15, 3.0])
def test_a_planted_pause_is_a_gap(clips, pause_s):
    samples, words, times = clips[1]
    cut = round(times[0, 3] * RATE)
    starts_s, ends_s = align_words(np.insert(samples, cut, np.zeros(round(pause_s * RATE))), words)
    assert starts_s[1:] - ends_s[:-1] == pytest.approx([0, 0, pause_s], abs=0.05)


def test_times_depend_on_neither_earlier_clips_nor_level(clips):
    samples, words, _ = clips[1]
    before = sphinx.align(samples, words)
    sphinx.align(*clips[7][:2])
    np.testing.assert_array_equal(sphinx.align(samples, words), before)
    np.testing.assert_array_equal(sphinx.align(samples / 64, words), before)


def test_the_cache_is_keyed_by_audio_and_words(clips, monkeypatch):
    samples, words, _ = clips[7]
    first = align_words(samples, words)
    monkeypatch.setattr(sphinx, "align", lambda *_: 1 / 0)
    np.testing.assert_array_equal(align_words(samples.copy(), words), first)
    for changed in [(samples[1:], words), (samples, [*words[:-1], "passed"])]:
        with pytest.raises(ZeroDivisionError):
            align_words(*changed)


def test_a_transcript_that_does_not_fit_is_refused(clips):
    samples, words, _ = clips[3]
    noise = np.random.default_rng(0).normal(0, 0.1, len(samples))
    for case in [(samples, clips[5][1]), (samples, words[:3]), (samples[:RATE], words), (noise, words)]:
        with pytest.raises(ProsodyError, match="does not fit"):
            align_words(*case)


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(RATE), np.full(RATE, np.nan), np.ones((RATE, 2))])
def test_unusable_audio_is_refused(samples):
    with pytest.raises(ProsodyError, match="the audio is"):
        align_words(samples, ["hello"])


@pytest.mark.parametrize("name", ["05-02-01-01-06", "06-02-01-02-06", "05-02-01-01-01"])
def test_shouting_aligns(data, name):
    samples, _ = read_audio(data / f"ravdess/Actor_{name[-2:]}/03-01-{name}.flac", sample_rate=RATE)
    starts_s, ends_s = align_words(samples, ["Kids", "are", "talking", "by", "the", "door."])
    loud_s = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max())[[0, -1]] / RATE
    assert (ends_s > starts_s).all()
    assert (starts_s[0], ends_s[-1]) == pytest.approx(loud_s, abs=0.3)


def test_a_long_recording_recovers_from_untranscribed_speech(clips):
    samples, words, times = joined(clips)
    first = sum(len(clip[1]) for clip in clips[:5])
    kept = np.delete(np.arange(len(words)), np.arange(first, first + len(clips[5][1])))
    found = np.array(align_words(samples, [words[index] for index in kept]))
    assert np.isnan(found[0]).mean() < 0.08
    assert np.nanmean(np.abs(found - times[:, kept])) < 0.03
    edges = found.T[~np.isnan(found[0])].ravel()
    assert (np.diff(edges) >= 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_ctc_path_is_the_cheapest_of_all_that_spell_the_text(seed):
    costs = np.random.default_rng(seed).random((7, 3))
    labels = np.array([0, 1, 0, 1, 0, 2, 0])
    paths = (p for p in product(range(3), repeat=7) if [label for label, _ in groupby(p) if label] == [1, 1, 2])
    assert tuple(labels[ctc._viterbi(costs, labels, 0)]) == min(paths, key=lambda p: costs[range(7), p].sum())


def test_the_ctc_band_follows_a_long_text():
    labels = np.zeros(6001, int)
    labels[1::2] = np.random.default_rng(0).integers(1, 20, 3000)
    planted = np.repeat(np.arange(len(labels)), np.random.default_rng(1).integers(1, 4, len(labels)))
    costs = 5.0 * (np.arange(20) != labels[planted, None])
    np.testing.assert_array_equal(ctc._viterbi(costs, labels, 0), planted)


def test_wav2vec2(clips, monkeypatch):
    needs(WAV2VEC2)
    monkeypatch.setattr(ctc, "_CHUNK_S", 5)
    samples, words, times = clips[6]
    found = np.array(align_words(samples, [*words[:-3], "1455"], model=WAV2VEC2))
    assert np.abs(found[:, :-1] - times[:, :-3]).mean() < 0.05
    assert found[:, -1] == pytest.approx([times[0, -3], times[1, -1]], abs=0.15)
    with pytest.raises(ProsodyError, match="does not fit"):
        align_words(clips[1][0], clips[7][1], model=WAV2VEC2)
    with pytest.raises(ProsodyError, match="none of the transcript's letters"):
        align_words(samples, ["Это", "дом"], model=WAV2VEC2)


def test_whisper(clips):
    needs(WHISPER)
    assert letters(transcribe(clips[1][0], WHISPER)) == "inbeingcomparativelymodern"
    assert transcribe(np.zeros(RATE), WHISPER) == ""


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(ProsodyError, match="did not load"):
        transcribe(np.zeros(RATE), str(tmp_path))
