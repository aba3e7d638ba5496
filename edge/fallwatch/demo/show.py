"""Runs the real daemon on a recording, with a receiver on loopback that prints what arrives."""

import secrets
import socket
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import msgspec

from fallwatch.alarm.terms import NOTICE, OPEN_STATES, Report, State
from fallwatch.config import Config, Speaker, Web, Webhook
from fallwatch.daemon import jobs
from fallwatch.daemon.loop import run_daemon
from fallwatch.web.address import page_address

CONFIRM_SECONDS = 4
# For the daemon to start, and for a fall at the very end to be noticed.
GRACE_SECONDS = 20
# For the page to show that the incident is closed.
PAGE_SECONDS = 2


def show(recording: Path | None, seconds: float, linger: float) -> bool:
    """Returns whether an alarm arrived, or was answered first. None is the generated scene.

    The page stays up for `linger` seconds after the alarm, or until the incident is closed there.
    """
    stop, alarmed = threading.Event(), threading.Event()
    began = time.monotonic()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()
            report = msgspec.json.decode(body, type=Report)
            elapsed = time.monotonic() - began
            print(f"{elapsed:5.1f} s  {report.state.upper():9}  {report.text}", flush=True)
            if report.state == State.ALARM and not alarmed.is_set():
                print(f"\nFor {linger:g} s, it can be answered at {page}")
                print(f"The alert, as it arrived:\n{body.decode()}", flush=True)
                alarmed.set()
                limit.cancel()
                _set_after(linger, stop)
            elif report.by and report.state not in (NOTICE, *OPEN_STATES):
                alarmed.set()
                _set_after(PAGE_SECONDS, stop)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        web = Web(host="127.0.0.1", port=_free_port(), token=secrets.token_urlsafe(16))
        page = f"{page_address(web)}#token={web.token}"
        print(f"Alerts go to a webhook at {url}. The countdown is cut to {CONFIRM_SECONDS} s.")
        print(f"The sensor's page: {page}\n", flush=True)
        config = Config(
            name="Demo",
            state_dir=folder,
            confirm_seconds=CONFIRM_SECONDS,
            speaker=Speaker(enabled=False),
            web=web,
            webhooks=(Webhook(url=url),),
        )
        limit = _set_after(seconds + CONFIRM_SECONDS + GRACE_SECONDS, stop)
        run_daemon(config, jobs.recording(recording), stop=stop)
        server.shutdown()
    return alarmed.is_set()


def _set_after(seconds: float, event: threading.Event) -> threading.Timer:
    timer = threading.Timer(seconds, event.set)
    timer.daemon = True
    timer.start()
    return timer


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
