"""Cepstra of band powers, and slopes of features over time."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.sound_bands import Rows

DELTA_REACH = 2
_CEPSTRUM_POINTS = 128


def cosine_basis(bands: int, coefficients: int) -> Rows:
    """The orthonormal DCT-II, one column a coefficient."""
    angles = np.outer(np.arange(bands) + 0.5, np.arange(coefficients)) * np.pi / bands
    basis = np.cos(angles) * np.sqrt(2 / bands)
    basis[:, 0] /= np.sqrt(2)
    return basis.astype(np.float32)


class Plp:
    """Perceptual linear prediction (Hermansky 1990): log energy, then the all-pole cepstrum."""

    def __init__(self, centres_hz: NDArray[np.float64], coefficients: int) -> None:
        squared = centres_hz**2
        self._equal_loudness = (
            (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
        )
        bands = len(centres_hz)
        angles = np.outer(np.arange(bands) + 0.5, np.arange(coefficients)) * np.pi / bands
        self._to_autocorrelation = np.cos(angles)
        lags = np.arange(coefficients - 1)
        self._toeplitz = np.abs(lags[:, None] - lags)

    def __call__(self, power: Rows) -> Rows:
        autocorrelation = np.cbrt(power * self._equal_loudness) @ self._to_autocorrelation
        predictor = np.linalg.solve(
            autocorrelation[:, self._toeplitz], autocorrelation[:, 1:, None]
        )[..., 0]
        inverse = np.hstack([np.ones((len(power), 1)), -predictor])
        log_spectrum = -2 * np.log(np.abs(np.fft.rfft(inverse, _CEPSTRUM_POINTS * 2)))
        cepstrum = np.fft.irfft(log_spectrum)[:, : inverse.shape[1]]
        cepstrum[:, 0] = np.log(power.sum(axis=1))
        return cepstrum.astype(np.float32)


class Deltas:
    """Appends the regression slope of the last `width` columns, DELTA_REACH rows late."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._past: Rows | None = None

    def push(self, rows: Rows) -> Rows:
        if self._past is None:
            self._past = np.repeat(rows[:1], 2 * DELTA_REACH, axis=0)
        span = np.concatenate((self._past, rows))
        self._past = span[-2 * DELTA_REACH :]
        last = span[:, -self._width :]
        slopes = (2 * (last[4:] - last[:-4]) + (last[3:-1] - last[1:-3])) / 10
        return np.concatenate((span[DELTA_REACH:-DELTA_REACH], slopes), axis=1)
