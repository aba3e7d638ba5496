"""Serves a WSGI app beside the alarm."""

import logging
import math
import threading
from wsgiref.types import WSGIApplication

import waitress

from fallwatch.config import Web

RETRY_SECONDS = 30
LARGEST_BODY_BYTES = 64 * 1024

log = logging.getLogger(__name__)


class WebServer:
    """Waitress reads each request whole before a thread takes it, so a stuck client holds none."""

    def __init__(self, settings: Web, app: WSGIApplication) -> None:
        self.fault: str | None = None
        self._settings = settings
        self._app = app
        self._thread: threading.Thread | None = None
        self._tried_at = -math.inf
        logging.getLogger("waitress").setLevel(logging.ERROR)  # a flood must not fill the journal

    def poll(self, now: float) -> None:
        """Starts it. A port that is taken is a fault to report, not a reason to stop watching."""
        serving = self._thread is not None and self._thread.is_alive()
        if serving or not self._settings.enabled or now - self._tried_at < RETRY_SECONDS:
            return
        self._tried_at = now
        try:
            server = waitress.create_server(
                self._app,
                host=self._settings.host,
                port=self._settings.port,
                threads=4,
                ident="fallwatch",
                connection_limit=200,
                channel_timeout=10,
                cleanup_interval=5,
                asyncore_loop_timeout=5,
                asyncore_use_poll=True,
                max_request_header_size=16 * 1024,
                max_request_body_size=LARGEST_BODY_BYTES,
            )
        except (OSError, ValueError) as error:
            fault = f"port {self._settings.port}: {getattr(error, 'strerror', error)}"
            if fault != self.fault:
                log.error("%s", fault)
            self.fault = fault
            return
        self.fault = None
        self._thread = threading.Thread(target=server.run, daemon=True)
        self._thread.start()
