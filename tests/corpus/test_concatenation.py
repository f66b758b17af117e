"""Files that hold more sound than their first header states."""

import io
import struct

import numpy as np
import pytest
import soundfile
from audio_files import RATE, SWEEP, TIMES, encoded, without_count
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError
from prosodykit.corpus.audio import open_audio, read_audio


def with_size(wav, size):
    content, at = bytearray(wav), wav.index(b"data") + 4
    content[4:8], content[at : at + 4] = struct.pack("<I", min(size + at - 4, 2**32 - 1)), struct.pack("<I", size)
    return content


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
