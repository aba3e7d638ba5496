"""Power in mel bands, from overlapping Hamming windows."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import SAMPLE_RATE, Samples

Rows = NDArray[np.float32]

LOWEST_HZ = 20.0
# Resamplers and codecs each roll off in their own way above this.
HIGHEST_HZ = 7200.0
# A window with less power is digital silence: 24-bit rounding noise is about this strong.
SILENT_POWER = 1e-11


def _band_edges(bands: int) -> NDArray[np.float64]:
    low, high = np.log1p(np.array([LOWEST_HZ, HIGHEST_HZ]) / 700)
    return 700 * np.expm1(np.linspace(low, high, bands + 2))


def band_centres(bands: int) -> NDArray[np.float64]:
    return _band_edges(bands)[1:-1]


def mel_weights(bands: int, fft_size: int) -> Rows:
    """Triangles of height 1 on the HTK mel scale, one column a band."""
    edges = _band_edges(bands)
    hertz = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], (0, 1, 0)) for band in range(bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


class Bands:
    """Each window ends with its hop, so nothing waits for later sound."""

    def __init__(self, window: int, hop: int, bands: int) -> None:
        self._hop = hop
        self._overlap = window - hop
        self._taper = np.hamming(window).astype(np.float32)
        self._fft_size = 1 << (window - 1).bit_length()
        self._weights = mel_weights(bands, self._fft_size)
        self._held = np.empty(0, np.float32)
        self._started = False

    def push(self, samples: Samples) -> Rows:
        sound = np.concatenate((self._held, samples), dtype=np.float32)
        if not self._started and len(sound) >= self._hop:
            # Zeros before the first hop would turn a DC offset into a click.
            lead = np.pad(sound[: self._hop], (self._overlap, 0), "symmetric")[: self._overlap]
            sound = np.concatenate((lead, sound))
            self._started = True
        count = (len(sound) - self._overlap) // self._hop if self._started else 0
        self._held = sound[count * self._hop :]
        return self._power(sound, count)

    def skip(self, length: int) -> Rows:
        """Silent rows in place of `length` lost samples; the sound then starts afresh."""
        self._held = self._held[:0]
        self._started = False
        return np.zeros((length // self._hop, self._weights.shape[1]), np.float32)

    def _power(self, sound: Samples, count: int) -> Rows:
        if not count:
            return np.empty((0, self._weights.shape[1]), np.float32)
        shape, strides = (count, len(self._taper)), (self._hop * sound.itemsize, sound.itemsize)
        windows = np.ndarray(shape, np.float32, sound, strides=strides)
        level = windows - windows[:, :1]
        level -= level.mean(axis=1, keepdims=True)
        spectrum = np.fft.rfft(level * self._taper, self._fft_size)
        return (spectrum.real**2 + spectrum.imag**2) @ self._weights
