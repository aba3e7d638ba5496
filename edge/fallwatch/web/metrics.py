"""The sensor's state in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from fallwatch.alarm.terms import OPEN_STATES, Kind
from fallwatch.detect.events import Condition, Posture
from fallwatch.notify.overview import Overview

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def exposition(now: Overview) -> str:
    real = [report.state for report in now.incidents if report.kind != Kind.DRILL]
    senses = {"sound": now.hearing is Condition.OK, "video": now.seeing is Condition.OK}
    states = {str(state): real.count(state) for state in OPEN_STATES}
    targets = {target.name: target.fault is None for target in now.targets}
    lines = [
        *_gauge("watching", "1 while it is not paused and a sense works.", now.watching),
        *_gauge("paused", "1 during a pause.", now.pause_minutes > 0),
        *_gauge("on_floor", "1 while someone is on the floor.", now.posture is Posture.ON_FLOOR),
        *_gauge("problems", "Faults that it has reported.", len(now.problems)),
        *_gauge("setup_gaps", "What its set-up lacks.", len(now.gaps)),
        *_gauges("sense_ok", "1 while the sense works.", "sense", senses),
        *_gauges("open_incidents", "Open incidents, without drills.", "state", states),
        *_gauges("target_ok", "0 while sending there is known to fail.", "target", targets),
    ]
    if now.last_activity:
        moment = int(datetime.fromisoformat(now.last_activity).timestamp())
        lines += _gauge("last_activity_timestamp_seconds", "When a person was sensed.", moment)
    return "\n".join(lines) + "\n"


def _heading(name: str, meaning: str) -> list[str]:
    return [f"# HELP fallwatch_{name} {meaning}", f"# TYPE fallwatch_{name} gauge"]


def _gauge(name: str, meaning: str, value: int) -> list[str]:
    return [*_heading(name, meaning), f"fallwatch_{name} {value:d}"]


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, int]) -> Iterator[str]:
    yield from _heading(name, meaning)
    for key, value in values.items():
        yield f'fallwatch_{name}{{{label}="{key.translate(ESCAPES)}"}} {value:d}'
