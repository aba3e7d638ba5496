"""Dense optical flow over the whole picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, Picture

Field = NDArray[np.float32]


class Flow:
    """Pixels moved per tick, as (height, width, [right, down]). Call once a tick."""

    def __init__(self) -> None:
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._previous: Picture | None = None
        self._ticks_since = 0

    def push(self, picture: Picture | None) -> Field | None:
        """None without a picture, or without a recent one to compare it with."""
        self._ticks_since += 1
        if picture is None:
            return None
        previous, ticks = self._previous, self._ticks_since
        self._previous, self._ticks_since = picture, 0
        if previous is None or previous.shape != picture.shape or ticks > FRAME_RATE:
            return None
        field: Field = self._estimator.calc(previous, picture, None)  # type: ignore[call-overload]
        return field if ticks == 1 else field / np.float32(ticks)
