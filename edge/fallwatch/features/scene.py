"""The room as the camera last saw it: what moved, and a close look at any part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.capture.signals import Picture
from fallwatch.detect.zones import Zone

CELL: int = lib.FW_CELL
PLANES_SHAPE: tuple[int, int, int] = (lib.FW_GLIMPSE_CHANNELS, *[lib.FW_GLIMPSE_SIDE] * 2)
MOST_BLOBS = 8
LONGEST_GAP_TICKS = 100


class Blob(NamedTuple):
    """A box in pixels round cells that moved."""

    left: int
    top: int
    right: int
    bottom: int
    cells: int


class Scene:
    def __init__(self, shape: tuple[int, ...]) -> None:
        height, width = self.shape = shape
        if height % CELL or width % CELL or min(shape) < 4 * CELL:
            raise ValueError(f"a picture of {width}x{height} does not divide into cells")
        self._pictures = np.zeros((3, height, width), np.float32)
        self._cells = np.zeros((3, height // CELL, width // CELL), np.uint8)
        self._scratch = np.zeros(2 * self._cells[0].size, np.int32)
        self._work = np.zeros((height + PLANES_SHAPE[1] + 1, width), np.float32)
        self._blobs = ffi.new("fw_blob[]", MOST_BLOBS)
        self._state = state = ffi.new("fw_scene *", {"width": width, "height": height})
        state.current, state.previous, state.background = (
            ffi.from_buffer("float[]", picture) for picture in self._pictures
        )
        state.moved, state.age, state.ignored = (
            ffi.from_buffer("uint8_t[]", cells) for cells in self._cells
        )
        state.scratch = ffi.from_buffer("int32_t[]", self._scratch)
        state.work = ffi.from_buffer("float[]", self._work)

    def ignore(self, zones: Sequence[Zone]) -> None:
        ignored = self._cells[2]
        rows, columns = ignored.shape
        ignored[:] = 0
        for zone in zones:
            top, bottom = round(zone.top * rows), round(zone.bottom * rows)
            ignored[top:bottom, round(zone.left * columns) : round(zone.right * columns)] = 1

    def update(self, picture: Picture, ticks: int) -> list[Blob] | None:
        """What moved since the last picture, largest first; None if the whole view changed."""
        if picture.shape != self.shape:
            raise ValueError(f"a picture of shape {picture.shape} in a scene of {self.shape}")
        pixels = ffi.from_buffer("uint8_t[]", np.ascontiguousarray(picture, np.uint8))
        ticks = min(ticks, LONGEST_GAP_TICKS)
        count = lib.fw_scene_update(self._state, pixels, ticks, self._blobs, MOST_BLOBS)
        if count == lib.FW_UPHEAVAL:
            return None
        return [Blob(b.left, b.top, b.right, b.bottom, b.cells) for b in self._blobs[0:count]]

    def glimpse(self, x: float, y: float, side: float, ticks: int) -> NDArray[np.int8]:
        planes = np.empty(PLANES_SHAPE, np.int8)
        lib.fw_glimpse(self._state, x, y, side, ticks, ffi.from_buffer("int8_t[]", planes))
        return planes

    @property
    def moving(self) -> NDArray[np.bool_]:
        """Which cells moved between the last two pictures."""
        return self._cells[0] > 0

    @property
    def current(self) -> NDArray[np.float32]:
        pixels = ffi.buffer(self._state.current, self._pictures[0].nbytes)
        return np.frombuffer(pixels, np.float32).reshape(self.shape)

    @property
    def background(self) -> NDArray[np.float32]:
        return self._pictures[2]

    @property
    def noise(self) -> float:
        return float(self._state.noise)

    @property
    def brightness(self) -> float:
        return max(float(self._state.brightness), 1.0)
