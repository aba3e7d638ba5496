"""Rows kept in memory and mirrored to SQLite, so that a bad card never holds up an alert."""

import logging
import sqlite3
import threading
from pathlib import Path

import msgspec

FORMAT_VERSION = 1
RESERVE_BYTES = 4 << 20
JOURNAL_RESERVE_BYTES = 1 << 20
# Each commit tries again too. Trying often would wear a card that is nearly full.
RETRY_SECONDS = 300
# A card slower than this is not waited for.
COMMIT_SECONDS = 1.0


log = logging.getLogger(__name__)


class _NewerFormatError(Exception):
    pass


class Store:
    """Any thread may read; one thread changes it. A failure sets `fault` and never raises."""

    def __init__(self, path: Path) -> None:
        self._rows: dict[str, bytes] = {}
        self.was_damaged = False
        self._path = path
        self._database: sqlite3.Connection | None = None
        self._staged: dict[str, bytes | None] = {}
        self._committed: dict[str, bytes | None] = {}
        self._error: str | None = None
        self._asked = self._tried = 0
        self._stalled = self._closing = False
        self._turn = threading.Condition()
        for _ in range(2):  # the first try may set a damaged file aside
            try:
                self._rows = dict(self._open().execute("SELECT key, value FROM rows"))
                self._error = None
                break
            except (OSError, sqlite3.Error, _NewerFormatError) as error:
                self._fail(error)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    @property
    def fault(self) -> str | None:
        return self._error or ("the card does not answer" if self._stalled else None)

    def keys(self, prefix: str) -> list[str]:
        with self._turn:
            return sorted(key for key in self._rows if key.startswith(prefix))

    def get[T](self, key: str, kind: type[T]) -> T | None:
        """None if it is missing or damaged."""
        try:
            return msgspec.json.decode(self._rows[key], type=kind)
        except KeyError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
            self.was_damaged = True
            return None

    def put(self, key: str, value: msgspec.Struct) -> None:
        encoded = msgspec.json.encode(value)
        with self._turn:
            if encoded != self._rows.get(key):
                self._rows[key] = self._staged[key] = encoded

    def delete(self, key: str) -> None:
        with self._turn:
            self._rows.pop(key, None)
            self._staged[key] = None

    def commit(self, wait: bool = True) -> None:
        """Writes every change since the last commit, all or none."""
        with self._turn:
            self._committed |= self._staged
            self._staged = {}
            self._asked += 1
            self._turn.notify_all()
            if wait and not self._stalled:
                self._stalled = not self._turn.wait_for(self._caught_up, COMMIT_SECONDS)

    def close(self) -> None:
        self._closing = True
        self.commit(wait=False)
        self._writer.join(5 * COMMIT_SECONDS)

    def _caught_up(self) -> bool:
        return self._tried == self._asked

    def _write(self) -> None:
        while not (self._closing and self._caught_up()):
            with self._turn:
                retry = RETRY_SECONDS if self._error else None
                self._turn.wait_for(lambda: not self._caught_up(), retry)
                asked, changed, self._committed = self._asked, self._committed, {}
                everything = dict(self._rows) if self._database is None else None
            try:
                self._apply(changed, everything)
                self._error = None
            except (OSError, sqlite3.Error, _NewerFormatError) as error:
                self._fail(error)
            with self._turn:
                self._tried, self._stalled = asked, False
                self._turn.notify_all()
        if self._database:
            self._database.close()

    def _apply(self, changed: dict[str, bytes | None], everything: dict[str, bytes] | None) -> None:
        """After a failure, `everything` replaces what the file holds."""
        with self._database or self._open() as database:
            if everything is not None:
                database.execute("DELETE FROM rows")
            for key, value in (changed if everything is None else everything).items():
                if value is None:
                    database.execute("DELETE FROM rows WHERE key = ?", (key,))
                else:
                    database.execute("REPLACE INTO rows VALUES (?, ?)", (key, value))

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        database = self._database = sqlite3.connect(self._path, check_same_thread=False)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise _NewerFormatError(f"{self._path.name} is from a newer release")
        # A journal that is kept, like the file's free pages, is space that a full card cannot take.
        database.executescript("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL")
        if version == 0:
            database.executescript(f"""
                CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value BLOB NOT NULL);
                PRAGMA cache_size = -256;
                BEGIN;
                REPLACE INTO rows VALUES ('1', zeroblob({RESERVE_BYTES - JOURNAL_RESERVE_BYTES}));
                REPLACE INTO rows VALUES ('2', zeroblob({JOURNAL_RESERVE_BYTES}));
                COMMIT;
                UPDATE rows SET value = randomblob({JOURNAL_RESERVE_BYTES}) WHERE key = '2';
                PRAGMA secure_delete = OFF;
                BEGIN;
                DELETE FROM rows;
                PRAGMA user_version = {FORMAT_VERSION};
                COMMIT;
            """)
        return database

    def _fail(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        if cause != self._error:
            log.error("%s: %s", self._path, cause)
        self._error = cause
        if self._database:
            self._database.close()
            self._database = None
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            self.was_damaged = True
            try:
                self._path.replace(self._path.with_suffix(".damaged"))
            except OSError as failure:
                log.error("%s: cannot be set aside: %s", self._path, failure.strerror)
