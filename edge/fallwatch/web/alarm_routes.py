"""The state of the sensor, its incidents, and what people ask of the alarm."""

import datetime
import threading
from collections.abc import Sequence
from typing import Annotated

import bottle
import msgspec

from fallwatch.alarm.machine import LONGEST_AWAY_SECONDS, LONGEST_PAUSE_SECONDS
from fallwatch.alarm.terms import ANSWERS, NOTICE, OPEN_STATES, Action, Command, Report
from fallwatch.web.replies import PREFIX, body_as, overview_of, reply
from fallwatch.web.sensor import Sensor

By = Annotated[str, msgspec.Meta(max_length=60)]


class Details(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a POST, which may be empty."""

    by: By = "API"
    minutes: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_PAUSE_SECONDS / 60)] = 60
    until: datetime.date | None = None


class LaterDrill(msgspec.Struct, forbid_unknown_fields=True):
    by: By = "API"
    seconds: Annotated[float, msgspec.Meta(ge=0, le=60)] = 15


def add_routes(app: bottle.Bottle, sensor: Sensor) -> None:
    waiting_drill = threading.Lock()

    @app.get(f"{PREFIX}/status")
    def status() -> bytes:
        return reply(overview_of(sensor))

    @app.get(f"{PREFIX}/history")
    def history() -> bytes:
        kind = bottle.request.query.get("kind")
        return reply([report for report in sensor.history() if kind in (None, report.kind)])

    @app.get(f"{PREFIX}/incidents/<incident_id>")
    def incident(incident_id: str) -> bytes:
        return reply(latest(incident_id))

    @app.get(f"{PREFIX}/traces/<incident_id>")
    def trace(incident_id: str) -> bytes:
        if (found := sensor.traces.get(incident_id)) is None:
            raise bottle.HTTPError(404, "nothing is stored for this incident")
        return reply(found.moments)

    @app.post(f"{PREFIX}/incidents/<incident_id>/<action>")
    def answer(incident_id: str, action: str) -> bytes:
        command = _command(action, ANSWERS, incident_id)
        if latest(incident_id).state not in OPEN_STATES and action != Action.NOT_A_FALL:
            raise bottle.HTTPError(409, "this incident is closed")
        obey(command)
        return reply(latest(incident_id))

    @app.post(f"{PREFIX}/commands/<action>")
    def command(action: str) -> bytes:
        obey(_command(action, tuple(Action)))
        return reply(overview_of(sensor))

    @app.post(f"{PREFIX}/drill-later")
    def drill_later() -> bytes:
        """Timed here, since a phone's timers stop when it is locked."""
        asked = body_as(LaterDrill)
        if not waiting_drill.acquire(blocking=False):
            raise bottle.HTTPError(409, "a drill is about to start")

        def start() -> None:
            waiting_drill.release()
            sensor.obey(Command(Action.DRILL, by=asked.by))

        timer = threading.Timer(asked.seconds, start)
        timer.daemon = True
        timer.start()
        bottle.response.status = 202
        return reply({"seconds": asked.seconds})

    def latest(incident_id: str) -> Report:
        for report in (*overview_of(sensor).incidents, *sensor.history()):
            if report.id == incident_id and report.state != NOTICE:
                return report
        raise bottle.HTTPError(404, "no such incident")

    def obey(command: Command) -> None:
        if not sensor.obey(command):
            raise bottle.HTTPError(503, "the command is queued, but has not taken effect yet")


def _command(action: str, allowed: Sequence[Action], incident_id: str | None = None) -> Command:
    if action not in allowed:
        raise bottle.HTTPError(404, f"the actions are {', '.join(allowed)}")
    details = body_as(Details)
    seconds = _seconds_until(details.until) if action == Action.AWAY else 60 * details.minutes
    return Command(Action(action), incident_id, details.by, seconds)


def _seconds_until(date: datetime.date | None) -> float:
    """To the end of that day; no date ends being away."""
    if date is None:
        return 0
    end = datetime.datetime.combine(date, datetime.time.max)
    seconds = (end - datetime.datetime.now()).total_seconds()
    if not 0 < seconds <= LONGEST_AWAY_SECONDS:
        raise bottle.HTTPError(400, "`until` must be within the next 90 days")
    return seconds
