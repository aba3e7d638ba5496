"""Who the installer is: a one-time code until the sensor is claimed, and then a password."""

import hashlib
import hmac
import re
import secrets
import threading
import unicodedata
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fallwatch.daemon.state_dir import read_json, write_json
from fallwatch.errors import InputError

CODE_DIGITS = 8
MOST_SESSIONS = 20


class Password(msgspec.Struct, frozen=True):
    """scrypt. The costs are stored, so that a later release can raise them. These take 16 MiB."""

    salt: bytes
    digest: bytes = b""
    n: int = 1 << 14
    r: int = 8
    p: int = 5

    def digest_of(self, text: str) -> bytes:
        typed = unicodedata.normalize("NFKC", text).encode()
        return hashlib.scrypt(typed, salt=self.salt, n=self.n, r=self.r, p=self.p, dklen=32)


class Record(msgspec.Struct, frozen=True):
    code: str = ""
    password: Password | None = None
    sessions: tuple[bytes, ...] = ()  # the SHA-256 of each
    format_version: int = 1


class Access:
    """The file is read at each use, so a reset from the command line counts at once."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "access.json"
        self._turn = threading.RLock()
        # Sessions that a full card could not take. Signing in must work in an alarm.
        self._unsaved: dict[bytes, Password | None] = {}

    @property
    def claimed(self) -> bool:
        return self._read().password is not None

    def code(self) -> str | None:
        """None once the sensor is claimed."""
        with self._turn:
            record = self._read()
            if record.password:
                return None
            return record.code or self.reset()

    def reset(self) -> str:
        """Forgets the password, signs everyone out, and returns a new code."""
        code = "".join(secrets.choice("0123456789") for _ in range(CODE_DIGITS))
        self._write(Record(code))
        return code

    def claim(self, code: str, password: str) -> bool:
        with self._turn:
            known = self._read().code
            if not known or not hmac.compare_digest(re.sub("[^0-9]", "", code), known):
                return False
            self.set_password(password)
            return True

    def set_password(self, text: str) -> None:
        """Signs everyone out."""
        salted = Password(secrets.token_bytes(16))
        self._write(Record(password=replace(salted, digest=salted.digest_of(text))))

    def is_password(self, text: str) -> bool:
        known = self._read().password
        return known is not None and hmac.compare_digest(known.digest_of(text), known.digest)

    def sign_in(self) -> str:
        session = secrets.token_urlsafe(32)
        with self._turn:
            record = self._read()
            kept = record.sessions[1 - MOST_SESSIONS :]
            try:
                self._write(replace(record, sessions=(*kept, _digest(session))))
            except InputError:
                self._unsaved[_digest(session)] = record.password
        return session

    def is_signed_in(self, session: str) -> bool:
        record, digest = self._read(), _digest(session)
        unsaved = record.password is not None and self._unsaved.get(digest) == record.password
        return unsaved or digest in record.sessions

    def sign_out(self, session: str) -> None:
        digest = _digest(session)
        with self._turn:
            self._unsaved.pop(digest, None)
            if digest in (record := self._read()).sessions:
                others = tuple(each for each in record.sessions if each != digest)
                self._write(replace(record, sessions=others))

    def _read(self) -> Record:
        return read_json(self._path, Record) or Record()

    def _write(self, record: Record) -> None:
        try:
            with self._turn:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_json(self._path, record)
        except OSError as error:
            raise InputError(f"{self._path}: cannot be written: {error.strerror}") from None


def spaced(code: str) -> str:
    return f"{code[:4]} {code[4:]}"


def _digest(session: str) -> bytes:
    return hashlib.sha256(session.encode()).digest()
