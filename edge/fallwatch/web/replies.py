"""What the routes share: JSON in and out, and refusals."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import bottle
import msgspec

from fallwatch.errors import InputError
from fallwatch.notify.overview import Overview
from fallwatch.web.sensor import Sensor

PREFIX = "/api/v1"


def reply(value: Any) -> bytes:
    bottle.response.content_type = "application/json"
    bottle.response.set_header("Cache-Control", "no-store")
    return msgspec.json.encode(value)


def body_as[T](kind: type[T]) -> T:
    """An empty body counts as an empty object."""
    try:
        return msgspec.json.decode(bottle.request.body.read() or b"{}", type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise bottle.HTTPError(400, str(error)) from None


def overview_of(sensor: Sensor) -> Overview:
    """An old one would show a stuck sensor as watching."""
    if (overview := sensor.overview()) is None:
        raise bottle.HTTPError(503, "the sensor is stuck")
    return overview


def refuse_during_incident(sensor: Sensor) -> None:
    if overview_of(sensor).incidents:
        raise bottle.HTTPError(409, "an incident is open; close it first")


class SlowWork:
    """One slow job at a time, which bounds memory and leaves threads free to answer an alarm."""

    def __init__(self) -> None:
        self._turn = threading.Lock()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        if not self._turn.acquire(blocking=False):
            raise bottle.HTTPError(409, "the sensor is busy with another request; try again")
        try:
            yield
        except InputError as error:
            raise bottle.HTTPError(400, str(error)) from None
        finally:
            self._turn.release()
