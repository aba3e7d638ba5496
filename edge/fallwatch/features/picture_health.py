"""Whether the camera shows enough of the room to trust."""

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, Picture
from fallwatch.detect.events import Condition
from fallwatch.features.filters import inner_laplacian, shrink

ABSENT_TICKS = 2 * FRAME_RATE
# A network camera repeats a still room exactly between key frames, seldom for longer than this.
FROZEN_TICKS = 15 * FRAME_RATE
LOOK_EVERY_TICKS = FRAME_RATE
THUMBNAIL_STEP = 8
# Grey levels, on a thumbnail so that sensor noise does not pass for detail.
DARKEST_MEDIAN = 8
DIM_MEDIAN = 40
LEAST_DETAIL = 3.0


class PictureHealth:
    """Call `judge` once a tick."""

    def __init__(self) -> None:
        self._previous = b""
        self._view = Condition.ABSENT
        self._ticks_unjudged = LOOK_EVERY_TICKS
        self._ticks_missing = 0
        self.ticks_unchanged = 0

    def judge(self, picture: Picture | None) -> Condition:
        self._ticks_unjudged += 1
        self._ticks_missing += 1
        self.ticks_unchanged += 1
        if picture is not None:
            self._ticks_missing = 0
            if (pixels := picture.tobytes()) != self._previous:
                self._previous, self.ticks_unchanged = pixels, 0
            if self._ticks_unjudged >= LOOK_EVERY_TICKS:
                self._view, self._ticks_unjudged = _judge_view(picture), 0
        if self._ticks_missing > ABSENT_TICKS:
            return Condition.ABSENT
        if self._view is Condition.OK and self.ticks_unchanged > FROZEN_TICKS:
            return Condition.FROZEN
        return self._view


def _judge_view(picture: Picture) -> Condition:
    height, width = picture.shape
    small = shrink(picture, width // THUMBNAIL_STEP, height // THUMBNAIL_STEP)
    median = np.sort(small, axis=None)[small.size // 2]
    if median < DARKEST_MEDIAN:
        return Condition.DARK
    # The second difference ignores the smooth glow that comes through a cloth or a finger.
    detail = abs(inner_laplacian(small)).sum() / small.size
    if detail >= LEAST_DETAIL:
        return Condition.OK
    return Condition.DARK if median < DIM_MEDIAN else Condition.COVERED
