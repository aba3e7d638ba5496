"""The JSON API. It knows the daemon only through Sensor."""

import datetime
import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import bottle
import msgspec

from fallwatch.alarm.machine import LONGEST_AWAY_SECONDS, LONGEST_PAUSE_SECONDS
from fallwatch.alarm.terms import ANSWERS, NOTICE, OPEN_STATES, Action, Command, Report
from fallwatch.notify.overview import Overview

PREFIX = "/api/v1"


@dataclass(frozen=True)
class Sensor:
    """Each may be called from any thread."""

    overview: Callable[[], Overview]
    history: Callable[[], list[Report]]  # newest first
    obey: Callable[[Command], bool]  # returns once it has taken effect, or False


class Details(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a POST, which may be empty."""

    by: Annotated[str, msgspec.Meta(max_length=60)] = "API"
    minutes: Annotated[float, msgspec.Meta(gt=0, le=LONGEST_PAUSE_SECONDS / 60)] = 60
    until: datetime.date | None = None


def make_app(sensor: Sensor, tokens: Sequence[str]) -> bottle.Bottle:
    app = bottle.Bottle()
    app.default_error_handler = lambda error: _json({"error": error.body})

    @app.hook("before_request")
    def admit() -> None:
        """On the whole app, so that a new route is closed until it is opened here."""
        scheme, _, offered = bottle.request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        known = any(hmac.compare_digest(offered.encode(), each.encode()) for each in tokens if each)
        if scheme.lower() != "bearer" or not known:
            raise bottle.HTTPError(401, "a token is needed", WWW_Authenticate="Bearer")

    @app.get(f"{PREFIX}/status")
    def status() -> bytes:
        return _json(sensor.overview())

    @app.get(f"{PREFIX}/history")
    def history() -> bytes:
        return _json(sensor.history())

    @app.get(f"{PREFIX}/incidents/<incident_id>")
    def incident(incident_id: str) -> bytes:
        return _json(latest(incident_id))

    @app.post(f"{PREFIX}/incidents/<incident_id>/<action>")
    def answer(incident_id: str, action: str) -> bytes:
        command = _command(action, ANSWERS, incident_id)
        if latest(incident_id).state not in OPEN_STATES and action != Action.NOT_A_FALL:
            raise bottle.HTTPError(409, "this incident is closed")
        obey(command)
        return _json(latest(incident_id))

    @app.post(f"{PREFIX}/commands/<action>")
    def command(action: str) -> bytes:
        obey(_command(action, tuple(Action)))
        return _json(sensor.overview())

    def latest(incident_id: str) -> Report:
        for report in (*sensor.overview().incidents, *sensor.history()):
            if report.id == incident_id and report.state != NOTICE:
                return report
        raise bottle.HTTPError(404, "no such incident")

    def obey(command: Command) -> None:
        if not sensor.obey(command):
            raise bottle.HTTPError(503, "the command is queued, but has not taken effect yet")

    return app


def _command(action: str, allowed: Sequence[Action], incident_id: str | None = None) -> Command:
    if action not in allowed:
        raise bottle.HTTPError(404, f"the actions are {', '.join(allowed)}")
    try:
        details = msgspec.json.decode(bottle.request.body.read() or b"{}", type=Details)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise bottle.HTTPError(400, str(error)) from None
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


def _json(value: Any) -> bytes:
    bottle.response.content_type = "application/json"
    bottle.response.set_header("Cache-Control", "no-store")
    bottle.response.set_header("X-Content-Type-Options", "nosniff")
    return msgspec.json.encode(value)
