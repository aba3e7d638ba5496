"""Forks children from one process that has their common libraries loaded.

They share that memory and start at once. The alarm's own process has threads, so it cannot fork.
"""

import contextlib
import fcntl
import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence

from fallwatch import child

# A request left unanswered for this long shows that the forker itself is stuck.
STUCK_SECONDS = 45
LARGEST_REQUEST, MOST_DESCRIPTORS = 1024, 16


class Forker:
    """Its process starts when it is first needed, and again if it has died. For one thread."""

    def __init__(self, preload: Sequence[str]) -> None:
        self._preload = list(preload)
        self._process: subprocess.Popen[bytes] | None = None
        self._requests: socket.socket | None = None

    def launch(self, pipe: int, descriptors: Sequence[int], quiet: bool) -> child.Process:
        if self._requests is None or self._process is None or self._process.poll() is not None:
            self.close()
            self._process, self._requests = self._start()
        ours, theirs = socket.socketpair()
        fork = _Fork(ours, self._process)
        with theirs:
            request = [pickle.dumps((descriptors, quiet))]
            socket.send_fds(self._requests, request, [theirs.fileno(), pipe, *descriptors])
        return fork

    def close(self) -> None:
        """Its process ends once the last of its children has."""
        if self._requests:
            self._requests.close()
            self._requests = None

    def _start(self) -> tuple["subprocess.Popen[bytes]", socket.socket]:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.setblocking(False)
        with theirs:
            code = f"import {__name__} as f; f.main({self._preload})"
            return child.start_python(code, stdin=theirs, quiet=False), ours


class _Fork:
    """The child sends its pid down `lifeline`, and dies when that is closed."""

    def __init__(self, lifeline: socket.socket, forker: "subprocess.Popen[bytes]") -> None:
        lifeline.setblocking(False)
        self._lifeline, self._forker = lifeline, forker
        self._asked_at = time.monotonic()
        self._turn = threading.Lock()

    def kill(self) -> None:
        with self._turn, self._lifeline, contextlib.suppress(OSError):
            if (pid := self._receive()) is None:
                if time.monotonic() - self._asked_at > STUCK_SECONDS:
                    self._forker.kill()
            elif pid and self._receive() is None:  # otherwise it has ended, and its pid is free
                os.killpg(int(pid), signal.SIGKILL)

    def release(self) -> None:
        with self._turn:
            self._lifeline.close()

    def _receive(self) -> bytes | None:
        try:
            return self._lifeline.recv(LARGEST_REQUEST)
        except BlockingIOError:
            return None


def main(preload: list[str]) -> None:
    for name in preload:
        with contextlib.suppress(ImportError):  # the job that needs it will say so
            importlib.import_module(name)
    # The collector would write to every object, and so copy every page.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=os.dup(0))
    while True:
        request, received, _, _ = socket.recv_fds(requests, LARGEST_REQUEST, MOST_DESCRIPTORS)
        if not request:
            break
        if os.fork() == 0:
            try:
                requests.close()
                _become_child(received, *pickle.loads(request))
            finally:
                os._exit(1)
        for descriptor in received:
            os.close(descriptor)
    with contextlib.suppress(ChildProcessError):
        os.wait()  # with SIGCHLD ignored, for all of them


def _become_child(received: list[int], numbers: Sequence[int], quiet: bool) -> None:
    """`numbers` are those by which the job knows its descriptors."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    floor = max([*numbers, *received]) + 1
    lifeline, pipe, *others = (fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, floor) for each in received)
    for descriptor in received:
        os.close(descriptor)
    for descriptor, number in zip((lifeline, *others), (0, *numbers), strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if quiet:
        os.dup2(1, 2)
    os.write(0, str(os.getpid()).encode())
    child.main(pipe)
