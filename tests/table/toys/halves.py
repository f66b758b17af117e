"""A measure in plain NumPy: the median F0 of each half of a span."""

import numpy as np


def measure(spans):
    for span, frames in spans.inside():
        for half, f0_hz in enumerate(np.array_split(spans.frames.f0_hz[frames], 2)):
            if np.isfinite(f0_hz).any():
                spans["halves_hz"][span, half] = np.nanmedian(f0_hz)
