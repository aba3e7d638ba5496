"""What was sensed around the start of each incident, as three curves: no sound, no picture."""

import contextlib
import re
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec

from fallwatch.alarm.terms import Kind, Report
from fallwatch.daemon.live import Live, Moment
from fallwatch.daemon.state_dir import read_json, write_json

BEFORE_SECONDS = 20
AFTER_SECONDS = 5
MOST_TRACES = 300


class Trace(msgspec.Struct):
    """Times count from the start of the incident."""

    moments: list[Moment]
    format_version: int = 1


class Traces:
    def __init__(self, state_dir: Path, live: Live, already_open: Sequence[Report]) -> None:
        self._folder = state_dir / "traces"
        self._live = live
        self._open = {report.id for report in already_open}

    def poll(self, now: float, incidents: Sequence[Report]) -> None:
        for report in incidents:
            if report.id not in self._open and report.kind != Kind.DRILL:
                timer = threading.Timer(AFTER_SECONDS, self._store, (report.id, now))
                timer.daemon = True
                timer.start()
        self._open = {report.id for report in incidents}

    def get(self, incident_id: str) -> Trace | None:
        if not re.fullmatch(r"[0-9a-f]{1,32}", incident_id):
            return None
        return read_json(self._folder / f"{incident_id}.json", Trace)

    def _store(self, incident_id: str, began: float) -> None:
        if not (answer := self._live.ask("trace")):
            return
        moments = [
            msgspec.structs.replace(moment, time=round(moment.time - began, 1))
            for moment in answer.trace
            if moment.time >= began - BEFORE_SECONDS
        ]
        with contextlib.suppress(OSError):  # the store reports a card that cannot be written
            self._folder.mkdir(mode=0o700, exist_ok=True)
            by_age = sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)
            for path in by_age[: 1 - MOST_TRACES]:
                path.unlink()
            write_json(self._folder / f"{incident_id}.json", Trace(moments))
