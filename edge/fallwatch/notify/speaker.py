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
# A busy board plays with gaps. The real end of the sound cuts this allowance short.
LONGEST_STRETCH = 3
# A speaker that has failed is tried with silence this often, to notice when it is back.
RECHECK_SECONDS = 300
# And one that works, so that it is not a fall that shows it to be unplugged.
CHECK_SECONDS = 6 * 3600

Hush = Callable[[float, float], None]  # given when a sound starts and ends, in monotonic time

log = logging.getLogger(__name__)


def play(config: Config, speech: Speech | None, hush: Hush | None = None) -> Iterator[None]:
    """A job. With no `speech` it plays silence. `hush` is told before there is any sound."""
    from fallwatch.notify import voice

    for seconds_left in voice.say(config, speech):
        if hush and speech:
            now = time.monotonic()
            hush(now, now + LONGEST_STRETCH * seconds_left + ECHO_SECONDS)
        yield None


class Speaker:
    """`hush` is called in the child, which is given `descriptor` for it."""

    def __init__(self, config: Config, launch: child.Launch, hush: Hush, descriptor: int) -> None:
        self.fault: str | None = None
        self._config = config
        self._launch, self._hush, self._descriptor = launch, hush, descriptor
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
        job = functools.partial(play, self._config, speech, self._hush)
        try:
            self.playing = child.Child(job, self._hear, [self._descriptor], launch=self._launch)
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

    def _hear(self, message: Any) -> None:
        if isinstance(message, child.Failure):
            self._fail(message.cause)
        else:
            self.fault = None

    def _fail(self, cause: str) -> None:
        if cause != self.fault:
            log.warning("speaker: %s", cause)
        self.fault = cause
