"""Large-scale temporal pooling (Rawat et al., 3.3): statistics of each descriptor in a window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fallwatch.features.sound_bands import Rows

SHIFT_FRAMES = 10
QUANTILES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
STATISTICS = len(QUANTILES) + 14
TINY = 1e-6


def pooled(rows: Rows, window: int) -> Rows:
    """(windows, STATISTICS x descriptors). Fewer rows than `window` are one window."""
    window = min(window, len(rows))
    tracks = np.ascontiguousarray(rows.T)
    windows = sliding_window_view(tracks, window, axis=1)[:, ::SHIFT_FRAMES]
    ordered = np.sort(windows, axis=2)
    averages = _Averages(len(rows), window)
    # Centred and in double precision, since central moments come from sums of powers.
    level = tracks.mean(axis=1, keepdims=True, dtype=np.float64)
    centred = tracks - level
    mean, variance, *shape = _moments(centred, averages)
    above = windows > (mean + level).astype(np.float32)[..., None]
    statistics: list[np.ndarray] = [
        *(ordered[..., round(quantile * (window - 1))] for quantile in QUANTILES),
        windows.argmax(axis=2) / window,
        windows.argmin(axis=2) / window,
        mean + level,
        np.sqrt(variance),
        *shape,
        averages.of(np.abs(np.diff(centred, axis=1, prepend=centred[:, :1]))),
        above.sum(axis=2, dtype=np.uint16) / window,
        (above[..., 1:] != above[..., :-1]).sum(axis=2, dtype=np.uint16) / window,
        *_peaks(centred, mean, averages),
        *_regressions(centred, variance, averages),
    ]
    return np.concatenate(statistics, dtype=np.float32).T


class _Averages:
    """Means over every window at once, as one matrix product."""

    def __init__(self, frames: int, window: int) -> None:
        self.window = window
        self._places = np.arange(frames)[:, None] - np.arange(0, frames - window + 1, SHIFT_FRAMES)
        self._weights = ((self._places >= 0) & (self._places < window)) / window

    def of(self, tracks: np.ndarray, taper: np.ndarray | None = None) -> np.ndarray:
        if taper is None:
            return tracks @ self._weights
        return tracks @ (self._weights * taper.take(self._places, mode="clip"))


def _moments(tracks: np.ndarray, averages: _Averages) -> list[np.ndarray]:
    """Mean, variance, skewness and kurtosis; the last two on a scale that tames their tails."""
    squares = tracks * tracks
    mean, second = averages.of(tracks), averages.of(squares)
    third, fourth = averages.of(squares * tracks), averages.of(squares * squares)
    squared = mean * mean
    variance = np.maximum(second - squared, 0)
    third_central = third - mean * (3 * second - 2 * squared)
    fourth_central = fourth - 4 * mean * third + squared * (6 * second - 3 * squared)
    spread = variance + TINY
    skewness, kurtosis = third_central / (spread * np.sqrt(spread)), fourth_central / spread**2
    return [mean, variance, np.arcsinh(skewness), np.arcsinh(kurtosis)]


def _peaks(tracks: np.ndarray, mean: np.ndarray, averages: _Averages) -> list[np.ndarray]:
    """How often a local maximum comes, and its height above the mean."""
    peaks = np.zeros_like(tracks)
    peaks[:, 1:-1] = (tracks[:, 1:-1] > tracks[:, :-2]) & (tracks[:, 1:-1] > tracks[:, 2:])
    rate = averages.of(peaks)
    return [rate, (averages.of(peaks * tracks) - rate * mean) / (rate + TINY)]


def _regressions(tracks: np.ndarray, variance: np.ndarray, averages: _Averages) -> list[np.ndarray]:
    """The weights of an orthonormal line and parabola, and the error that they leave."""
    line = np.linspace(-1, 1, averages.window)
    parabola = line**2 - np.mean(line**2)
    slope, bend = (averages.of(tracks, curve / curve.std()) for curve in (line, parabola))
    return [slope, bend, np.sqrt(np.maximum(variance - slope**2 - bend**2, 0))]
