"""Motion of the moving region in units of its own size, which carries over to new rooms."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, Picture
from fallwatch.features.flow import Flow

GRID_STEP = 4  # the flow is no finer than this
MOVING_PIXELS_PER_TICK = 0.5
FEWEST_MOVING_CELLS = 6
SIZE_DECAY = 0.98
SPANS = (5, 10, 20)  # ticks over which a descent is summed


class MotionFeatures:
    """One row a tick. Speeds are in body sizes a second; down is positive."""

    width = 7 + 3 * len(SPANS)

    def __init__(self) -> None:
        self._flow = Flow()
        self._size = 0.0
        self._instant = np.zeros(7, np.float32)
        self._place: tuple[float, float] | None = None
        self._missed = 0
        self._descents: deque[tuple[float, float, float]] = deque(
            [(0.0, 0.0, 0.0)] * max(SPANS), maxlen=max(SPANS)
        )

    def push(self, picture: Picture | None) -> NDArray[np.float32]:
        field = self._flow.push(picture)
        drops = (0.0, 0.0)
        self._missed = 0 if field is not None else self._missed + 1
        if field is not None:
            drops = self._measure(field[::GRID_STEP, ::GRID_STEP])
        elif self._missed > FRAME_RATE // 2:  # until then, a slow camera's last flow stands
            self._instant[:] = 0
        self._descents.appendleft((float(self._instant[2]) / FRAME_RATE, *drops))
        totals = np.cumsum(self._descents, axis=0)[[span - 1 for span in SPANS]]
        return np.concatenate([self._instant, totals.ravel()], dtype=np.float32)

    def _measure(self, field: NDArray[np.float32]) -> tuple[float, float]:
        """Updates the instant features; returns how far the region's centre and top dropped."""
        rows, columns = np.nonzero(np.hypot(field[..., 0], field[..., 1]) > MOVING_PIXELS_PER_TICK)
        if len(rows) < FEWEST_MOVING_CELLS:
            self._instant[:] = 0
            self._place = None
            return 0.0, 0.0
        height, width = (GRID_STEP * (3.5 * float(cells.std()) + 1) for cells in (rows, columns))
        self._size = max(height, width, self._size * SIZE_DECAY)
        speeds = field[rows, columns] * (FRAME_RATE / self._size)
        down = np.sort(speeds[:, 1])
        self._instant[:] = (
            GRID_STEP * len(rows) ** 0.5 / self._size,
            np.log(height / width),
            down.mean(),
            down[len(down) // 10],
            down[-1 - len(down) // 10],
            abs(speeds[:, 0].mean()),
            speeds[:, 0].std(),
        )
        centre, top = GRID_STEP * float(rows.mean()), GRID_STEP * float(rows[len(rows) // 20])
        before, self._place = self._place or (centre, top), (centre, top)
        return (centre - before[0]) / self._size, (top - before[1]) / self._size
