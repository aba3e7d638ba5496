"""Spectro-temporal modulation: the strength of ripples of each speed, density and direction.

Pooled statistics see each band alone. These tell a rising call from a falling one, and a rattle
from a hum, at any pitch.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.excerpt import BANDS, FRAMES_PER_SECOND, Excerpt
from fallwatch.features.sound_bands import Rows

RATES_HZ = (0, 2, 4, 8, 16, 32)
PERIODS = (32, 16, 8, 4.5, 2.7)  # of a ripple across the spectrum, in bands
PLACES, ZONES = 16, 4  # ripples are measured at these many places, then averaged by zone
SHIFT_FRAMES = 5
CYCLES_PER_DEVIATION = 0.45
SMOOTHING_FRAMES = 4
LOUDNESS_POWER = 0.15
FAINTEST = 2e-3
MODULATION_WIDTH = (2 * len(RATES_HZ) - 1) * len(PERIODS) * ZONES + len(RATES_HZ) * PLACES


def modulation(excerpt: Excerpt) -> Rows:
    loudness = np.exp(LOUDNESS_POWER * excerpt.levels)
    frames = len(loudness)
    offsets = np.arange(frames) - np.arange(SHIFT_FRAMES // 2, frames, SHIFT_FRAMES)[:, None]
    ripples, smooth = _across_frequency()
    columns = []
    for rate in RATES_HZ:
        wave = _wavelet(np.arange(-frames, frames), rate / FRAMES_PER_SECOND, SMOOTHING_FRAMES)
        in_time = wave.real[offsets + frames] @ loudness + 1j * (
            wave.imag[offsets + frames] @ loudness
        )
        columns.append(np.abs(in_time @ smooth))
        for direction in (ripples, ripples.conj()) if rate else (ripples,):
            strength = np.abs(in_time @ direction)
            columns.append(strength.reshape(len(strength), -1, PLACES // ZONES).mean(axis=2))
    return np.log(np.hstack(columns) + np.float32(FAINTEST))


@functools.cache
def _across_frequency() -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    spacing = BANDS / PLACES
    offsets = np.arange(BANDS)[:, None] - (spacing * (np.arange(PLACES) + 0.5) - 0.5)
    ripples = np.hstack([_wavelet(offsets, 1 / period, 0) for period in PERIODS])
    return ripples, _wavelet(offsets, 0, spacing / 2)


def _wavelet(offsets: np.ndarray, frequency: float, smoothing: float) -> NDArray[np.complex64]:
    """Morlet's, along the first axis; at frequency 0, a Gaussian of deviation `smoothing`."""
    deviation = CYCLES_PER_DEVIATION / frequency if frequency else smoothing
    bell = np.exp(-0.5 * (offsets / deviation) ** 2)
    bell[bell < 1e-6] = 0  # denormal numbers are slow
    bell /= bell.sum(axis=0)
    wave = bell * np.exp(2j * np.pi * frequency * offsets)
    return (wave - bell * wave.sum(axis=0) if frequency else wave).astype(np.complex64)
