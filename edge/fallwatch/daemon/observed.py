"""The analysis process's side of live.py: a detector that remembers its last minute."""

import contextlib
import math
import socket
import threading
import time
from collections import deque
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import Block, Frame, Picture
from fallwatch.config import Config
from fallwatch.daemon.analysis import Detects
from fallwatch.daemon.live import LARGEST_DATAGRAM, STEP_SECONDS, Answer, Glimpse, Moment, Question
from fallwatch.daemon.usual_view import UsualView
from fallwatch.detect.events import Event, Status

TRACE_SECONDS = 60
FRESH_SECONDS = 2
FAINTEST_POWER = 1e-10
# The detector's usual view follows the furniture, and the stored one must keep up.
STORE_VIEW_SECONDS = 24 * 3600


class Shows(Detects, Protocol):
    @property
    def outline(self) -> NDArray[np.bool_] | None: ...

    @property
    def fall_chance(self) -> float: ...

    @property
    def usual_view(self) -> bytes | None: ...


class Observed:
    """Answers from a thread of its own, so that no question holds up detection."""

    def __init__(self, detector: Shows, config: Config, descriptor: int) -> None:
        self._detector = detector
        self._trace: deque[Moment] = deque(maxlen=round(TRACE_SECONDS / STEP_SECONDS))
        self._power: float | None = None
        self._picture: Picture | None = None
        self._seen_at = self._step = -math.inf
        self._view = UsualView(config)
        wait = STORE_VIEW_SECONDS if self._view.load() else 0
        self._store_view_at = time.monotonic() + wait if config.zones else math.inf
        threading.Thread(target=self._answer, args=(descriptor,), daemon=True).start()

    @property
    def status(self) -> Status:
        return self._detector.status

    def advance(self, now: float) -> list[Event]:
        return self._detector.advance(now)

    def feed(self, item: Block | Frame) -> list[Event]:
        events = self._detector.feed(item)
        now = time.monotonic()
        if isinstance(item, Frame):
            self._picture, self._seen_at = item.picture, now
        elif count := len(item.samples):
            # Without the mean, which is a microphone's offset and no sound.
            mean = float(item.samples.sum()) / count
            power = float(item.samples.dot(item.samples)) / count - mean * mean
            self._power = max(self._power or FAINTEST_POWER, power)
        if (step := now // STEP_SECONDS) != self._step:
            self._step = step
            self._note(now)
        return events

    def _note(self, now: float) -> None:
        level = None if self._power is None else round(10 * math.log10(self._power), 1)
        outline = self._outline(now)
        motion = (
            None if outline is None else round(int(np.count_nonzero(outline)) / outline.size, 3)
        )
        self._trace.append(Moment(now, level, motion, round(float(self._detector.fall_chance), 3)))
        self._power = None
        if now >= self._store_view_at and (view := self._detector.usual_view):
            self._store_view_at = now + STORE_VIEW_SECONDS
            threading.Thread(target=self._view.save, args=(view,), daemon=True).start()

    def _outline(self, now: float) -> NDArray[np.bool_] | None:
        return self._detector.outline if now - self._seen_at < FRESH_SECONDS else None

    def _answer(self, descriptor: int) -> None:
        channel = socket.socket(fileno=descriptor)
        while True:
            question = msgspec.msgpack.decode(channel.recv(LARGEST_DATAGRAM), type=Question)
            trace = list(self._trace)
            glimpse = self._glimpse(trace[-2:], with_picture=question.about == "picture")
            answer = Answer(question.serial, glimpse, trace if question.about == "trace" else [])
            with contextlib.suppress(BlockingIOError):
                channel.send(msgspec.msgpack.encode(answer), socket.MSG_DONTWAIT)

    def _glimpse(self, latest: list[Moment], with_picture: bool) -> Glimpse:
        now, picture = time.monotonic(), self._picture
        levels = [each.level for each in latest if now - each.time < FRESH_SECONDS]
        glimpse = Glimpse(max((level for level in levels if level is not None), default=None))
        if picture is not None and now - self._seen_at < FRESH_SECONDS:
            glimpse.height, glimpse.width = picture.shape
            glimpse.picture = picture.tobytes() if with_picture else None
        if (outline := self._outline(now)) is not None:
            glimpse.outline = [row.tobytes().decode() for row in outline + np.uint8(ord("0"))]
        return glimpse
