"""Decoding video and AAC through FFmpeg."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from prosodykit.corpus.audio.base import BLOCK_FRAMES, LENGTH_SLACK_S, Audio, not_audio
from prosodykit.corpus.audio.concatenation import Piece
from prosodykit.errors import ProsodyError, import_extra


class FfmpegAudio(Audio):
    """The first sound track of a container, on the container's clock, which is the one that annotations use."""

    def __init__(self, path: str | Path, piece: Piece | None = None) -> None:
        self.path, self._piece = path, piece
        try:
            self._av: Any = import_extra("av", "video")
        except ProsodyError as error:
            raise ProsodyError(f"{path} is video or compressed audio that FFmpeg reads. {error}") from error
        try:
            with self._open() as container:
                if not container.streams.audio:
                    raise ProsodyError(f"{path} has no sound track. Give a recording that has one.")
                stream = container.streams.audio[0]
                if stream.codec_context is None:
                    raise not_audio(path, "FFmpeg has no decoder for its sound track")
                self.sample_rate, self.channels = stream.codec_context.rate, stream.codec_context.channels
                # Raw AAC has no stated length, only a guess from its bit rate.
                stated = stream.duration and container.format.name != "aac"
                late_s = float((stream.start_time or 0) * stream.time_base) - self._origin_s(container)
                self.duration_s = late_s + float(stream.duration * stream.time_base) if stated else 0.0
        except self._av.FFmpegError as error:
            raise not_audio(path, error.strerror) from error
        if not self.sample_rate:
            raise not_audio(path, "its sound track has no sample rate")
        self.duration_s = self.duration_s or sum(len(block) for block in self._decode(0)) / self.sample_rate

    def _open(self) -> Any:
        name, protocols = str(Path(self.path).absolute()), "file"
        if self._piece:
            name, protocols = f"subfile,,start,{self._piece.start},end,{self._piece.stop},,:{name}", "file,subfile"
        # A playlist under a video's name must not reach the network.
        opening = partial(self._av.open, name, options={"protocol_whitelist": protocols})
        try:
            return opening()
        except UnicodeDecodeError:
            # Older releases of PyAV refuse a tag that is not UTF-8. Newer ones read it, and lack this option.
            return opening(metadata_errors="replace")

    def _origin_s(self, container: Any) -> float:
        return (container.start_time or 0) / self._av.time_base

    def _packets(self) -> Iterator[np.ndarray]:
        with self._open() as container:
            stream = container.streams.audio[0]
            to_float = self._av.AudioResampler("flt", stream.codec_context.layout, self.sample_rate)
            origin_s, position = self._origin_s(container), 0
            for frame in container.decode(stream):
                # A track that starts late, or drops out, is filled with silence to keep later words in place.
                late = 0 if frame.time is None else round((frame.time - origin_s) * self.sample_rate) - position
                if late > 0.03 * self.sample_rate:
                    for done in range(0, late, BLOCK_FRAMES):
                        yield np.zeros((min(BLOCK_FRAMES, late - done), self.channels), np.float32)
                    position += late
                for converted in to_float.resample(frame):
                    position += converted.samples
                    yield converted.to_ndarray().reshape(-1, self.channels)

    def _decode(self, start: int) -> Iterator[np.ndarray]:
        position, given = 0, start
        held: list[np.ndarray] = []
        try:
            for packet in self._packets():
                if position + len(packet) > start:
                    held.append(packet[max(start - position, 0) :])
                position += len(packet)
                if position - given >= BLOCK_FRAMES:
                    yield np.concatenate(held)
                    held, given = [], position
        except (self._av.FFmpegError, ValueError) as error:
            raise self._cut_short(f"decoding fails after {position / self.sample_rate:.2f} s") from error
        self._check_length(position, LENGTH_SLACK_S)
        if held:
            yield np.concatenate(held)
