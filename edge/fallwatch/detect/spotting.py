"""Finds falls as peaks in the net's log odds, so that their threshold can be set alone."""

import math
from collections import deque
from typing import Annotated

import msgspec
from msgspec import Meta

from fallwatch.detect.clock import TICK_SECONDS
from fallwatch.detect.events import FALL, POSSIBLE_FALL, Event

SMOOTHING_TICKS = 4
# A peak is decided this long after it passes its threshold; a faint one waits to see if it grows.
SETTLE_TICKS, FAINT_SETTLE_TICKS = 3, 10
# A body may bounce, or reach the floor in stages: that is one fall.
REST_TICKS = 20
LEAST_EVIDENCE = -20.0
IMPACT_SECONDS = 0.6

LogOdds = Annotated[float, Meta(ge=-100, le=100)]


class Spotting(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Thresholds on the evidence. A score is the logistic of slope * evidence + intercept."""

    fall: LogOdds
    possible_fall: LogOdds
    slope: LogOdds = 1.0
    intercept: LogOdds = 0.0


def logistic(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


def log_odds(log_probability: float) -> float:
    return log_probability - math.log(max(-math.expm1(log_probability), 1e-6))


class FallSpotter:
    """Takes the net's log odds of a fall once a tick; they are about `lag` seconds earlier."""

    def __init__(self, spotting: Spotting, lag: float) -> None:
        self._spotting = spotting
        self._lag = lag + SMOOTHING_TICKS * TICK_SECONDS
        self._recent = deque([LEAST_EVIDENCE] * SMOOTHING_TICKS, SMOOTHING_TICKS)
        self.evidence = LEAST_EVIDENCE
        self._peak: tuple[float, float] | None = None  # evidence, time
        self._ticks = self._due = 0
        self._next_fall = self._next_possible = 0  # the first tick at which each may begin

    def push(self, odds: float, now: float) -> list[Event]:
        self._ticks += 1
        self._recent.append(max(odds, LEAST_EVIDENCE))
        self.evidence = evidence = sum(self._recent) / SMOOTHING_TICKS
        sure = evidence >= self._spotting.fall and self._ticks >= self._next_fall
        if self._peak is None:
            faint = evidence >= self._spotting.possible_fall and self._ticks >= self._next_possible
            if not (sure or faint):
                return []
            self._peak, self._due = (evidence, now), self._ticks + FAINT_SETTLE_TICKS
        self._peak = max(self._peak, (evidence, now))
        if sure:
            self._due = min(self._due, self._ticks + SETTLE_TICKS)
        return self.finish(now) if self._ticks >= self._due else []

    def finish(self, now: float) -> list[Event]:
        if self._peak is None:
            return []
        (evidence, time), self._peak = self._peak, None
        label = FALL if evidence >= self._spotting.fall else POSSIBLE_FALL
        self._next_possible = self._ticks + REST_TICKS
        if label == FALL:
            self._next_fall = self._next_possible
        start = max(time - self._lag, 0)
        score = logistic(self._spotting.slope * evidence + self._spotting.intercept)
        return [Event(start, min(start + IMPACT_SECONDS, now), label, score, now, ("sound",))]
