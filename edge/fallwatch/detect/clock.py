"""Puts sound and video on one clock of 100 ms ticks, however they arrive."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame, Picture, Samples

TICK_SECONDS = 1 / FRAME_RATE
TICK_SAMPLES = SAMPLE_RATE // FRAME_RATE
# A sense this far behind the present is not waited for.
PATIENCE_TICKS = 10
# A block that starts this close to the end of the last one continues it.
JITTER_SAMPLES = TICK_SAMPLES // 2


@dataclass(frozen=True, slots=True)
class Tick:
    """TICK_SAMPLES of sound and the tick's first picture; None for whichever did not come."""

    index: int
    samples: Samples | None
    picture: Picture | None

    @property
    def end(self) -> float:
        return (self.index + 1) / FRAME_RATE


class Clock:
    """Gives every tick from time 0, in order, once each live sense has passed it."""

    def __init__(self) -> None:
        self._next = 0
        self._sound: dict[int, Samples] = {}
        self._pictures: dict[int, Picture] = {}
        self._samples_heard = 0
        self._ticks_seen = 0
        self._now = 0

    def feed(self, item: Block | Frame) -> Iterator[Tick]:
        if isinstance(item, Block):
            self._hear(item)
        else:
            self._see(item)
        return self.advance(item.time)

    def advance(self, now: float) -> Iterator[Tick]:
        """Lets time pass even if nothing arrives."""
        self._now = max(self._now, int(now * FRAME_RATE))
        return self._release(self._ready())

    def finish(self) -> Iterator[Tick]:
        return self._release(max(math.ceil(self._samples_heard / TICK_SAMPLES), self._ticks_seen))

    def _hear(self, block: Block) -> None:
        position = round(block.time * SAMPLE_RATE)
        if abs(position - self._samples_heard) <= JITTER_SAMPLES:
            position = self._samples_heard
        end = self._samples_heard = position + len(block.samples)
        index, offset = divmod(position, TICK_SAMPLES)
        if not offset and end - position == TICK_SAMPLES and index >= self._next:  # the usual case
            self._sound[index] = block.samples.astype(np.float32)
            return
        for index in range(max(position // TICK_SAMPLES, self._next), -(-end // TICK_SAMPLES)):
            base = index * TICK_SAMPLES
            first, last = max(position, base), min(end, base + TICK_SAMPLES)
            if first == last:
                continue
            piece = block.samples[first - position : last - position]
            if index not in self._sound:
                # Padding with the mean keeps a DC offset from becoming a click.
                self._sound[index] = np.empty(TICK_SAMPLES, np.float32)
                if len(piece) < TICK_SAMPLES:
                    self._sound[index][:] = piece.mean()
            self._sound[index][first - base : last - base] = piece

    def _see(self, frame: Frame) -> None:
        index = round(frame.time * FRAME_RATE)
        if index >= self._next - PATIENCE_TICKS:  # a slow camera is not waited for, but is used
            self._pictures.setdefault(max(index, self._next), frame.picture)
        self._ticks_seen = max(self._ticks_seen, index + 1)

    def _ready(self) -> int:
        overdue = self._now - PATIENCE_TICKS
        reached = (self._samples_heard // TICK_SAMPLES, self._ticks_seen)
        return min((tick for tick in reached if tick >= overdue), default=overdue)

    def _release(self, stop: int) -> Iterator[Tick]:
        while self._next < stop:
            index, self._next = self._next, self._next + 1
            yield Tick(index, self._sound.pop(index, None), self._pictures.pop(index, None))


def ticks_of(items: Iterable[Block | Frame]) -> Iterator[Tick]:
    """The ticks of a whole recording."""
    clock = Clock()
    for item in items:
        yield from clock.feed(item)
    yield from clock.finish()
