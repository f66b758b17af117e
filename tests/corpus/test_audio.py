import io
import os
import struct
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError
from prosodykit.corpus.audio import open_audio, read_audio

RATE = 16000
# Longer than a block, and a sweep, so that any slip in time shows.
TIMES = np.arange(10 * RATE) / RATE
SWEEP = 0.5 * np.sin(2 * np.pi * (150 * TIMES + 20 * TIMES**2))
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


def write_with_ffmpeg(path, *, codec="aac", kind=None, late_s=0, video=False):
    av = pytest.importorskip("av")
    with av.open(str(path), "w", format=kind) as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        sound = container.add_stream(codec, rate=RATE, layout="mono") if codec else None
        if picture:
            for _ in range(10 + late_s):
                container.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
            container.mux(picture.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(SWEEP[None].astype(np.float32), "flt", "mono")
            frame.sample_rate, frame.pts = RATE, late_s * RATE
            container.mux([*sound.encode(frame), *sound.encode()])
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


def encoded(samples, kind, subtype=None, rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def with_size(wav, size):
    content, at = bytearray(wav), wav.index(b"data") + 4
    content[4:8], content[at : at + 4] = struct.pack("<I", min(size + at - 4, 2**32 - 1)), struct.pack("<I", size)
    return content


def without_count(mp3):
    return mp3[mp3.index(mp3[:2], mp3.index(b"Xing") + 150) :]


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000, 2_000_000_000, 0x3FFFFFFF, 0, 48_000])
@pytest.mark.parametrize(
    ("kind", "subtype"), [("WAV", "PCM_16"), ("WAVEX", "PCM_24"), ("WAV", "FLOAT"), ("WAV", "ULAW")]
)
def test_a_wav_whose_size_was_never_filled_in_is_whole(tmp_path, size, kind, subtype):
    (tmp_path / "a.wav").write_bytes(with_size(encoded(SWEEP, kind, subtype), size))
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav")[0], SWEEP, atol=0.03)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", start_s=9)[0], SWEEP[9 * RATE :], atol=0.03)


@given(st.integers(0, 9 * RATE), st.sampled_from(["PCM_16", "PCM_U8"]))
def test_a_wav_is_whole_wherever_its_header_went_stale(tmp_path_factory, frames, subtype):
    path = tmp_path_factory.getbasetemp() / "stale.wav"
    path.write_bytes(with_size(encoded(SWEEP, "WAV", subtype), frames * (1 + (subtype == "PCM_16"))))
    with open_audio(path) as audio:
        assert audio.duration_s == 10


@pytest.mark.parametrize("stated_s", [0, 3])
@pytest.mark.parametrize("kind", ["AIFF", "RF64", "W64", "CAF", "AU"])
def test_other_formats_are_whole_behind_a_stale_header(tmp_path, kind, stated_s):
    early, whole = (encoded(samples, kind, "PCM_16") for samples in (SWEEP[: stated_s * RATE], SWEEP))
    (tmp_path / "a.wav").write_bytes(early + whole[len(early) :])
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav")[0], SWEEP, atol=1e-3)


@pytest.mark.parametrize("after", [b"LIST\0\x20\0\0", b"id3 \0\x20\0\0", b"ID3\3\0\0\0\0"])
def test_a_large_tag_after_a_wavs_sound_is_not_sound(tmp_path, after):
    (tmp_path / "a.wav").write_bytes(encoded(SWEEP, "WAV") + after + b"\x7f" * 0x2000)
    assert len(read_audio(tmp_path / "a.wav")[0]) == len(SWEEP)


def test_a_notice_after_an_aiffs_sound_is_not_sound(tmp_path):
    (tmp_path / "a.aiff").write_bytes(encoded(SWEEP, "AIFF") + b"(c) \0\0\x08\0" + b"x" * 0x800)
    assert len(read_audio(tmp_path / "a.aiff")[0]) == len(SWEEP)


def test_a_wav_cut_short_says_how_much_is_lost(tmp_path):
    (tmp_path / "a.wav").write_bytes(encoded(SWEEP, "WAV")[: -8 * RATE])
    with pytest.raises(ProsodyError, match=r"4\.00 s of it is lost"):
        open_audio(tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("kind", "subtype", "between"),
    [
        ("MP3", None, b""),
        ("MP3", None, b"TAG" + bytes(125) + b"ID3\3\0\0\0\0\x10\0" + b"\xff\xfb\x90\0" * 512),
        ("OGG", "VORBIS", b""),
        ("OGG", "OPUS", b""),
        ("WAV", "PCM_16", b""),
        ("FLAC", None, b""),
        ("FLAC", "PCM_24", b"TAG" + bytes(125)),
        *((kind, "PCM_16", b"") for kind in ("AIFF", "RF64", "CAF", "AU")),
    ],
    ids=["mp3", "tagged mp3", "vorbis", "opus", "wav", "flac", "tagged flac", "aiff", "rf64", "caf", "au"],
)
@pytest.mark.parametrize("short_bytes", [0, 1 << 30], ids=["mapped", "read"])
def test_files_joined_end_to_end_give_all_their_sound(tmp_path, monkeypatch, kind, subtype, between, short_bytes):
    monkeypatch.setattr("prosodykit.corpus.audio.concatenation._SHORT_BYTES", short_bytes)
    path, parts = tmp_path / f"a.{kind.lower()}", np.split(SWEEP, [2 * RATE, 7 * RATE])
    path.write_bytes(between.join(encoded(part, kind, subtype) for part in parts))
    samples = read_audio(path)[0]
    assert len(samples) == len(SWEEP)
    assert np.corrcoef(samples, SWEEP)[0, 1] > 0.99
    np.testing.assert_allclose(read_audio(path, start_s=6.5, end_s=8)[0], samples[104_000:128_000], atol=0.05)


def test_a_flac_joined_to_itself_is_read_twice(tmp_path):
    (tmp_path / "a.flac").write_bytes(encoded(SWEEP[:RATE], "FLAC") * 2)
    np.testing.assert_allclose(read_audio(tmp_path / "a.flac")[0], np.tile(SWEEP[:RATE], 2), atol=1e-4)


@pytest.mark.parametrize("counted", [(True, False), (False, True), (False, False)])
@pytest.mark.parametrize("rate", [RATE, 2 * RATE])
def test_joined_mp3s_need_not_state_their_lengths(tmp_path, counted, rate):
    parts = [encoded(SWEEP, "MP3"), encoded(SWEEP, "MP3", rate=rate)]
    bare = [part if keeps else without_count(part) for part, keeps in zip(parts, counted, strict=True)]
    (tmp_path / "a.mp3").write_bytes(b"".join(bare))
    samples, found_rate = read_audio(tmp_path / "a.mp3")
    assert len(samples) / found_rate == pytest.approx(10 + 10 * RATE / rate, abs=0.25)
    assert samples[-rate:].std() == pytest.approx(SWEEP.std(), rel=0.1)


@pytest.mark.parametrize(("form", "codec", "suffix"), [("mp4", "aac", "m4a"), ("ogg", "flac", "oga")])
def test_joined_files_that_only_ffmpeg_reads(tmp_path, form, codec, suffix):
    av = pytest.importorskip("av")
    with av.open(file := io.BytesIO(), "w", format=form) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(SWEEP[None].astype(np.float32), format="flt", layout="mono")
        frame.rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    (path := tmp_path / f"a, b.{suffix}").write_bytes(file.getvalue().replace(b"isom", b"is\xe9m") * 2)
    samples = read_audio(path)[0]
    assert len(samples) / RATE == pytest.approx(20, abs=0.25)
    assert samples[-5 * RATE :].std() == pytest.approx(SWEEP.std(), rel=0.1)


def test_joined_files_may_differ_in_rate_and_channels(tmp_path):
    first, second = SWEEP[: 4 * RATE : 2], np.outer(SWEEP[4 * RATE :], [1, 0])
    (tmp_path / "a.ogg").write_bytes(encoded(first, "OGG", rate=RATE // 2) + encoded(second, "OGG"))
    left, right = (read_audio(tmp_path / "a.ogg", channel=channel)[0] for channel in (0, 1))
    assert np.corrcoef(left, SWEEP)[0, 1] > 0.99
    assert np.corrcoef(right, SWEEP * (TIMES < 4))[0, 1] > 0.99


def test_joined_files_with_absurdly_different_rates_are_refused(tmp_path):
    (tmp_path / "a.aiff").write_bytes(encoded(SWEEP, "AIFF") + encoded(SWEEP, "AIFF", rate=2))
    with pytest.raises(ProsodyError, match="2 and 16,000 Hz"):
        open_audio(tmp_path / "a.aiff")


def test_a_joined_file_that_cannot_be_decoded_is_reported_with_its_length(tmp_path):
    ogg = encoded(SWEEP, "OGG")
    (tmp_path / "a.ogg").write_bytes(ogg + ogg.replace(b"vorbis", b"xxxxxx"))
    with pytest.raises(ProsodyError, match=r"about 10\.0 s, after 10\.00 s"):
        open_audio(tmp_path / "a.ogg")


@pytest.mark.parametrize("coding", ["ulaw,embedded-shorten-v2.00", "pcm,embedded-wavpack-1.0"])
def test_a_sphere_coding_that_is_not_read_is_named_with_its_remedy(tmp_path, coding):
    fields = f"channel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 1\nsample_coding -s{len(coding)} {coding}"
    (tmp_path / "a.sph").write_bytes(f"NIST_1A\n   1024\n{fields}\nend_head\n".encode().ljust(2000))
    with pytest.raises(ProsodyError, match=rf"a\.sph.*'{coding}'.*sph2pipe"):
        open_audio(tmp_path / "a.sph")


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("before", [b"", b"LIST\5\0\0\0INFOx\0", b"JUNK\2\0\0\0xx"])
@pytest.mark.parametrize("after", [b"", b"JUNK\4\0\0\0loud"])
def test_a_wavs_other_chunks_are_not_sound(tmp_path, channels, before, after):
    path, written = tmp_path / "a.wav", np.random.default_rng(0).integers(-32768, 32768, (999, channels), np.int16)
    soundfile.write(path, written, RATE)
    content = path.read_bytes()
    content = content[8:36] + before + content[36:] + after
    path.write_bytes(b"RIFF" + struct.pack("<I", len(content)) + content)
    np.testing.assert_array_equal(read_audio(path, channel=channels - 1)[0], written[:, -1] / 32768)


@pytest.mark.parametrize("stated", [0, 1, RATE, 10 * RATE - 1])
@pytest.mark.parametrize(("repeats", "rate"), [(1, RATE), (4, 11_025)])
def test_a_flac_that_states_no_length_or_too_little_is_whole(tmp_path, stated, repeats, rate):
    path = tmp_path / "piped.flac"
    soundfile.write(path, np.tile(SWEEP, repeats), rate)
    content = bytearray(path.read_bytes())
    content[22:26] = stated.to_bytes(4)
    path.write_bytes(content)
    with open_audio(path) as audio:
        assert audio.duration_s == repeats * len(SWEEP) / rate
        assert sum(map(len, audio.blocks())) == repeats * len(SWEEP)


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
