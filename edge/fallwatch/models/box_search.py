"""The box with the largest sum in a map. native/api/boxes.h gives the method."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.models.locating_spec import Shape

# Cells are rounded to integers whose sizes add up to about this, so every sum is exact.
WHOLE_MAP = 1 << 29
# A split costs about as much as this many steps of the scan.
SCAN_STEPS_PER_SPLIT = 60
MOST_SPLITS = 1 << 20
ANY_SHAPE = Shape()


class Box(NamedTuple):
    """Columns from `left` up to `right`, and rows from `top` up to `bottom`."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def scaled(self, factor: float) -> "Box":
        return Box(*(edge * factor for edge in self))

    def shared_area(self, other: "Box") -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(width, 0) * max(height, 0)

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared)

    def holds(self, points: NDArray[np.int32]) -> NDArray[np.bool_]:
        x, y = points.T
        return (x >= self.left) & (x < self.right) & (y >= self.top) & (y < self.bottom)


class Best(NamedTuple):
    box: Box  # in cells
    total: int  # of `cells` in it


class BoxSearch:
    """Each method gives None if no box of the shape has a sum above zero."""

    def __init__(self, values: NDArray[np.floating], shape: Shape = ANY_SHAPE, step: int = 1):
        """A cell of `values` is `step` pixels wide and high."""
        height, width = values.shape
        if max(height, width) > lib.FW_MAX_MAP_SIDE:
            raise ValueError(f"a map of {width} x {height} is too large to search")
        size = float(np.abs(values).sum(dtype=np.float64))
        shares = values / size if 0 < size < np.inf else np.zeros_like(values)
        self.cells: NDArray[np.int32] = (shares * WHOLE_MAP).astype(np.int32, order="C")
        heights = np.arange(height + 1)
        self.narrowest = np.maximum(heights * shape.narrowest, 1).astype(np.int32)
        self.widest = np.minimum(np.ceil(heights * shape.widest), width).astype(np.int32)
        self.widest[heights * step < shape.lowest] = 0
        self._integrals = np.empty((2, height + 1, width + 1), np.int32)
        arrays = (self.cells, self.narrowest, self.widest, *self._integrals)
        self._pointers = [ffi.from_buffer("int32_t[]", array) for array in arrays]
        self._map = ffi.new("struct fw_box_map *", [width, height, *self._pointers])
        self.splits = 0  # by the last `best`; -1 if it went past its budget

    def best(self, budget: int | None = None) -> Best | None:
        """By branch and bound, unless that takes as long as a scan would."""
        height, width = self.cells.shape
        if budget is None:
            budget = min(height * height * width // (2 * SCAN_STEPS_PER_SPLIT), MOST_SPLITS)
        memory = np.empty((budget + 1) * ffi.sizeof("struct fw_box_set"), np.uint8)
        queue, found = ffi.from_buffer("struct fw_box_set[]", memory), ffi.new("struct fw_box *")
        self.splits = lib.fw_box_branch(self._map, queue, budget, found)
        return self.scanned() if self.splits < 0 else _best(found)

    def scanned(self) -> Best | None:
        found = ffi.new("struct fw_box *")
        lib.fw_box_scan(self._map, ffi.new("int32_t[]", self.cells.shape[1] + 1), found)
        return _best(found)


def _best(found: "ffi.CData") -> Best | None:
    box = Box(found.left, found.top, found.right, found.bottom)
    return Best(box, found.sum) if found.sum else None
