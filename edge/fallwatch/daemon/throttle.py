"""Lowers the frame rate of a board that cannot keep up, and raises it again when it can."""

import math

from fallwatch.capture.signals import FRAME_RATE

# Long enough that one stall, which the queues absorb, does not count as a slow board.
WINDOW_SECONDS = 4
TOO_BUSY = 0.9
COMFORTABLE = 0.7
# Two pictures a second, the fewest from which a fall is still found.
LONGEST_STRIDE = FRAME_RATE // 2


class Throttle:
    """Lets through one picture in `stride` ticks, so that those kept are evenly spaced."""

    def __init__(self) -> None:
        self.stride = 1
        self._tick = -LONGEST_STRIDE
        self._since: float | None = None
        self._busy_seconds = 0.0

    def wants(self, picture_time: float) -> bool:
        tick = round(picture_time * FRAME_RATE)
        if self.stride > 1 and tick - self._tick < self.stride:
            return False
        self._tick = tick
        return True

    def worked(self, began: float, ended: float) -> None:
        self._since = began if self._since is None else self._since
        self._busy_seconds += ended - began
        if ended - self._since < WINDOW_SECONDS:
            return
        busy = self._busy_seconds / (ended - self._since)
        self._since, self._busy_seconds = ended, 0.0
        if busy > TOO_BUSY:
            self.stride = min(self.stride + 1, LONGEST_STRIDE)
        else:
            # As if all of the work were for pictures, which errs towards staying put.
            self.stride = min(self.stride, max(math.ceil(self.stride * busy / COMFORTABLE), 1))
