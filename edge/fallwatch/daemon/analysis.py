"""Runs the detector on the feed. This is the analysis process's whole work."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame
from fallwatch.daemon import wire
from fallwatch.daemon.feed import HUSH, Ends
from fallwatch.daemon.jobs import BEAT_SECONDS, Sensed
from fallwatch.daemon.throttle import Throttle
from fallwatch.detect.events import Event, Status

# Further behind than this, in spite of the throttle, pictures are dropped so that sound catches up.
LONGEST_LAG_SECONDS = 1.5
LAG_MEMORY_SECONDS = 10
# Waking costs more than a still room's work does, so input is taken a few ticks at a time.
WAKE_SECONDS = 0.2
# For this long each change is told at once, so that a start shows without a beat's delay.
STARTING_SECONDS = 5
# How long after a hush the detector needs to see sound again.
HUSH_AFTERMATH_SECONDS = 3
KEPT_HUSHES = 4


class Detects(Protocol):
    @property
    def status(self) -> Status: ...

    def feed(self, item: Block | Frame) -> list[Event]: ...

    def advance(self, now: float) -> list[Event]: ...


class Analysis:
    def __init__(
        self, detector: Detects, ends: Ends, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._detector = detector
        self._ends = ends
        self._clock = clock
        self._origin: float | None = None  # the monotonic time of stream time 0
        self._started = clock()
        self._throttle = Throttle()
        self._hushes = [(-math.inf, -math.inf)]
        self._lagged_at = self._told_at = -math.inf
        self._status = Status()

    def run(self) -> Iterator[Sensed]:
        while True:
            due = self._clock() + WAKE_SECONDS
            yield from self.step()
            time.sleep(max(due - self._clock(), 0))

    def step(self) -> Iterator[Sensed]:
        """Works through whatever is waiting."""
        waiting = [*wire.datagrams(self._ends.sound), *wire.datagrams(self._ends.video)]
        for datagram in wire.datagrams(self._ends.hush):
            start, end = HUSH.unpack(datagram)
            earlier = [(began, min(until, end)) for began, until in self._hushes[-KEPT_HUSHES:]]
            self._hushes = [*earlier, (start, end)]
        fed = False
        for datagram in sorted(waiting, key=wire.time_of):
            if item := self._admit(datagram):
                fed, began = True, self._clock()
                events = self._detector.feed(item)
                self._throttle.worked(began, self._clock())
                yield from self._tell(events)
        if not fed:
            started = self._origin is not None
            now = self._clock() - (self._origin or 0)
            yield from self._tell(self._detector.advance(now) if started else [])

    def _admit(self, datagram: bytes) -> Block | Frame | None:
        taken, now = wire.time_of(datagram), self._clock()
        late = now - taken > LONGEST_LAG_SECONDS
        if self._origin is None:
            if late:
                return None  # it was waiting before this process started
            self._origin = math.floor(taken * FRAME_RATE + 1e-3) / FRAME_RATE
        if late:
            self._lagged_at = now
        item = wire.decode(datagram, self._origin)
        if isinstance(item, Frame):
            return item if not late and self._throttle.wants(item.time) else None
        ended = taken + len(item.samples) / SAMPLE_RATE
        return None if any(start < ended and taken < end for start, end in self._hushes) else item

    def _tell(self, events: list[Event]) -> Iterator[Sensed]:
        now = self._clock()
        starting = now - self._started < STARTING_SECONDS
        changed = starting and self._detector.status != self._status
        if events or changed or now - self._told_at >= BEAT_SECONDS:
            status = self._detector.status
            if now < self._hushes[-1][1] + HUSH_AFTERMATH_SECONDS:
                status = replace(status, hearing=self._status.hearing)
            self._status, self._told_at = status, now
            lagging, stride = now - self._lagged_at < LAG_MEMORY_SECONDS, self._throttle.stride
            yield Sensed(events, status, lagging, FRAME_RATE / stride if stride > 1 else None)
