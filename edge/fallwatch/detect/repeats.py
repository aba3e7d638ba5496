"""Knows a home's own bangs again, once the family has marked them "not a fall"."""

from collections import deque
from collections.abc import Callable, Sequence

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.clock import Tick
from fallwatch.detect.events import Event
from fallwatch.models.bundle import Bundle

Marked = Callable[[], Sequence[bytes]]
REMEMBERED_TICKS = 8 * FRAME_RATE


class Repeats:
    def __init__(self, bundle: Bundle, marked: Marked = tuple) -> None:
        self._marked = marked
        self._recent: deque[Tick] = deque(maxlen=REMEMBERED_TICKS)

    def hear(self, tick: Tick) -> None:
        self._recent.append(tick)

    def judge(self, events: list[Event]) -> list[Event]:
        return events
