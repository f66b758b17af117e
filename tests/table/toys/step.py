"""A measure of neighbours, from an earlier family's column: the step in F0 from the span before."""

import numpy as np


def measure(spans):
    spans["step_st"][1:] = np.diff(12 * np.log2(spans["f0_mean_hz"]))
