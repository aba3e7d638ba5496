"""Asks the analysis process what it senses now. Nothing crosses until someone asks."""

import itertools
import select
import socket
import threading
import time
from typing import Literal

import msgspec

ANSWER_SECONDS = 1.5
LARGEST_DATAGRAM = 1 << 16
STEP_SECONDS = 0.2


class Question(msgspec.Struct):
    serial: int
    about: Literal["now", "picture", "trace"]


class Glimpse(msgspec.Struct):
    """docs/api.md says what each field means."""

    level: float | None = None
    width: int = 0
    height: int = 0
    outline: list[str] = []
    picture: bytes | None = None


class Moment(msgspec.Struct, array_like=True):
    """Stored: only add to it. None is a sense that gave nothing."""

    time: float
    level: float | None
    motion: float | None
    fall_chance: float


class Answer(msgspec.Struct):
    serial: int
    glimpse: Glimpse
    trace: list[Moment] = []  # in monotonic time


class Live:
    """Any thread but the alarm's may ask. Analysis answers on `descriptor`."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        self._ours.setblocking(False)
        self._serials = itertools.count()
        self._turn = threading.Lock()
        self.descriptor = self._theirs.fileno()

    def ask(self, about: Literal["now", "picture", "trace"]) -> Answer | None:
        """None while analysis is not running."""
        deadline = time.monotonic() + ANSWER_SECONDS
        with self._turn:
            serial = next(self._serials)
            try:
                self._ours.send(msgspec.msgpack.encode(Question(serial, about)))
                while select.select([self._ours], [], [], max(deadline - time.monotonic(), 0))[0]:
                    answer = msgspec.msgpack.decode(self._ours.recv(LARGEST_DATAGRAM), type=Answer)
                    if answer.serial == serial:  # the others came too late for those who asked
                        return answer
            except (OSError, ValueError):
                pass  # the queue is full of questions, or the daemon is closing
        return None

    def close(self) -> None:
        self._ours.close()
        self._theirs.close()
