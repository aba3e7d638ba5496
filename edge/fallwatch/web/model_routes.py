"""Uploading a model. It comes in small pieces, so that no request needs much memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import bottle

from fallwatch import child
from fallwatch.config import Config
from fallwatch.daemon.installed import InstalledModels
from fallwatch.errors import InputError
from fallwatch.web.replies import PREFIX, SlowWork, refuse_during_incident, reply
from fallwatch.web.sensor import Sensor

LARGEST_UPLOAD_BYTES = 32 << 20
CHECK_SECONDS = 180


def add_routes(app: bottle.Bottle, sensor: Sensor, slow_work: SlowWork) -> None:
    @app.get(f"{PREFIX}/model")
    def model() -> bytes:
        shipped = InstalledModels(sensor.config).chosen() is None
        return reply({"shipped": shipped, "largest_upload": LARGEST_UPLOAD_BYTES})

    @app.post(f"{PREFIX}/model/upload/<offset:int>")
    def upload(offset: int) -> bytes:
        with slow_work():
            return reply({"size": _append(_upload(sensor.config), offset)})

    @app.post(f"{PREFIX}/model/install")
    def install() -> bytes:
        refuse_during_incident(sensor)
        with slow_work():
            try:
                return switch(partial(_install, sensor.config))
            finally:
                _upload(sensor.config).unlink(missing_ok=True)

    @app.post(f"{PREFIX}/model/rollback")
    def rollback() -> bytes:
        refuse_during_incident(sensor)
        with slow_work():
            return switch(partial(_rollback, sensor.config))

    def switch(job: child.Job) -> bytes:
        return reply({"limits": child.result_of(job, CHECK_SECONDS)})


def _upload(config: Config) -> Path:
    return Path(config.state_dir) / "upload.zip"


def _append(path: Path, offset: int) -> int:
    piece = bottle.request.body.read()
    try:
        if offset + len(piece) > LARGEST_UPLOAD_BYTES:
            path.unlink(missing_ok=True)
            raise bottle.HTTPError(413, f"larger than {LARGEST_UPLOAD_BYTES >> 20} MiB")
        with path.open("ab" if offset else "wb") as file:
            if file.tell() != offset:
                raise bottle.HTTPError(409, f"the next piece starts at {file.tell()}")
            return offset + file.write(piece)
    except OSError as error:
        raise InputError(f"the upload cannot be stored: {error.strerror}") from None


def _install(config: Config) -> Iterator[list[str]]:
    from fallwatch.web.model_archive import unpacked

    with unpacked(_upload(config)) as folder:
        limits = InstalledModels(config).install(folder)
    yield limits


def _rollback(config: Config) -> Iterator[list[str]]:
    yield InstalledModels(config).rollback()
