"""Keeps one child running."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from fallwatch.child import Child, Failure, Job, Launch

# A small board that has just booted takes this long to load its libraries.
START_SECONDS = 60
SILENT_SECONDS = 10
FIRST_RETRY_SECONDS = 1
LONGEST_RETRY_SECONDS = 30
# A job that breaks down this often is faulty, however soon it is back each time.
BREAKDOWNS = 4
BREAKDOWNS_SECONDS = 15 * 60

log = logging.getLogger(__name__)


class Worker:
    """Starts the job again whenever it ends or stops sending messages."""

    def __init__(
        self,
        name: str,
        job: Job,
        launch: Launch,
        descriptors: Sequence[int],
        on_message: Callable[[Any], None] = lambda _: None,
        quiet: bool = True,
    ) -> None:
        self.name = name
        self.job = job
        self._launch = launch
        self.working = False
        self.failure: Failure | None = None  # until it works again
        self._descriptors, self._on_message, self._quiet = descriptors, on_message, quiet
        self._child: Child | None = None
        self._breakdowns: deque[tuple[float, Failure]] = deque(maxlen=BREAKDOWNS)
        self._heard = False
        self._last_words: Failure | None = None
        self._deadline = self._start_at = float("-inf")
        self._pause: float = FIRST_RETRY_SECONDS

    def poll(self, now: float) -> Failure | None:
        """Returns the failure, if it has just failed."""
        if self._child is None:
            return self._start(now) if now >= self._start_at else None
        ended = not self._child.running
        if self._heard:
            if not self.working:
                log.info("%s: running", self.name)
            self._heard, self.working, self.failure = False, True, None
            self._deadline, self._pause = now + SILENT_SECONDS, FIRST_RETRY_SECONDS
        if ended or self._last_words:
            return self._fail(now, self._last_words or Failure("it ended"))
        return self._fail(now, Failure("it hangs")) if now > self._deadline else None

    def recurring_failure(self, now: float) -> Failure | None:
        recent = [failure for then, failure in self._breakdowns if now - then < BREAKDOWNS_SECONDS]
        return recent[-1] if len(recent) == BREAKDOWNS else None

    def stop(self) -> None:
        """The next poll starts it again."""
        if self._child:
            self._child.kill()
        self._child, self.working, self._start_at = None, False, float("-inf")

    def _start(self, now: float) -> Failure | None:
        self._heard, self._last_words, self._deadline = False, None, now + START_SECONDS
        try:
            self._child = Child(
                self.job, self._receive, self._descriptors, self._quiet, self._launch
            )
        except OSError as error:
            return self._fail(now, Failure(f"cannot start a process: {error.strerror}"))
        return None

    def _fail(self, now: float, failure: Failure) -> Failure:
        if self.working:
            self._breakdowns.append((now, failure))
        self.stop()
        self._start_at = now + self._pause
        self._pause = min(2 * self._pause, LONGEST_RETRY_SECONDS)
        self.failure = failure
        return failure

    def _receive(self, message: Any) -> None:
        if isinstance(message, Failure):
            self._last_words = message
        else:
            self._heard = True
            self._on_message(message)
