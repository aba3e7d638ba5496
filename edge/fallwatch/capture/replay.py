"""A recording in place of the devices."""

import math
import time
from collections.abc import Iterable, Iterator

from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.capture.tail import with_tail


def replay(items: Iterable[Block | Frame]) -> Iterator[Block | Frame]:
    """At real speed and in monotonic time, and then its tail for ever."""
    origin = None
    for item in with_tail(items, None):
        if origin is None:
            origin = math.ceil(time.monotonic() * FRAME_RATE) / FRAME_RATE
        due = origin + item.time
        time.sleep(max(due - time.monotonic(), 0))
        yield Block(due, item.samples) if isinstance(item, Block) else Frame(due, item.picture)
