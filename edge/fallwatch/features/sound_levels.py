"""Running normalisation, which takes out a microphone's gain and colour."""

import math

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.features.sound_bands import SILENT_POWER, Rows

NATS_PER_DB = math.log(10) / 10
GATE_PARTS = 5


class RunningMean:
    """Subtracts the mean of the rows so far, then of about the last `memory_rows`.

    A row that was not heard comes out as zeros and leaves the mean alone.
    """

    def __init__(self, width: int, memory_rows: float) -> None:
        self._memory_rows = memory_rows
        self._mean = np.zeros(width, np.float32)
        self._state = ffi.new("fw_levels *")

    def push(self, rows: Rows, heard: NDArray[np.bool_]) -> Rows:
        centred = np.array(rows, np.float32, order="C").reshape(len(heard), len(self._mean))
        lib.fw_subtract_running_mean(
            self._state,
            ffi.from_buffer("float[]", self._mean),
            ffi.from_buffer("float[]", centred),
            ffi.from_buffer("uint8_t[]", np.ascontiguousarray(heard)),
            *centred.shape,
            self._memory_rows,
        )
        return centred


class Contrast:
    """A pair for each band: its level under the recent peak, and its rise over its background.

    Both run from about 0 to 1 over `range_db`. Anything further under the peak counts as
    nothing, so a codec's noise floor, rounding noise and digital silence all look alike.
    """

    def __init__(self, bands: int, memory_rows: float, range_db: float) -> None:
        self._bands = bands
        self._constants = (memory_rows, range_db * NATS_PER_DB, math.log(SILENT_POWER))
        self._background = ffi.new("float[]", bands)
        self._state = ffi.new("fw_levels *")

    def push(self, power: Rows) -> Rows:
        levels = np.log(power + np.float32(1e-30))
        rows = np.empty((len(power), 2 * self._bands), np.float32)
        lib.fw_contrast(
            self._state,
            self._background,
            ffi.from_buffer("float[]", levels),
            ffi.from_buffer("float[]", rows),
            len(power),
            self._bands,
            *self._constants,
        )
        return rows


class Gate:
    """Open when any fifth of the spectrum, in rows from `Contrast`, rises by more than `rise`."""

    def __init__(self, bands: int, rise: float) -> None:
        members = np.zeros((bands, 2, GATE_PARTS), np.float32)
        members[np.arange(bands), 1, np.arange(bands) * GATE_PARTS // bands] = 1
        self._means = (members / np.maximum(members.sum(axis=(0, 1)), 1)).reshape(-1, GATE_PARTS)
        self._rise = rise

    def is_open(self, rows: Rows) -> bool:
        rises = rows[:, : len(self._means)].dot(self._means)
        return rises.item(rises.argmax()) > self._rise
