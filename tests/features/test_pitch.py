import numpy as np
import pytest
import soxr
from features.sounds import RATE, VOWELS, cents, harmonics, noise, telephone, tone, vowel
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.peers import TRACKERS
from benchmarks.pitch_accuracy import add_noise, score_at
from prosodykit import ProsodyError
from prosodykit.corpus.audio import read_audio
from prosodykit.features import analyse, track_pitch
from prosodykit.features.pitch.praat_and_world import REFERENCE_TRACKERS

INSIDE = slice(4, -4)


def f0(samples, rate=RATE):
    return track_pitch(samples, rate).f0_hz


def agreement(one, other):
    """The share of frames that are unvoiced in both, or within 20 cents."""
    return np.mean((cents(one, other) < 20) | (np.isnan(one) & np.isnan(other)))


@pytest.fixture(scope="module")
def speech(data):
    return np.concatenate([read_audio(path)[0] for path in sorted((data / "arctic/slt").glob("*.flac"))[:14]])


@given(st.floats(62, 800), st.sampled_from(list(VOWELS)))
def test_a_steady_vowel_gives_its_f0(hertz, name):
    assert cents(f0(vowel(hertz, VOWELS[name]))[INSIDE], hertz).max() < 10


@pytest.mark.parametrize("hertz", [50, 55, 60])
def test_a_very_low_voice_is_not_taken_for_hum(hertz):
    assert cents(f0(vowel(hertz))[INSIDE], hertz).max() < 10


@pytest.mark.parametrize("hertz", [70, 100, 120, 150, 220, 440, 800])
def test_a_pure_tone_gives_its_frequency(hertz):
    assert cents(f0(tone(hertz))[INSIDE], hertz).max() < 5


@pytest.mark.parametrize("hertz", [80, 130, 220, 400])
@pytest.mark.parametrize("spoil", [telephone, lambda x: x + noise(0.6, 0.056), lambda x: np.clip(x, -0.05, 0.05)])
def test_f0_survives_a_telephone_noise_and_clipping(hertz, spoil):
    assert np.mean(cents(f0(spoil(vowel(hertz, VOWELS["e"])))[INSIDE], hertz) < 30) > 0.95


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 22254, 44100, 48000, 96000])
def test_a_glide_is_tracked_on_time_at_any_rate(rate):
    # Two octaves a second: each millisecond late costs 2.4 cents.
    pitch = track_pitch(harmonics(100 * 4 ** (np.arange(rate) / rate), rate), rate)
    errors = 1200 * np.log2(pitch.f0_hz / (100 * 4**pitch.times_s))[INSIDE]
    assert len(pitch.times_s) == 100
    assert abs(errors.mean()) < 2
    assert np.abs(errors).max() < 20


def test_uneven_creak_has_an_f0():
    rng = np.random.default_rng(0)
    periods = np.rint(RATE / 65 * np.exp(0.02 * rng.standard_normal(60))).astype(int)
    ring = np.exp(-np.arange(200) / 40) * (tone(600, 0.0125) + 0.5 * tone(1300, 0.0125))
    samples = np.concatenate([rng.uniform(0.6, 1) * np.pad(ring, (0, period - 200)) for period in periods])
    assert np.mean(cents(f0(samples)[INSIDE], 65) < 150) > 0.9


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(RATE),
        np.full(RATE, 0.3),
        0.3 + noise(1),
        noise(5, 0.1),
        np.cumsum(noise(5)),
        np.concatenate([np.zeros(RATE), np.full(RATE, 0.2)]),
        tone(50),
        tone(60) + noise(1, 0.003),
        tone(50) + tone(100, amplitude=0.05) + tone(150, amplitude=0.03),
        tone(60) + tone(180, amplitude=0.05) + tone(300, amplitude=0.03),
    ],
    ids=["silence", "DC", "DC and hiss", "white", "brown", "DC step", "50", "60", "50 and more", "60 and more"],
)
def test_no_voice_gives_no_f0(samples):
    assert np.isnan(f0(samples)).all()


@pytest.mark.parametrize(
    ("name", "lowest", "highest"), [("modal", 95, 125), ("breathy", 110, 135), ("falsetto", 450, 550)]
)
def test_real_voice_qualities(data, name, lowest, highest):
    assert lowest < np.nanmedian(f0(*read_audio(data / f"voice-quality/{name}.flac"))) < highest


def test_real_whisper_is_unvoiced(data):
    assert np.isfinite(f0(*read_audio(data / "voice-quality/whisper.flac"))).mean() < 0.01


@pytest.mark.parametrize("gain", [1e-5, 0.01, 32768])
def test_gain_changes_nothing(speech, gain):
    assert agreement(f0(speech * gain), f0(speech)) > 0.999


def test_a_dc_offset_changes_nothing(speech):
    assert agreement(f0(speech + 0.4), f0(speech)) > 0.999


@pytest.mark.parametrize("burst", [np.ones(3), 5 * vowel(350, seconds=0.3)], ids=["click", "laugh"])
def test_a_loud_event_spares_the_quiet_speech_around_it(speech, burst):
    quiet = 0.01 * speech
    loud, near = quiet.copy(), np.zeros(len(f0(quiet)), bool)
    for second in range(2, 40, 4):
        loud[second * RATE : second * RATE + len(burst)] += burst
        near[100 * second - 5 : 100 * second + len(burst) // 160 + 5] = True
    assert agreement(f0(loud)[~near], f0(quiet)[~near]) > 0.985


def test_hum_under_speech_is_ignored(speech):
    seconds = len(speech) / RATE
    hummed = f0(speech + tone(60, seconds, 0.1 * speech.std()) + tone(180, seconds, 0.03 * speech.std()))
    assert agreement(hummed, f0(speech)) > 0.93
    assert np.mean(hummed < 100) < 0.005


@pytest.mark.parametrize("mains", [50, 60.1])
@pytest.mark.parametrize(
    "amplitudes",
    [{k: k**-0.3 for k in range(1, 60)}, {2 * k: 1 / k for k in range(1, 12)}, {2: 1}],
    ids=["ground loop", "rectifier", "transformer"],
)
def test_a_buzz_in_a_pause_has_no_f0(speech, mains, amplitudes):
    paused = np.concatenate([speech[: 2 * RATE], np.zeros(3 * RATE), speech[RATE : 3 * RATE]])
    buzz = sum(tone(k * mains, 7, amplitude) for k, amplitude in amplitudes.items())
    tracked = f0(paused + 0.05 * speech.std() * buzz / buzz.std() + noise(7))
    assert np.isnan(tracked[205:495]).all()
    voiced = np.isfinite(f0(paused))
    assert agreement(tracked[voiced], f0(paused)[voiced]) > 0.9


@pytest.mark.parametrize("hertz", [100, 120])
def test_a_quiet_monotone_word_beside_a_loud_one_is_no_buzz(hertz):
    words = np.concatenate([vowel(hertz), np.zeros(RATE // 10), 0.1 * vowel(hertz), np.zeros(RATE // 10)])
    assert cents(f0(words + noise(1.4))[75:125], hertz).max() < 10


def test_a_list_of_whole_numbers_keeps_its_values():
    samples = np.rint(1000 * vowel(200))
    np.testing.assert_array_equal(analyse([samples.astype(int).tolist()], RATE).tracks, analyse([samples], RATE).tracks)


def test_a_clip_measures_the_same_inside_a_long_recording(speech):
    # It lies across the seam of two chunks.
    first, stop = 1450, 1750
    alone = analyse([speech[160 * first : 160 * stop]], RATE).tracks[:, 70:-70]
    np.testing.assert_allclose(analyse([speech], RATE).tracks[:, first + 70 : stop - 70], alone, rtol=2e-3, atol=1e-9)


@pytest.mark.parametrize("rate", [16000, 22050, 22254])
def test_block_sizes_change_nothing(speech, rate):
    samples = soxr.resample(speech, RATE, rate)
    blocks = np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=30)))
    whole, parts = analyse([samples], rate), analyse(iter(blocks), rate)
    assert parts.duration_s == len(samples) / rate
    assert abs(len(parts.times_s) - 100 * parts.duration_s) < 1.01
    np.testing.assert_array_equal(parts.tracks, whole.tracks)


@given(st.integers(0, 3000), st.sampled_from([8000, 11025, 16000, 44100]))
def test_any_short_signal_gets_a_frame_for_each_10_ms(length, rate):
    frames = analyse([noise(1)[:length]], rate)
    assert len(frames.times_s) == -(-length * 100 // rate)
    assert length < 2 or np.isfinite(frames.intensity_db).all()


def test_integers_columns_and_read_only_arrays_are_samples_too():
    samples = vowel(200).astype(np.float32)
    samples.flags.writeable = False
    expected = analyse([samples], RATE).intensity_db
    for form in ((samples * 32768).astype(np.int16), samples[:, None], samples.tolist(), np.repeat(samples, 2)[::2]):
        np.testing.assert_allclose(analyse([form], float(RATE)).intensity_db, expected, atol=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.append(noise(1), np.nan), RATE, "NaN"),
        (np.insert(noise(1), 5000, np.inf), RATE, "infinite"),
        (np.zeros((RATE, 2)), RATE, "one channel"),
        (noise(1), 16, "sample rate"),
    ],
)
def test_bad_input_is_named(samples, rate, cause):
    with pytest.raises(ProsodyError, match=cause):
        track_pitch(samples, rate)


@pytest.mark.parametrize(("snr_db", "share"), [(100, 1.0), (5, 0.6)])
def test_fewer_frame_errors_than_praat_against_a_laryngograph(data, snr_db, share):
    pytest.importorskip("parselmouth")
    paths, rng = sorted((data / "fda").glob("*.flac")), np.random.default_rng(0)
    clips = [add_noise(read_audio(path, sample_rate=RATE)[0], snr_db, rng) for path in paths]
    truths = [np.loadtxt(path.with_suffix(".f0ref")) for path in paths]

    def frame_error(name):
        tracks = list(map(TRACKERS[name](), clips))
        return min(score_at(offset / 1000, tracks, truths, 0.015).frame_error for offset in range(-10, 11, 2))

    assert frame_error("prosodykit") < share * frame_error("Parselmouth")


@pytest.mark.parametrize(("pitch", "module"), [("praat", "parselmouth"), ("world", "pyworld")])
def test_reference_trackers_stand_in(pitch, module):
    pytest.importorskip(module)
    # Longer than a chunk, and never twice the same.
    truth = 120 * 2 ** (np.arange(18 * RATE) / RATE / 18)
    samples = harmonics(truth)
    frames = analyse([samples], RATE, pitch=pitch)
    assert cents(frames.f0_hz, truth[80::160])[INSIDE].max() < 10
    assert np.isfinite(frames.timbre[INSIDE]).all()
    assert not np.array_equal(frames.f0_hz[INSIDE], analyse([samples], RATE).f0_hz[INSIDE])
    assert np.isnan(analyse([noise(0.005)], RATE, pitch=pitch).f0_hz).all()


@pytest.mark.parametrize("name", ["praat", "world"])
def test_a_reference_tracker_gives_in_windows_what_it_gives_the_whole(name, data):
    clips = [read_audio(path, sample_rate=11025)[0] for path in sorted((data / "arctic/slt").glob("*.flac"))[:24]]
    # The loud start decides what Praat takes for silence in the quiet windows after it.
    samples = np.concatenate([clips[0], *(0.15 * clip for clip in clips[1:])])
    assert len(samples) > 65 * 11025
    found = analyse(lambda: np.array_split(samples, 50), 11025, pitch=name).f0_hz
    whole = REFERENCE_TRACKERS[name](samples, 11025, len(found))
    assert np.isfinite(whole).mean() > 0.3
    assert np.isclose(found, whole, rtol=0.001, equal_nan=True).mean() >= 0.999


@pytest.mark.parametrize("form", ["list", "tensor"])
def test_lists_and_tensors_are_read_as_arrays_are(form):
    def convert(array):
        return array.tolist() if form == "list" else pytest.importorskip("torch").tensor(array, requires_grad=True)

    samples = vowel(200)
    for shaped in (samples, samples[None], samples[:, None]):
        np.testing.assert_array_equal(analyse(convert(shaped), RATE).tracks, analyse(samples, RATE).tracks)
    for stereo in (np.stack([samples, samples]), np.column_stack([samples, samples])):
        with pytest.raises(ProsodyError, match="one channel"):
            analyse(convert(stereo), RATE)
