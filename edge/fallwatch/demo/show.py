"""Runs the real daemon on a recording, with a receiver on loopback that prints what arrives."""

import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import msgspec

from fallwatch.alarm.terms import Report, State
from fallwatch.config import Config, Speaker, Web, Webhook
from fallwatch.daemon import jobs
from fallwatch.daemon.loop import run_daemon

CONFIRM_SECONDS = 4
# For the daemon to start, and for a fall at the very end to be noticed.
GRACE_SECONDS = 20


def show(recording: Path | None, seconds: float) -> bool:
    """Returns whether an alarm arrived. None is the generated scene."""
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
            if report.state == State.ALARM:
                print(f"\nThe alert, as it arrived:\n{body.decode()}", flush=True)
                alarmed.set()
                stop.set()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        print(
            f"Alerts go to a webhook at {url}. The countdown is cut to {CONFIRM_SECONDS} s.\n",
            flush=True,
        )
        config = Config(
            name="Demo",
            state_dir=folder,
            confirm_seconds=CONFIRM_SECONDS,
            speaker=Speaker(enabled=False),
            web=Web(enabled=False),
            webhooks=(Webhook(url=url),),
        )
        timer = threading.Timer(seconds + CONFIRM_SECONDS + GRACE_SECONDS, stop.set)
        timer.daemon = True
        timer.start()
        run_daemon(config, jobs.recording(recording), stop=stop)
        server.shutdown()
    return alarmed.is_set()
