"""Decoding each format, in whole or in part, and naming what cannot be decoded."""

import os
import sys

import numpy as np
import pytest
import soundfile
from audio_files import RATE, SWEEP, write_with_ffmpeg
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError
from prosodykit.corpus.audio import open_audio, read_audio

FORMATS = [
    ("a.wav", "WAV", "PCM_16", 1e-4),
    ("a.wav", "WAV", "PCM_24", 1e-6),
    ("a.wav", "WAV", "PCM_U8", 1e-2),
    ("a.wav", "WAV", "FLOAT", 1e-6),
    ("a.wav", "WAV", "ULAW", 3e-2),
    ("a.wav", "RF64", "PCM_16", 1e-4),
    ("a.w64", "W64", "PCM_16", 1e-4),
    ("a.flac", "FLAC", "PCM_16", 1e-4),
    ("a.aiff", "AIFF", "PCM_16", 1e-4),
    ("a.au", "AU", "PCM_16", 1e-4),
    ("a.sph", "NIST", "PCM_16", 1e-4),
    ("SA1.WAV", "NIST", "PCM_16", 1e-4),
    ("flac_by_another_name.wav", "FLAC", "PCM_16", 1e-4),
    ("a.ogg", "OGG", "VORBIS", 0.1),
    ("a.opus", "OGG", "OPUS", 0.1),
    ("a.mp3", "MP3", "MPEG_LAYER_III", 0.1),
]


@pytest.fixture(scope="module", params=FORMATS, ids=lambda form: "-".join(form[:3]))
def saved(request, tmp_path_factory):
    name, kind, subtype, tolerance = request.param
    path = tmp_path_factory.mktemp("audio") / name
    soundfile.write(path, SWEEP, RATE, subtype, format=kind)
    return path, tolerance


@pytest.fixture(scope="module")
def stereo(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "stereo.wav"
    soundfile.write(path, np.column_stack([SWEEP, -0.5 * SWEEP]), RATE)
    return path


def test_each_format_gives_back_its_samples(saved):
    path, tolerance = saved
    samples, rate = read_audio(path)
    assert (samples.dtype, rate, len(samples)) == (np.float32, RATE, len(SWEEP))
    assert np.abs(samples - SWEEP)[1000:-1000].max() < tolerance


def test_each_format_gives_a_span(saved):
    path, tolerance = saved
    samples = read_audio(path, start_s=8.5, end_s=9.0)[0]
    assert np.abs(samples - SWEEP[136_000:144_000]).max() < tolerance


def test_each_format_is_refused_when_cut_short(saved, tmp_path):
    whole, cut = saved[0].read_bytes(), tmp_path / saved[0].name
    cut.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(ProsodyError, match="truncated"):
        read_audio(cut)


def test_channels_are_chosen_or_mixed_and_can_be_read_again(stereo):
    with open_audio(stereo) as audio:
        assert (audio.sample_rate, audio.channels, audio.duration_s) == (RATE, 2, 10)
        for channel, gain in ((0, 1), (1, -0.5), (None, 0.25)):
            np.testing.assert_allclose(np.concatenate(list(audio.blocks(channel))), gain * SWEEP, atol=1e-4)
        with pytest.raises(ProsodyError, match="no channel 2"):
            next(audio.blocks(2))


@given(st.integers(0, 11 * RATE), st.integers(0, 11 * RATE))
def test_any_span_is_that_slice_of_the_whole(stereo, start, length):
    samples = read_audio(stereo, channel=0, start_s=start / RATE, end_s=(start + length) / RATE)[0]
    np.testing.assert_allclose(samples, SWEEP[start : start + length], atol=1e-4)


def test_resampling_keeps_the_signal(stereo):
    samples, rate = read_audio(stereo, channel=0, sample_rate=8000)
    assert rate == 8000
    np.testing.assert_allclose(samples[100:-100], SWEEP[::2][100:-100], atol=1e-3)


@pytest.mark.parametrize("coding", ["ulaw,embedded-shorten-v2.00", "pcm,embedded-wavpack-1.0"])
def test_a_sphere_coding_that_is_not_read_is_named_with_its_remedy(tmp_path, coding):
    fields = f"channel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 1\nsample_coding -s{len(coding)} {coding}"
    (tmp_path / "a.sph").write_bytes(f"NIST_1A\n   1024\n{fields}\nend_head\n".encode().ljust(2000))
    with pytest.raises(ProsodyError, match=rf"a\.sph.*'{coding}'.*sph2pipe"):
        open_audio(tmp_path / "a.sph")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "is empty"),
        ("a.wav", b"<html>Not found</html>" * 9, "cannot be read as audio"),
        ("a.mp3", b"<html>Not found</html>" * 9, "cannot be read as audio"),
        ("a.mp4", b"<html>Not found</html>" * 9, "cannot be read as audio|video"),
        ("a.flac", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        ("a.wav", None, "No such file"),
    ],
)
def test_what_is_not_audio_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ProsodyError, match=f"{name}.*({cause})"):
        open_audio(tmp_path / name)


@pytest.mark.parametrize(("samples", "cause"), [([], "no samples"), ([0, np.nan], "NaN"), ([np.inf, 0], "infinite")])
def test_useless_samples_are_named(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples), RATE, "FLOAT")
    with pytest.raises(ProsodyError, match=cause):
        read_audio(tmp_path / "a.wav")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_another_encoding_opens(stereo, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.wav")
    path.write_bytes(stereo.read_bytes())
    assert len(read_audio(path)[0]) == len(SWEEP)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.m4a", {}),
        ("a.mp4", {"video": True}),
        ("a.mkv", {"video": True, "codec": "flac", "late_s": 2}),
        ("a.mp4", {"video": True, "late_s": 2}),
        ("from_a_browser.wav", {"codec": "libopus", "kind": "webm"}),
    ],
)
def test_a_containers_sound_keeps_its_place_in_time(tmp_path, name, options):
    path, late_s = write_with_ffmpeg(tmp_path / name, **options), options.get("late_s", 0)
    with open_audio(path) as audio:
        assert audio.duration_s == pytest.approx(10 + late_s, abs=0.1)
    samples = read_audio(path, sample_rate=RATE, start_s=late_s + 3, end_s=late_s + 9)[0]
    assert np.corrcoef(samples, SWEEP[3 * RATE : 9 * RATE])[0, 1] > 0.95


@pytest.mark.parametrize("loud_first", [True, False])
def test_an_mp3_of_varying_bit_rate_and_no_stated_length_is_whole(tmp_path, loud_first):
    path, hiss = tmp_path / "a.mp3", np.random.default_rng(0).uniform(-0.5, 0.5, RATE)
    soundfile.write(path, np.concatenate([hiss, 0 * SWEEP] if loud_first else [0 * SWEEP, hiss]), RATE)
    content = path.read_bytes()
    path.write_bytes(content[content.index(b"\xff\xf3", content.index(b"Xing") + 150) :])
    with open_audio(path) as audio:
        assert audio.duration_s == pytest.approx(11, abs=0.2)
        assert sum(map(len, audio.blocks())) == round(audio.duration_s * RATE)


def test_a_silent_film_is_named(tmp_path):
    with pytest.raises(ProsodyError, match="no sound track"):
        open_audio(write_with_ffmpeg(tmp_path / "a.mp4", codec=None, video=True))


def test_video_without_the_extra_names_it(tmp_path, monkeypatch):
    (tmp_path / "a.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(99))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ProsodyError, match=r"a\.mp4.*\[video\]"):
        open_audio(tmp_path / "a.mp4")


def test_real_files_match_soundfiles_reading(data):
    for path in (data / "arctic/slt/arctic_a0001.flac", data / "arctic/bdl/arctic_a0001.opus"):
        np.testing.assert_allclose(read_audio(path)[0], soundfile.read(path)[0], atol=1e-6)
