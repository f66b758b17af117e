"""Intensity, formants and the timbre tracks."""

import numpy as np
import pytest
from features.sounds import RATE, VOWELS, noise, tone, vowel

from prosodykit.corpus.audio import read_audio
from prosodykit.features import TIMBRE_TRACKS, analyse

# A sine of amplitude 0.1, on Praat's scale.
TONE_DB = 10 * np.log10(0.005 / 4e-10)


def track(samples, name):
    return np.nanmedian(analyse([samples], RATE).timbre[:, TIMBRE_TRACKS.index(name)])


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100])
def test_intensity_counts_every_frequency_and_no_dc(rate):
    for hertz in (200, 0.45 * rate):
        levels = analyse([0.5 + tone(hertz, rate=rate)], rate).intensity_db
        np.testing.assert_allclose(levels[4:-4], TONE_DB, atol=0.05)


def test_digital_silence_has_no_intensity():
    assert np.isnan(analyse([np.full(RATE, 0.25)], RATE).intensity_db).all()


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 48000])
@pytest.mark.parametrize("name", VOWELS)
@pytest.mark.parametrize("hertz", [90, 125])
def test_a_synthetic_vowels_formants_are_recovered(rate, name, hertz):
    frames = analyse([vowel(hertz, VOWELS[name], rate=rate)], rate)
    assert np.nanmedian(frames.f1_hz) == pytest.approx(VOWELS[name][0], rel=0.1)
    assert np.nanmedian(frames.f2_hz) == pytest.approx(VOWELS[name][1], rel=0.05)


def test_the_peaks_power_is_the_fundamentals_alone():
    assert track(tone(200) + tone(400, amplitude=0.15), "peak_power_db") == pytest.approx(TONE_DB, abs=0.2)


def test_the_peak_is_as_narrow_as_its_window_allows_until_f0_moves():
    # The equivalent noise bandwidth of a 40 ms Hann window.
    assert track(tone(200), "peak_width_hz") == pytest.approx(37.5, abs=0.5)
    assert track(vowel(np.linspace(200, 500, RATE // 5)), "peak_width_hz") > 42


def test_snr_falls_with_the_noise():
    quiet, loud = (track(vowel(150) + noise(0.6, level), "snr_db") for level in (0.03, 0.095))
    assert quiet - loud == pytest.approx(10, abs=2)


@pytest.mark.parametrize("path", ["arctic/slt/arctic_a0003.flac", "arctic/bdl/arctic_a0003.opus", "fda/sb001.flac"])
def test_frames_agree_with_praat(data, path):
    parselmouth = pytest.importorskip("parselmouth")
    samples, rate = read_audio(data / path)
    sound, frames = parselmouth.Sound(samples, rate), analyse([samples], rate)
    intensity, formants = sound.to_intensity(time_step=0.001), sound.to_formant_burg()
    theirs = np.interp(frames.times_s, intensity.xs(), intensity.values[0])
    assert np.percentile(np.abs(frames.intensity_db - theirs)[4:-4], 95) < 0.5
    for number, ours in ((1, frames.f1_hz), (2, frames.f2_hz)):
        theirs = np.array([formants.get_value_at_time(number, time_s) for time_s in frames.times_s])
        assert np.nanmedian(np.abs(ours / theirs - 1)) < 0.03
