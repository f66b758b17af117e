"""Signals with a known truth, made independently of the scorer's training data."""

import numpy as np
from scipy import signal

RATE = 16000
VOWELS = {"i": (300, 2300, 3000), "e": (480, 1900, 2700), "a": (750, 1250, 2700), "o": (480, 850, 2650)}


def vowel(f0_hz, formants=VOWELS["a"], seconds=0.6, rate=RATE):
    """Every harmonic of a source that falls 6 dB an octave, through five resonators. F0 may be one value a sample."""
    f0_hz = np.broadcast_to(f0_hz, round(seconds * rate) if np.ndim(f0_hz) == 0 else len(f0_hz))
    phase = 2 * np.pi * np.cumsum(f0_hz) / rate
    samples = np.zeros(len(phase))
    for harmonic in range(1, int(min(5400, 0.48 * rate) / f0_hz.max()) + 1):
        # Poles in the s-plane sound the same at any sampling rate.
        s, gain = 1j * harmonic * f0_hz, 1 / harmonic
        for centre in (*formants, 3800, 4900):
            pole = -45 + 1j * centre
            gain = gain * abs(pole) ** 2 / ((s - pole) * (s - pole.conjugate()))
        samples += np.imag(gain * np.exp(1j * harmonic * phase))
    return 0.1 * samples / samples.std()


def harmonics(f0_hz, rate=RATE):
    """With no resonators to delay it."""
    return sum(np.sin(k * 2 * np.pi * np.cumsum(f0_hz) / rate) / k for k in range(1, 6)) / 10


def tone(hertz, seconds=1.0, amplitude=0.1, rate=RATE):
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def noise(seconds, level=1e-4, seed=0):
    return level * np.random.default_rng(seed).standard_normal(round(seconds * RATE))


def telephone(samples):
    return signal.sosfilt(signal.cheby1(6, 0.5, (300, 3400), "band", fs=RATE, output="sos"), samples)


def cents(estimate_hz, truth_hz):
    return np.abs(1200 * np.log2(estimate_hz / truth_hz))
