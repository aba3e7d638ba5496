"""Reading and changing the settings, and what the page needs in order to offer them."""

import secrets
from collections.abc import Iterator
from urllib.parse import urlsplit

import bottle
import msgspec

from fallwatch import child
from fallwatch.config import check_url
from fallwatch.config_file import ConfigFile
from fallwatch.daemon.usual_view import UsualView
from fallwatch.daemon.vetting import vet
from fallwatch.errors import InputError
from fallwatch.web import settings
from fallwatch.web.replies import (
    PREFIX,
    SlowWork,
    body_as,
    overview_of,
    refuse_during_incident,
    reply,
)
from fallwatch.web.sensor import Sensor

DEVICE_SECONDS = 30
# Without letters that look alike, since an iPhone's owner has to type it. 16 of them hold 79 bits.
TOPIC_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


class NtfyServer(msgspec.Struct, forbid_unknown_fields=True):
    server: str = "https://ntfy.sh"


def add_routes(app: bottle.Bottle, sensor: Sensor, slow_work: SlowWork) -> None:
    run = secrets.token_hex(8)  # a new one shows that saved settings have taken effect
    restarting = False

    @app.get(f"{PREFIX}/settings")
    def read() -> bytes:
        return reply({**settings.shown(sensor.config), "run": run})

    @app.post(f"{PREFIX}/settings")
    def save() -> bytes:
        nonlocal restarting
        change = body_as(settings.Change)
        with slow_work():
            if sensor.config_file is None:
                raise bottle.HTTPError(409, "this sensor runs without a settings file")
            if restarting:
                raise bottle.HTTPError(409, "the sensor is starting with other changes; try again")
            try:
                _save(sensor, sensor.config_file, change)
            except InputError as error:
                raise InputError(str(error).removeprefix(f"{sensor.config_file.path}: ")) from None
            restarting = True
        sensor.restart()
        bottle.response.status = 202
        return reply({"run": run})

    @app.get(f"{PREFIX}/devices")
    def devices() -> bytes:
        refuse_during_incident(sensor)  # listing opens the speaker for a moment
        with slow_work():
            return reply(child.result_of(_list_devices, DEVICE_SECONDS))

    @app.post(f"{PREFIX}/ntfy-topics")
    def new_topic() -> bytes:
        import segno

        server = body_as(NtfyServer).server
        try:
            check_url(server, "https", "http")
        except ValueError as error:
            raise bottle.HTTPError(400, str(error).replace("`url`", "the server")) from None
        parts = urlsplit(server)
        if "@" in parts.netloc or parts.path.strip("/") or len(parts.netloc) > 260:
            raise bottle.HTTPError(400, "give only the server's name and port")
        groups = ("".join(secrets.choice(TOPIC_LETTERS) for _ in range(4)) for _ in range(4))
        topic, secure = "-".join(["fall", *groups]), parts.scheme == "https"
        link = f"ntfy://{parts.netloc}/{topic}" + ("" if secure else "?secure=false")
        # Left to guess, Apprise takes a host that it does not like for a topic on ntfy.sh.
        url = f"{'ntfys' if secure else 'ntfy'}://{parts.netloc}/{topic}?mode=private"
        picture = segno.make_qr(link, error="m").svg_data_uri(light="#fff", omitsize=True)
        return reply({"topic": topic, "url": url, "link": link, "qr": picture})


def _save(sensor: Sensor, file: ConfigFile, change: settings.Change) -> None:
    tables = file.tables()
    tables = settings.changed(tables, file.parse(tables), change)
    new = file.parse(tables)
    _refuse_restart(sensor)
    vet(new, sensor.config)
    _refuse_restart(sensor)  # vetting takes seconds
    file.write(tables)
    if change.zones is not msgspec.UNSET:
        UsualView(new).forget()


def _refuse_restart(sensor: Sensor) -> None:
    """A restart would end a countdown in an alarm, and a pause with the camera on."""
    refuse_during_incident(sensor)
    if overview_of(sensor).pause_minutes:
        raise bottle.HTTPError(409, "the sensor is paused; end the pause first")


def _list_devices() -> Iterator[dict[str, list[str]]]:
    from fallwatch.capture.audio_devices import device_names
    from fallwatch.capture.camera import cameras

    microphones, speakers = device_names()
    yield {"microphones": microphones, "speakers": speakers, "cameras": cameras()}
