"""A measure in plain NumPy: the median F0 of each half of a span."""

import numpy as np


def measure(spans):
    for span, frames in spans.inside():
        spans["halves_hz"][span] = [np.nanmedian(half) for half in np.array_split(spans.frames.f0_hz[frames], 2)]
