"""Puts each device on the monotonic clock. Two crystals would part by seconds a day."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Samples

# Arrivals can only be late, so the earliest of the last few shows the true offset.
MEMORY = 30
SLACK_SECONDS = 0.01
JUMP_SECONDS = 0.3
# Corrects a clock that is nearly 0.2% out.
SLIP_EVERY_SAMPLES = 400
# More than half a tick, so that a camera in step with the ticks' edges does not flutter.
HOLD_TICKS = 0.75
# A camera's clock is not believed when it says that a frame is older than this.
OLDEST_FRAME_SECONDS = 0.5


class SoundPacer:
    """Blocks follow on exactly, with a sample slipped in or out now and then to keep time."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._samples = 0
        self._lateness: deque[float] = deque(maxlen=MEMORY)
        self._corrected = 0.0

    def stamp(self, samples: Samples, now: float) -> Block:
        began = now - len(samples) / SAMPLE_RATE
        if self._origin is None:
            self._origin = began
        start = self._origin + self._samples / SAMPLE_RATE
        self._lateness.append(began - start + self._corrected)
        behind = min(self._lateness) - self._corrected
        if abs(behind) > JUMP_SECONDS:  # sound was lost, or came in a burst
            self._origin += behind
            self._corrected += behind
            start += behind
        elif abs(behind) > SLACK_SECONDS:
            places = _flattest(samples)
            if behind > 0:
                samples = np.insert(samples, places, samples[places])
            else:
                samples = np.delete(samples, places)
            self._corrected += math.copysign(len(places) / SAMPLE_RATE, behind)
        self._samples += len(samples)
        return Block(start, samples)


def _flattest(samples: Samples) -> NDArray[np.intp]:
    """Where in each stretch a sample can be repeated or left out without a click."""
    slopes = np.abs(np.diff(samples))
    starts = np.arange(len(slopes) // SLIP_EVERY_SAMPLES) * SLIP_EVERY_SAMPLES
    stretches = slopes[: len(starts) * SLIP_EVERY_SAMPLES].reshape(-1, SLIP_EVERY_SAMPLES)
    return starts + stretches.argmin(axis=1)


class FramePacer:
    """Gives each frame a tick of its own, or None if it comes too soon."""

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=MEMORY)
        self._tick: int | None = None

    def stamp(self, taken: float, now: float) -> float | None:
        """`taken` is by the camera's own clock, which evens out frames that come in bursts."""
        self._offsets.append(now - taken)
        position = max(taken + min(self._offsets), now - OLDEST_FRAME_SECONDS) * FRAME_RATE
        if self._tick is None or position > self._tick + 1 + HOLD_TICKS:
            self._tick = round(position)
        elif position < self._tick + 1 - HOLD_TICKS:
            return None
        else:
            self._tick += 1
        return self._tick / FRAME_RATE
