"""One sweep, and ways to save it."""

import io

import numpy as np
import pytest
import soundfile

RATE = 16000
# Longer than a block, and a sweep, so that any slip in time shows.
TIMES = np.arange(10 * RATE) / RATE
SWEEP = 0.5 * np.sin(2 * np.pi * (150 * TIMES + 20 * TIMES**2))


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


def encoded(samples, kind, subtype=None, rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def without_count(mp3):
    return mp3[mp3.index(mp3[:2], mp3.index(b"Xing") + 150) :]
