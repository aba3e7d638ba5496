"""Dense optical flow over the whole picture."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, Picture

Field = NDArray[np.float32]

GRID_STEP = 4  # pixels; the flow is no finer than this
HOLD_TICKS = FRAME_RATE // 2  # how long a slow camera's last flow stands


class Flow:
    """Pixels moved a tick at each grid point: (rows, columns, [right, down]). Call once a tick."""

    def __init__(self) -> None:
        import cv2  # 20 MiB, which a model without flow does not need

        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._previous: Picture | None = None
        self._field: Field | None = None
        self._ticks_since = 0

    def push(self, picture: Picture | None) -> Field | None:
        """None when there is no recent pair of pictures to compare."""
        self._ticks_since += 1
        if picture is None:
            return self._field if self._ticks_since <= HOLD_TICKS else None
        previous, ticks = self._previous, self._ticks_since
        self._previous, self._ticks_since, self._field = picture, 0, None
        if previous is not None and previous.shape == picture.shape and ticks <= FRAME_RATE:
            field = self._estimator.calc(previous, picture, None)  # type: ignore[call-overload]
            self._field = field[::GRID_STEP, ::GRID_STEP] / np.float32(ticks)
        return self._field
