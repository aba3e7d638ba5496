"""A gap in the pictures, in which someone who was up may have fallen unseen."""

from typing import NamedTuple

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.body import FLOOR_TICKS, Body

GAP_TICKS = 8
AFTER_GAP_TICKS = 10 * FRAME_RATE


class Gap(NamedTuple):
    start: int
    stop: int

    def hid_descent(self, body: Body) -> bool:
        """For a body that is surely on the floor: it has not been seen up since the gap."""
        seen_up = body.off_floor_at is not None and body.off_floor_at > self.stop + FLOOR_TICKS
        return body.seen_at - self.stop <= AFTER_GAP_TICKS and not seen_up

    def may_hide_fall(self, body: Body) -> bool:
        """Standing until the gap, and perhaps on the floor since: doubt goes towards the alarm."""
        since = body.maybe_down_since
        return (
            self.start - GAP_TICKS <= body.stood_at <= self.stop + GAP_TICKS
            and since is not None
            and since + FLOOR_TICKS <= body.seen_at <= self.stop + AFTER_GAP_TICKS
        )
