"""Reading audio as float32 samples, with full scale at 1, a block at a time.

A file is known by its content, not its name. libsndfile reads what it can, and FFmpeg (the `video` extra) the rest.
Channels count from 0.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from prosodykit.corpus.audio.base import Audio, first_bytes, not_audio
from prosodykit.corpus.audio.concatenation import Piece, find_pieces
from prosodykit.corpus.audio.ffmpeg import FfmpegAudio
from prosodykit.corpus.audio.joined import JoinedAudio
from prosodykit.corpus.audio.sndfile import SndfileAudio
from prosodykit.corpus.audio.wav import plain_wav
from prosodykit.errors import ProsodyError

__all__ = ["AUDIO_SUFFIXES", "FFMPEG_SUFFIXES", "Audio", "is_plain", "open_audio", "read_audio"]

FFMPEG_SUFFIXES = {
    *(".aac", ".ac3", ".amr", ".ape", ".m4a", ".m4b", ".mka", ".mp2", ".wma", ".wv"),
    *(".3gp", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"),
}
AUDIO_SUFFIXES = FFMPEG_SUFFIXES | {
    *(".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".nist"),
    *(".oga", ".ogg", ".opus", ".rf64", ".sph", ".w64", ".wav"),
}
# MP4, WebM (browsers record it, whatever name they are given), FLAC or Speex in Ogg, and shorten-compressed SPHERE.
_FOR_FFMPEG = re.compile(rb"....ftyp|\x1aE\xdf\xa3|OggS.{24}(\x7fFLAC|Speex)|.*embedded-shorten", re.DOTALL)
_SPHERE_CODING = re.compile(rb"\nsample_coding -s\d+ ([\w-]+,[\w.-]+)")


def is_plain(path: str | Path) -> bool:
    """Whether `open_audio` reads this file with no native decoder, so that nothing in it can crash the process."""
    if audio := plain_wav(path):
        audio.close()
    return audio is not None


def open_audio(path: str | Path) -> Audio:
    """Open a recording, or say what is wrong with it."""
    if audio := plain_wav(path):
        return audio
    head = first_bytes(path)
    pieces, open_piece = find_pieces(path, head), partial(_open_piece, path, head)
    audio = JoinedAudio(path, pieces, open_piece) if len(pieces) > 1 else open_piece(*pieces)
    if not audio.duration_s:
        audio.close()
        raise ProsodyError(f"{path} holds no samples. Record or export it again.")
    return audio


def _open_piece(path: str | Path, head: bytes, piece: Piece | None = None) -> Audio:
    try:
        return SndfileAudio(path, piece)
    except soundfile.LibsndfileError as error:
        if not head:
            raise ProsodyError(f"{path} is empty (0 bytes). Copy or export it again.") from error
        if head.startswith(b"version https://git-lfs"):
            raise ProsodyError(f"{path} is a Git LFS pointer, not the audio. Run: git lfs pull") from error
        if (coding := _SPHERE_CODING.search(head)) and not coding[1].startswith(b"pcm,embedded-shorten"):
            raise ProsodyError(
                f"{path} is SPHERE audio in the coding '{coding[1].decode()}', which is not read. "
                "Convert it with LDC's sph2pipe: sph2pipe -p -f wav IN.sph OUT.wav"
            ) from error
        if not _FOR_FFMPEG.match(head) and Path(path).suffix.lower() not in FFMPEG_SUFFIXES:
            raise not_audio(path, "its content is in no known audio format, or its header is damaged") from error
    return FfmpegAudio(path, piece)


def read_audio(
    path: str | Path,
    *,
    channel: int | None = None,
    sample_rate: int | None = None,
    start_s: float = 0.0,
    end_s: float | None = None,
) -> tuple[np.ndarray, int]:
    """Mono samples from `start_s` to `end_s` (or the end, if that comes first), and their rate."""
    if not (start_s >= 0 and (end_s is None or end_s >= start_s)):
        raise ProsodyError(f"{path}: {start_s} to {end_s} s is no span of time. Give 0 <= start <= end.")
    with open_audio(path) as audio:
        return audio.read(channel, sample_rate, start_s, end_s), sample_rate or audio.sample_rate
