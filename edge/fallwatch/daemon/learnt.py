"""The signatures of recent incidents, and which of them the family marked "not a fall"."""

import contextlib
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from fallwatch.alarm.machine import FOLLOW_SECONDS
from fallwatch.alarm.terms import Kind, Report, State
from fallwatch.config import Config
from fallwatch.daemon.installed import InstalledModels
from fallwatch.daemon.state_dir import read_json, write_json
from fallwatch.detect.events import FALL, POSSIBLE_FALL, Event
from fallwatch.models.identity import MANIFEST, SHIPPED_MODEL, model_id

FILE = "signatures.json"
MOST_MARKED = 30
MOST_UNMARKED = 200


class _Kept(msgspec.Struct, frozen=True):
    id: str
    started: str
    signature: bytes  # it begins with the id of the model that made it
    marked: bool = False


class _Stored(msgspec.Struct):
    incidents: list[_Kept]
    format_version: int = 1


class _Checksums(msgspec.Struct):
    checksums: dict[str, str]


class LearntSound(msgspec.Struct, frozen=True):
    """As the API gives it. One that another model heard is not `in_use`."""

    id: str  # the incident's
    started: str
    in_use: bool


def marked_signatures(config: Config) -> list[bytes]:
    """Read afresh, for the analysis process. A file that cannot be read discounts nothing."""
    return [kept.signature for kept in _read(Path(config.state_dir) / FILE) if kept.marked]


class Learnt:
    """`heard` and `reported` are for the alarm's thread, and never wait for the card."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._path = Path(config.state_dir) / FILE
        self._kept = _read(self._path)
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "signatures")
        self._latest = (-math.inf, b"")

    def heard(self, now: float, events: Sequence[Event]) -> None:
        for event in events:
            if event.label in (FALL, POSSIBLE_FALL):
                self._latest = (now, event.signature)

    def reported(self, now: float, report: Report) -> None:
        time, signature = self._latest
        if report.kind != Kind.FALL:
            return
        if report.not_a_fall:
            self._change(lambda kept: _with_mark(kept, report.id))
        elif report.state == State.SUSPECTED and signature and now - time <= FOLLOW_SECONDS:
            self._latest = (-math.inf, b"")
            new = _Kept(report.id, report.started, signature)
            self._change(lambda kept: kept if _has(kept, new.id) else [*kept, new])

    def sounds(self) -> list[LearntSound]:
        """Newest mark first."""
        folder = InstalledModels(self._config).chosen() or SHIPPED_MODEL
        manifest = read_json(folder / MANIFEST, _Checksums)
        running = model_id(manifest.checksums if manifest else {})
        return [
            LearntSound(kept.id, kept.started, kept.signature.startswith(running))
            for kept in reversed(self._kept)
            if kept.marked
        ]

    def forget(self, incident_id: str | None = None) -> bool:
        """One sound, or all. False if there was none; raises OSError if it could not be stored."""
        gone = {kept.id for kept in self._kept if kept.marked and incident_id in (None, kept.id)}

        def store_without() -> None:
            # The analysis reads the file, so a sound stays listed until it has left the file.
            write_json(self._path, _Stored([kept for kept in self._kept if kept.id not in gone]))
            with self._lock:
                self._kept = [kept for kept in self._kept if kept.id not in gone]

        self._writer.submit(store_without).result()
        return bool(gone)

    def close(self) -> None:
        self._writer.shutdown()

    def _change(self, change: Callable[[list[_Kept]], list[_Kept]]) -> None:
        with self._lock:
            kept = change(self._kept)
            unmarked = [each for each in kept if not each.marked][-MOST_UNMARKED:]
            kept = unmarked + [each for each in kept if each.marked][-MOST_MARKED:]
            changed, self._kept = kept != self._kept, kept
        if changed:
            self._writer.submit(self._store)

    def _store(self) -> None:
        with contextlib.suppress(OSError):  # the store reports a card that cannot be written
            write_json(self._path, _Stored(self._kept))


def _read(path: Path) -> list[_Kept]:
    stored = read_json(path, _Stored)
    return stored.incidents if stored else []


def _has(kept: list[_Kept], incident_id: str) -> bool:
    return any(each.id == incident_id for each in kept)


def _with_mark(kept: list[_Kept], incident_id: str) -> list[_Kept]:
    named = [each for each in kept if each.id == incident_id and not each.marked]
    others = [each for each in kept if each not in named]
    return others + [msgspec.structs.replace(each, marked=True) for each in named]
