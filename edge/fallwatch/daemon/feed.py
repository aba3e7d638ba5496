"""The sockets through which capture reaches analysis, without passing the alarm's process."""

import contextlib
import os
import socket
import struct
from dataclasses import dataclass

# About 2 s of video or 5 s of sound. When a queue is full, what is new is dropped.
QUEUE_BYTES = 208 * 1024
HUSH = struct.Struct("dd")


@dataclass(frozen=True)
class Ends:
    """File descriptors."""

    sound: int
    video: int
    hush: int


def hush(descriptor: int, start: float, end: float) -> None:
    """The sensor's own sound is in the room between these monotonic times, and not after."""
    with contextlib.suppress(OSError):
        os.write(descriptor, HUSH.pack(start, end))


class Feed:
    """Datagrams, so that either side can be killed at any instant and leave nothing half sent."""

    def __init__(self) -> None:
        self._pairs = [socket.socketpair(type=socket.SOCK_DGRAM) for _ in range(3)]
        for sender, receiver in self._pairs:
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, QUEUE_BYTES)
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, QUEUE_BYTES)
            sender.setblocking(False)
            receiver.setblocking(False)
        self.sending = Ends(*(sender.fileno() for sender, _ in self._pairs))
        self.receiving = Ends(*(receiver.fileno() for _, receiver in self._pairs))

    def close(self) -> None:
        for sender, receiver in self._pairs:
            sender.close()
            receiver.close()
