"""The level, range, slope and contour of F0 in each span, and how much of it is voiced."""

import math

import numpy as np

from prosodykit.features.frames import F0, FRAME_RATE_HZ
from prosodykit.features.pooling import POOLED, contour_part, mean_and_sd, span_kernel, to_semitones
from prosodykit.table.columns import CONTOUR_POINTS

_MEAN, _MIN, _MAX, _SD = (POOLED[name].start for name in ("f0_mean_hz", "f0_min_hz", "f0_max_hz", "f0_sd_st"))
_SLOPE, _VOICED, _CONTOUR = (POOLED[name].start for name in ("f0_slope_st_per_s", "voiced_fraction", "f0_contour_st"))


@span_kernel
def measure(tracks: np.ndarray, firsts: np.ndarray, stops: np.ndarray, semitones: np.ndarray, rows: np.ndarray) -> None:
    for span in range(len(rows)):
        first, stop, row = firsts[span], stops[span], rows[span]
        to_semitones(tracks[F0], first, stop, semitones)
        count = hertz = times = time_squares = products = 0.0
        lowest, highest = math.inf, 0.0
        for frame in range(first, stop):
            value, time = tracks[F0, frame], frame - first
            if value == value:
                count, hertz = count + 1, hertz + value
                times, time_squares = times + time, time_squares + time * time
                products += time * np.float64(semitones[frame])
                lowest, highest = (value if value < lowest else lowest), (value if value > highest else highest)
        if stop:
            row[_VOICED] = count / (stop - first)
        if count == 0:
            continue
        mean, sd = mean_and_sd(semitones, first, stop)
        row[_MEAN], row[_MIN], row[_MAX] = hertz / count, lowest, highest
        if count > 1:
            row[_SD] = sd
            row[_SLOPE] = FRAME_RATE_HZ * (products - times * mean) / (time_squares - times * times / count)
        for point in range(CONTOUR_POINTS):
            begin, end = contour_part(first, stop, point)
            row[_CONTOUR + point] = mean_and_sd(semitones, begin, end)[0]
