"""The notify protocol of systemd."""

import contextlib
import math
import os
import socket


class Systemd:
    """Does nothing when the daemon is not run by a Type=notify unit."""

    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._feed_every = int(os.environ.get("WATCHDOG_USEC") or 30e6) / 4e6
        self._fed_at = -math.inf
        self._ready = False

    def ready(self) -> None:
        if not self._ready:
            self._ready = True
            self._notify("READY=1")

    def feed_watchdog(self, now: float) -> None:
        if now - self._fed_at >= self._feed_every:
            self._fed_at = now
            self._notify("WATCHDOG=1")

    def stopping(self) -> None:
        self._notify("STOPPING=1")

    def _notify(self, state: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            # If this fails, the watchdog restarts the daemon, which is the cure.
            with (
                contextlib.suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel,
            ):
                channel.sendto(state.encode(), socket.MSG_DONTWAIT, address)
