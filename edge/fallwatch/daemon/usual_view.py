"""Where the room's edges lay when the zones were drawn. It holds no picture."""

import contextlib
from pathlib import Path

import msgspec

from fallwatch.config import Config
from fallwatch.daemon.state_dir import read_json, write_json
from fallwatch.detect.zones import Zone


class _Stored(msgspec.Struct):
    zones: tuple[Zone, ...]
    view: bytes
    format_version: int = 1


class UsualView:
    """Only a view stored with the present zones counts, however they were changed."""

    def __init__(self, config: Config) -> None:
        self._path = Path(config.state_dir) / "view.json"
        self._zones = config.zones

    def load(self) -> bytes | None:
        stored = read_json(self._path, _Stored)
        return stored.view if stored and stored.zones == self._zones else None

    def save(self, view: bytes) -> None:
        with contextlib.suppress(OSError):  # the store reports a card that cannot be written
            write_json(self._path, _Stored(self._zones, view))

    def forget(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
