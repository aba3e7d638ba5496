"""What the sensor senses now. A picture is given only after the room has been told."""

import logging
import math
import time

import bottle
import msgspec

from fallwatch.alarm.terms import Phrase, Speech
from fallwatch.daemon.live import Glimpse
from fallwatch.web.replies import PREFIX, SlowWork, overview_of, refuse_during_incident, reply
from fallwatch.web.sensor import Sensor

PICTURE_SECONDS = 30

log = logging.getLogger(__name__)


def add_routes(app: bottle.Bottle, sensor: Sensor, slow_work: SlowWork) -> None:
    picture_until = -math.inf

    @app.get(f"{PREFIX}/live")
    def live() -> bytes:
        left = max(picture_until - time.monotonic(), 0)
        paused = overview_of(sensor).pause_minutes
        answer = None if paused else sensor.live.ask("picture" if left else "now")
        glimpse = msgspec.structs.asdict(answer.glimpse if answer else Glimpse())
        return reply({**glimpse, "picture_seconds": math.ceil(left)})

    @app.post(f"{PREFIX}/live/picture")
    def allow_picture() -> bytes:
        nonlocal picture_until
        if overview_of(sensor).pause_minutes:
            raise bottle.HTTPError(409, "the sensor is paused")
        with slow_work():
            if cause := sensor.announce(Speech(Phrase.PICTURE)):
                raise bottle.HTTPError(409, f"the room must be told first, and cannot be: {cause}")
        log.info("a picture is shown to %s", bottle.request.environ.get("REMOTE_ADDR"))
        picture_until = time.monotonic() + PICTURE_SECONDS
        return reply({"picture_seconds": PICTURE_SECONDS})

    @app.post(f"{PREFIX}/speaker/test")
    def test_speaker() -> bytes:
        refuse_during_incident(sensor)
        with slow_work():
            if cause := sensor.announce(Speech(Phrase.DRILL)):
                raise bottle.HTTPError(409, cause)
        return reply({})
