"""The small files beside the database: its lock and the sensor's identity."""

import contextlib
import fcntl
import logging
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import msgspec

from fallwatch.errors import InputError

IDENTITY = "identity.json"
DATABASE = "fallwatch.sqlite"


log = logging.getLogger(__name__)


class Identity(msgspec.Struct, frozen=True):
    sensor_id: str
    secret: str  # signs the buttons of notifications
    token: str  # opens the API to commands run on the board
    format_version: int = 1


def read_json[T](path: Path, kind: type[T]) -> T | None:
    """None if it is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def write_json(path: Path, value: msgspec.Struct) -> None:
    write_whole(path, msgspec.json.encode(value))


def write_whole(path: Path, content: bytes) -> None:
    """Whole or not at all, and for the owner's eyes only."""
    partial = path.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    # Made anew, so that root never writes through a link that the service left.
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    give_to_owner_of(path.parent, partial)
    partial.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def give_to_owner_of(folder: Path, *paths: Path) -> None:
    """What root writes for the service must stay the service's to read and replace."""
    if os.geteuid() == 0:
        owner = folder.stat()
        for path in paths:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def identity_in(folder: Path) -> Identity:
    """Made at the first start. On a card that cannot be written, it lasts for this run."""
    if identity := read_json(folder / IDENTITY, Identity):
        return identity
    identity = Identity(secrets.token_hex(6), secrets.token_hex(32), secrets.token_urlsafe(32))
    try:
        write_json(folder / IDENTITY, identity)
    except OSError as error:
        log.error("%s: %s", folder / IDENTITY, error.strerror)
    return identity


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Keeps a second daemon out. A folder that cannot be had is the store's to report."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{folder}: another fallwatch is running with this state_dir"
            ) from None
        except OSError as error:
            log.error("%s: %s", folder, error.strerror)
        yield
