"""Calls a watcher outside the home, who raises the alarm when the calls stop."""

import threading

from fallwatch.config import Heartbeat
from fallwatch.notify.http import request
from fallwatch.notify.outbox import Undelivered

RETRY_SECONDS = 30


class HeartbeatSender:
    """Only `beat` sends, so a daemon that has hung falls silent."""

    def __init__(self, settings: Heartbeat) -> None:
        self.fault: str | None = None
        self._settings = settings
        self._last: float | None = None
        self._sending: threading.Thread | None = None

    def beat(self, now: float) -> None:
        every = self._settings.seconds
        gap = min(every, RETRY_SECONDS) if self.fault else every
        due = self._last is None or now - self._last >= gap
        if self._settings.url and due and not (self._sending and self._sending.is_alive()):
            self._last = now
            self._sending = threading.Thread(target=self.send, daemon=True)
            self._sending.start()

    def send(self) -> None:
        try:
            with request(self._settings.url):
                self.fault = None
        except Undelivered as error:
            self.fault = str(error)
