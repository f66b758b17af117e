"""A prosody space: the encoder that `prosodykit pretrain` learns, with what turns audio into its input.

Tracks are float32 [10 ms frames, channels]: the six timbre features, with F0, F1 and F2 in semitones. NaN is unvoiced.
The SNR is never NaN, so a frame whose channels are all missing can only be a masked one.

With smoothing, F1 and F2 are running means, under a Gaussian whose SD is `smoothing_s`. F0 and the peak's power are
relative to theirs, which follow as two more channels.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d

from prosodykit import __version__
from prosodykit.encoders.bins import Bins
from prosodykit.encoders.devices import best_device
from prosodykit.encoders.frozen.states import cached_states
from prosodykit.encoders.prosody import ProsodyEncoder
from prosodykit.errors import ProsodyError
from prosodykit.features.frames import F0, F1, F2, FRAME_RATE_HZ, PEAK_POWER, PEAK_WIDTH, SNR
from prosodykit.model_folders import opened_manifest, write_manifest
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.clips import SAMPLE_RATE, Clip, clips_digest

FORMAT_VERSION = 1
SPACE_FILE = "space.json"
F0_LEVEL, POWER_LEVEL = SNR + 1, SNR + 2

_FORMAT = "prosodykit-space"
_LOWEST_SNR_DB = -9.5
_STEADY_WIDTH_HZ = 37.5
_REMEDY = "Give a folder that `prosodykit pretrain TABLE OUT_DIR` wrote."


def read_tracks(clip: Clip, smoothing_s: float) -> tuple[np.ndarray, float]:
    """The tracks around a clip's spans, and the time at which the first frame starts."""
    from prosodykit.features import analyse

    samples, start_s = clip.read()
    tracks = analyse(samples, SAMPLE_RATE).timbre.copy()
    tracks[:, [F0, F1, F2]] = 12 * np.log2(tracks[:, [F0, F1, F2]])
    # Most widths lie within a hertz or two of a steady tone's, and a few are twice as large.
    tracks[:, PEAK_WIDTH] = np.arcsinh(tracks[:, PEAK_WIDTH] - _STEADY_WIDTH_HZ)
    tracks[:, SNR] = np.nan_to_num(tracks[:, SNR], nan=_LOWEST_SNR_DB)
    return _split_levels(tracks, smoothing_s) if smoothing_s else tracks, start_s


def _split_levels(tracks: np.ndarray, smoothing_s: float) -> np.ndarray:
    """Running means keep a voice's formants and lose its vowels. About them, contours look alike in any voice."""
    values = tracks[:, [F1, F2, F0, PEAK_POWER]]
    parts = np.stack([np.nan_to_num(values), ~np.isnan(values)])
    totals, weights = gaussian_filter1d(parts, smoothing_s * FRAME_RATE_HZ, axis=1, mode="constant")
    levels = totals / np.where(weights > 0, weights, np.nan)
    tracks[:, [F1, F2]] = levels[:, :2]
    tracks[:, [F0, PEAK_POWER]] -= levels[:, 2:]
    return np.hstack([tracks, levels[:, 2:]])


@dataclass(frozen=True)
class ProsodySpace:
    """The encoder reads one frame every `step_s`, through `bins`."""

    encoder: ProsodyEncoder
    bins: Bins
    step_s: float
    smoothing_s: float

    @classmethod
    def load(cls, folder: str | Path) -> "ProsodySpace":
        if not is_prosody_space(folder):
            raise ProsodyError(f"{folder} is not a pretrained prosody space: it has no valid {SPACE_FILE}. {_REMEDY}")
        with opened_manifest(Path(folder, SPACE_FILE), _REMEDY, FORMAT_VERSION) as (stored, _):
            bins = Bins.of(stored["bins"]["origins"], stored["bins"]["steps"])
            encoder = ProsodyEncoder.load_whole(Path(folder), _REMEDY)
            return cls(encoder, bins, float(stored["step_s"]), float(stored["smoothing_s"]))

    def save(self, folder: str | Path) -> None:
        """Write the encoder as transformers does, and the rest as JSON."""
        self.encoder.save_whole(Path(folder))
        stored = {"format": _FORMAT, "step_s": self.step_s, "smoothing_s": self.smoothing_s, "bins": asdict(self.bins)}
        write_manifest(Path(folder, SPACE_FILE), stored, FORMAT_VERSION)

    def frame_states(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The encoder's states around the clip's spans, as [steps, width], and the time of each."""
        tracks, start_s = read_tracks(clip, self.smoothing_s)
        frames = np.arange(0.5, len(tracks), self.step_s * FRAME_RATE_HZ).astype(int)
        with torch.no_grad():
            bins = torch.from_numpy(self.bins(tracks[frames])).to(self.encoder.device)
            states = self.encoder(bins[None]).last_hidden_state[0]
        return states.float().cpu().numpy(), start_s + (frames + 0.5) / FRAME_RATE_HZ

    def span_states(self, clip: Clip) -> np.ndarray:
        """[spans, width]: the mean state in each span, or the nearest for one too short to hold any.

        A span with no times, or past the end of the audio, gets NaN.
        """
        means = np.full((len(clip.spans_s), self.encoder.config.hidden_size), np.nan, np.float32)
        if (timed := np.isfinite(clip.spans_s).all(1)).any():
            states, times_s = self.frame_states(clip)
            for span in np.flatnonzero(timed & (clip.spans_s[:, 0] < times_s[-1] + self.step_s)):
                first, stop = np.searchsorted(times_s, clip.spans_s[span])
                nearest = np.abs(times_s - clip.spans_s[span].mean()).argmin()
                means[span] = states[first:stop].mean(0) if stop > first else states[nearest]
        return means


def is_prosody_space(folder: str | Path) -> bool:
    """Whether `prosodykit pretrain` wrote this folder. A hub name or any other path gives False."""
    try:
        stored = json.loads(Path(folder, SPACE_FILE).read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(stored, dict) and stored.get("format") == _FORMAT


def space_states(clips: Sequence[Clip], folder: str | Path, *, progress: Progress = SILENT) -> np.ndarray:
    """float16 [spans of all clips, width]: each clip's `span_states`, cached by the content of model and audio."""
    space = ProsodySpace.load(folder)
    space.encoder.to(best_device())
    model = (Path(folder, name).read_bytes() for name in (SPACE_FILE, "config.json", "model.safetensors"))
    return cached_states(
        "space",
        [__version__, *model, clips_digest(clips)],
        ((number, space.span_states(clip)) for number, clip in enumerate(clips)),
        sizes=[len(clip.spans_s) for clip in clips],
        row_shape=(space.encoder.config.hidden_size,),
        title=f"Encoding audio with {folder}",
        progress=progress,
    )
