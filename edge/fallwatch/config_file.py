"""The settings file, as the page and the boot partition change it."""

import contextlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from fallwatch.config import SYSTEM_CONFIG, Config, load_config, parse_config
from fallwatch.daemon.state_dir import write_whole
from fallwatch.errors import InputError

Tables = dict[str, Any]

LAST_GOOD = SYSTEM_CONFIG.with_name("last-good.toml")
HEADER = "# The sensor's page rewrites this file, and keeps no comments.\n"


def tables_of(data: bytes, path: Path) -> Tables:
    """The file as it was written, without defaults. Raises InputError unless it is valid."""
    parse_config(data, path)
    return tomllib.loads(data.decode("utf-8-sig"))


class ConfigFile:
    """`fault` says why the system's file could not be run; its last good copy then stands in."""

    def __init__(self, path: Path | None = None, fault: str | None = None) -> None:
        self.path = path or SYSTEM_CONFIG
        self.fault = fault
        self._named = path
        self._loaded: bytes | None = None

    def load(self) -> Config:
        if self.fault:
            return load_config(LAST_GOOD)
        self._loaded = _content(self.path)
        return load_config(self._named)

    def keep_as_good(self) -> None:
        """Call this once the sensor works with what `load` gave."""
        loaded, self._loaded = self._loaded, None
        if self._named is None and loaded is not None and loaded != _content(LAST_GOOD):
            with contextlib.suppress(OSError):  # the store reports a card that cannot be written
                write_whole(LAST_GOOD, loaded)

    @property
    def has_stand_in(self) -> bool:
        usable = self._named is None and not self.fault
        return usable and _content(LAST_GOOD) not in (None, _content(self.path))

    def tables(self) -> Tables:
        load_config(self._named)  # says what is wrong, if anything is
        return tables_of(_content(self.path) or b"", self.path)

    def working_tables(self) -> Tables:
        """Those of the last good copy, if the system's file is broken."""
        try:
            return self.tables()
        except InputError:
            if self._named:
                raise
            return tables_of(_content(LAST_GOOD) or b"", LAST_GOOD)

    def parse(self, tables: Mapping[str, Any]) -> Config:
        """What the next start would read, if `tables` were written."""
        return parse_config(_encode(tables), self.path)

    def write(self, tables: Mapping[str, Any]) -> None:
        try:
            self.path.parent.mkdir(mode=0o750, exist_ok=True)
            write_whole(self.path, _encode(tables))
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from None


def _encode(tables: Mapping[str, Any]) -> bytes:
    return (HEADER + tomli_w.dumps(tables)).encode()


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None
