"""Turns the parts' opinions into one `fall`, trusting each sense as far as it is working."""

import math
from collections import deque
from dataclasses import replace

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.events import FALL, POSSIBLE_FALL, Event

SAME_FALL_SECONDS = 4.0
# How long a sound waits for the camera to agree before it stands alone.
WAIT_SECONDS = 2.0
# Sound can add to what is seen but never take from it: many falls make no noise.
HEARD_TICKS = 5 * FRAME_RATE // 2
HEARD_FROM_ODDS = -2.0
HEARD_WEIGHT = 0.25
MOST_HEARD_ODDS = 1.5


class Fusion:
    def __init__(self) -> None:
        self._heard: deque[float] = deque([0.0], maxlen=HEARD_TICKS)
        self._waiting: list[Event] = []
        self._last_fall = -math.inf

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def heard_odds(self, evidence: float | None) -> float:
        """Given this tick's log odds of a heard fall, what sound adds to those of a seen one."""
        extra = 0.0 if evidence is None else HEARD_WEIGHT * (evidence - HEARD_FROM_ODDS)
        self._heard.append(min(max(extra, 0.0), MOST_HEARD_ODDS))
        return max(self._heard)

    def merge(self, events: list[Event], now: float, watched: bool, last: bool) -> list[Event]:
        """`watched` says that a camera has a live view; `last`, that the stream has ended."""
        merged: list[Event] = []
        for event in events:
            if event.label not in (FALL, POSSIBLE_FALL):
                merged.append(event)
            elif event.label == POSSIBLE_FALL or (watched and "video" not in event.sensed):
                self._waiting.append(event)
            else:
                merged += self._unless_told(event)
        while self._waiting and (last or now - self._waiting[0].emitted >= WAIT_SECONDS):
            event = self._waiting.pop(0)
            label = POSSIBLE_FALL if watched else event.label
            merged += self._unless_told(replace(event, label=label, emitted=now))
        return merged

    def _unless_told(self, event: Event) -> list[Event]:
        if event.end - self._last_fall < SAME_FALL_SECONDS:
            return []
        if event.label == FALL:
            self._last_fall = event.end
        return [event]
