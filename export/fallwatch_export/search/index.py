"""A vector for each recording of a folder, in one SQLite file."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from fallwatch.errors import InputError
from fallwatch_export.search.folder import Stamp

APPLICATION_ID = 0x46574958
FORMAT_VERSION = 1
WAIT_SECONDS = 60

Entries = dict[bytes, tuple[Stamp, bytes]]  # by name: the stamp, and the vector as float32


class Index:
    """Holds the vectors of one `view`. Those of other views share the file and are left alone."""

    def __init__(self, database: sqlite3.Connection, view: str) -> None:
        self._database, self._view = database, view

    def entries(self) -> Iterator[tuple[bytes, Stamp, bytes]]:
        rows = self._database.execute(
            "SELECT name, size, changed, vector FROM clips NOT INDEXED WHERE view = ?",
            (self._view,),
        )
        return ((name, (size, changed), vector or b"") for name, size, changed, vector in rows)

    def add(self, entries: Entries) -> None:
        rows = ((self._view, name, *stamp, vector) for name, (stamp, vector) in entries.items())
        with self._database:
            self._database.executemany("REPLACE INTO clips VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, names: Iterable[bytes]) -> None:
        rows = ((self._view, name) for name in names)
        with self._database:
            self._database.executemany("DELETE FROM clips WHERE view = ? AND name = ?", rows)


@contextlib.contextmanager
def open_index(path: Path, view: str) -> Iterator[Index]:
    """Makes the file if it is missing. One that holds anything else is refused, and not changed."""
    try:
        with contextlib.closing(sqlite3.connect(path.absolute(), timeout=WAIT_SECONDS)) as database:
            _prepare(path, database)
            yield Index(database, view)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be used as an index: {error}") from None


def _prepare(path: Path, database: sqlite3.Connection) -> None:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables and not application:
        database.executescript(
            f"""PRAGMA page_size = 16384;
            BEGIN IMMEDIATE;
            PRAGMA application_id = {APPLICATION_ID};
            PRAGMA user_version = {FORMAT_VERSION};
            CREATE TABLE IF NOT EXISTS clips (
                view TEXT, name BLOB, size INT, changed INT, vector BLOB, PRIMARY KEY (view, name)
            ) STRICT;
            COMMIT;"""
        )
    elif application != APPLICATION_ID:
        raise InputError(f"{path}: not an index of fallwatch's; name another file")
    elif version > FORMAT_VERSION:
        raise InputError(f"{path}: an index of the newer format {version}; upgrade fallwatch")
