"""Says how long the sensor was not watching, from a mark that it leaves while it runs."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from fallwatch.alarm import wording
from fallwatch.alarm.quota import DAY
from fallwatch.daemon.state_dir import read_json

# One disk block each time: about 400 kB a day.
MARK_EVERY_SECONDS = 15 * 60
MARK_BYTES = 128
# An orderly restart this short is not news.
BRIEF_SECONDS = 120


class Mark(msgspec.Struct):
    wall: float
    quiet_seconds: float
    stopped: bool = False


class Outage:
    def __init__(self, folder: Path, now: float, wall: Callable[[], float] = time.time) -> None:
        self._path = folder / "alive.json"
        self._wall = wall
        self._started = now
        self._marked_at = -math.inf
        self._told: float | None = None
        self._before = read_json(self._path, Mark)
        self.quiet_seconds = self._before.quiet_seconds if self._before else 0.0

    def news(self, now: float) -> str | None:
        """A Pi boots with a stale clock, so the outage can turn out longer once that is set."""
        before, running = self._before, now - self._started
        if before is None or running > DAY:
            return None
        gap = self._wall() - running - before.wall
        if self._told is None and not before.stopped:
            opening = "The sensor restarted after a power cut or a crash."
        elif gap > (self._told or 0) + BRIEF_SECONDS:
            opening = "The sensor is back." if self._told is None else "The clock is now right."
        else:
            return None
        self._told = max(gap, 0)
        if gap < 0:
            return f"{opening} Its clock is wrong, so it cannot say how long it was not watching."
        about = "" if before.stopped else "up to "
        return f"{opening} It was not watching for {about}{wording.duration(gap)}."

    def mark(self, now: float, quiet_seconds: float, stopped: bool = False) -> None:
        if not stopped and now - self._marked_at < MARK_EVERY_SECONDS:
            return
        self._marked_at = now
        text = msgspec.json.encode(Mark(self._wall(), quiet_seconds, stopped)).ljust(MARK_BYTES)
        # In place, which works on a full card. The store reports a card that cannot be written.
        with contextlib.suppress(OSError):
            self._path.touch(mode=0o600)
            with self._path.open("r+b") as file:
                file.write(text)
