"""The sensor's voice. Each phrase plays in a child, so a stuck speaker holds nothing up."""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from fallwatch import child
from fallwatch.alarm.terms import Speech
from fallwatch.config import Config

LONGEST_SECONDS = 45
# For the output's buffer and the room's echo.
ECHO_SECONDS = 0.7
# A speaker that has failed is tried with silence this often, to notice when it is back.
RECHECK_SECONDS = 300
# And one that works, so that it is not a fall that shows it to be unplugged.
CHECK_SECONDS = 6 * 3600

log = logging.getLogger(__name__)


def play(config: Config, speech: Speech | None) -> Iterator[float]:
    """A job that yields the seconds left, at the start and the end. None plays silence."""
    from fallwatch.notify import voice

    yield from voice.say(config, speech)


class Speaker:
    """`on_sound(start, end)`, in monotonic time, is called from another thread."""

    def __init__(
        self, config: Config, on_sound: Callable[[float, float], None], launch: child.Launch
    ) -> None:
        self.fault: str | None = None
        self._config = config
        self._on_sound, self._launch = on_sound, launch
        self.playing: child.Child | None = None
        self._started: float | None = None
        self._audible = False

    @property
    def speaking(self) -> bool:
        return self._audible and self.playing is not None and self.playing.running

    def say(self, now: float, speech: Speech | None) -> None:
        """Cuts short whatever is being said."""
        if not self._config.speaker.enabled:
            return
        self.close()
        self._started, self._audible = now, speech is not None
        job = functools.partial(play, self._config, speech)
        hear = functools.partial(self._hear, speech is not None)
        try:
            self.playing = child.Child(job, hear, launch=self._launch)
        except OSError as error:
            self._fail(f"cannot start a process: {error.strerror}")

    def poll(self, now: float) -> None:
        every = RECHECK_SECONDS if self.fault else CHECK_SECONDS
        if self._started is None or now - self._started >= every:
            self.say(now, None)
        elif self.playing and self.playing.running and now - self._started > LONGEST_SECONDS:
            self.close()
            self._fail("the speaker hangs")

    def close(self) -> None:
        if self.playing:
            self.playing.kill()
            self.playing = None

    def _hear(self, audible: bool, message: Any) -> None:
        if isinstance(message, child.Failure):
            self._fail(message.cause)
            return
        self.fault = None
        if audible:
            self._on_sound(time.monotonic(), time.monotonic() + message + ECHO_SECONDS)

    def _fail(self, cause: str) -> None:
        if cause != self.fault:
            log.warning("speaker: %s", cause)
        self.fault = cause
