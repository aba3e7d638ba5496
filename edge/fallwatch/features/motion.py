"""Motion of the moving region in units of its own size, which carries over to new rooms."""

import math

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.features.flow import GRID_STEP, Field

# A cell moves if it is this fast, in pixels a tick, and keeps up with the fastest cell.
SLOWEST_MOVING, SHARE_OF_FASTEST = 0.5, 0.25
FEWEST_MOVING_CELLS = 6
# An even spread is about this many deviations wide.
EXTENT_DEVIATIONS = 3.5
# The body's size is the region's recent greatest extent, within these pixels.
SMALLEST_BODY, LARGEST_BODY = 30.0, 130.0
SIZE_DECAY = 0.99


class MotionFeatures:
    """One row a tick; zeros in a still room. Speeds are body sizes a second, down positive."""

    width = 16

    def __init__(self) -> None:
        self._size = SMALLEST_BODY
        self._heights: NDArray[np.float64] | None = None

    def push(self, field: Field) -> NDArray[np.float32]:
        self._size = max(self._size * SIZE_DECAY, SMALLEST_BODY)
        speeds = np.hypot(field[..., 0], field[..., 1])
        rows, columns = np.nonzero(speeds > max(SLOWEST_MOVING, SHARE_OF_FASTEST * speeds.max()))
        cells = len(rows)
        if cells < FEWEST_MOVING_CELLS:
            self._heights = None
            return np.zeros(self.width, np.float32)
        height, width = (GRID_STEP * (EXTENT_DEVIATIONS * at.std() + 1) for at in (rows, columns))
        self._size = size = max(self._size, min(max(height, width), LARGEST_BODY))
        across, down = field[rows, columns].T * (FRAME_RATE / size)
        ranked = np.sort(down)
        # Of the region's centre, top and bottom.
        heights = GRID_STEP * np.array([rows.mean(), rows[cells // 20], rows[-1 - cells // 20]])
        drops = (heights - (heights if self._heights is None else self._heights)) / size
        self._heights = heights
        signed = [math.log(height / width), down.mean(), down[rows <= rows[cells // 2]].mean()]
        row = [
            *signed,
            *(max(value, 0) for value in signed),
            ranked[cells // 10],
            ranked[-1 - cells // 10],
            abs(across.mean()),
            across.std(),
            GRID_STEP * cells**0.5 / size,
            height / size,
            *drops * (FRAME_RATE / 2),
            1,
        ]
        # Compressed, so that one wild frame cannot outvote the rest.
        return np.arcsinh(2 * np.array(row, np.float32))
