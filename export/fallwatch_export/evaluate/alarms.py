"""Takes a recording through the alarm's rules too, with nobody there to answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from fallwatch.alarm.machine import Machine
from fallwatch.alarm.terms import OPEN_STATES, Kind, Report, State
from fallwatch.capture.signals import Block, Frame
from fallwatch.config import Config
from fallwatch.detect.detector import Detector
from fallwatch.detect.events import Event


@dataclass(frozen=True)
class Raised:
    """An incident: when it opened, and whether it went on to call the contacts."""

    opened: float
    long_lie: bool
    alarmed: bool


def run_with_alarm(
    detector: Detector, items: Iterable[Block | Frame], config: Config
) -> tuple[list[Event], list[Raised]]:
    machine = Machine(config)
    events: list[Event] = []
    raised: dict[str, Raised] = {}
    now = 0.0

    def sense(new: Sequence[Event]) -> None:
        events.extend(new)
        for report in machine.sense(now, new, detector.status):
            if isinstance(report, Report) and report.state in OPEN_STATES:
                opened = new[0].emitted if new else now
                raised.setdefault(report.id, Raised(opened, report.kind == Kind.LONG_LIE, False))
                if report.state == State.ALARM:
                    raised[report.id] = replace(raised[report.id], alarmed=True)

    for item in items:
        now = item.time
        sense(detector.feed(item))
    sense(detector.finish())
    return events, list(raised.values())
