"""Power in mel bands, from overlapping Hamming windows."""

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.capture.signals import SAMPLE_RATE, Samples
from fallwatch.models.kernels import Memory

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


def _kernel_tables(window: int, bands: int) -> dict[str, NDArray]:
    """native/api/sound_bands.h describes them."""
    bits = (window - 1).bit_length() - 1
    bins = np.arange(1 << bits)
    place = np.interp(bins * SAMPLE_RATE / (2 << bits), _band_edges(bands), np.arange(bands + 2))
    lower = np.minimum(place.astype(np.int32), bands)
    return {
        "taper": np.hamming(window).astype(np.float32),
        "reversed": np.array([int(f"{k:0{bits}b}"[::-1], 2) for k in range(len(bins))], np.int32),
        "turns": np.exp(-1j * np.pi * bins / len(bins)).astype(np.complex64).view(np.float32),
        "lower": lower,
        "upper": (place - lower).astype(np.float32),
        "scratch": np.zeros((2 * len(bins) + bands + 2) * lib.FW_WINDOW_LANES, np.float32),
    }


class Bands:
    """Triangles of height 1 on the HTK mel scale. Each window ends with its hop."""

    def __init__(self, window: int, hop: int, bands: int) -> None:
        self._hop = hop
        self._overlap = window - hop
        self._bands = bands
        tables = _kernel_tables(window, bands)
        sizes = {"window": window, "hop": hop, "bands": bands, "half": len(tables["lower"])}
        self._memory = Memory()
        pointers = {name: self._memory.hold(table) for name, table in tables.items()}
        self._kernel = ffi.new("struct fw_bands *", sizes | pointers)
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
        power = np.empty((count, self._bands), np.float32)
        lib.fw_band_power(
            self._kernel,
            ffi.from_buffer("float[]", sound),
            count,
            ffi.from_buffer("float[]", power),
        )
        return power

    def skip(self, length: int) -> Rows:
        """Silent rows in place of `length` lost samples; the sound then starts afresh."""
        self._held = self._held[:0]
        self._started = False
        return np.zeros((length // self._hop, self._bands), np.float32)
