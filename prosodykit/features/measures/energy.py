"""The mean, peak and contour of each span's intensity, on Praat's scale."""

import math

import numpy as np

from prosodykit.features.frames import POWER, REFERENCE_POWER
from prosodykit.features.pooling import POOLED, contour_part, mean_and_sd, span_kernel
from prosodykit.features.simd.compiler import helper
from prosodykit.table.columns import CONTOUR_POINTS

_MEAN, _MAX, _CONTOUR = (POOLED[name].start for name in ("energy_mean_db", "energy_max_db", "energy_contour_db"))


@helper
def _decibels(power: float) -> float:
    return 10 * math.log10(power / REFERENCE_POWER) if power > 0 else math.nan


@span_kernel
def measure(tracks: np.ndarray, firsts: np.ndarray, stops: np.ndarray, _: np.ndarray, rows: np.ndarray) -> None:
    power = tracks[POWER]
    for span in range(len(rows)):
        first, stop, row, highest = firsts[span], stops[span], rows[span], 0.0
        for frame in range(first, stop):
            highest = power[frame] if power[frame] > highest else highest
        if stop:
            row[_MEAN], row[_MAX] = _decibels(mean_and_sd(power, first, stop)[0]), _decibels(highest)
            for point in range(CONTOUR_POINTS):
                begin, end = contour_part(first, stop, point)
                row[_CONTOUR + point] = _decibels(mean_and_sd(power, begin, end)[0])
