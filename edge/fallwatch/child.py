"""Runs a job in a process of its own, where a hang or a crash costs only that job."""

import contextlib
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from fallwatch.errors import InputError

# A job can be pickled, and yields its messages to the parent.
Job = Callable[[], Iterable[Any]]

ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "JACK_NO_START_SERVER": "1"}


@dataclass(frozen=True)
class Failure:
    """A job's last message, if it raised. `bad_input` means an InputError."""

    cause: str
    bad_input: bool = False


class CallError(InputError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


class _Finished:
    """Follows the last message of a job whose process did not die."""


class Process(Protocol):
    def kill(self) -> None:
        """With all that it has started. Does not wait: one stuck in a driver is slow to die."""

    def release(self) -> None:
        """Called once it has closed its pipe."""


# Given the child's end of the pipe, the descriptors to pass on, and whether to silence it.
Launch = Callable[[int, Sequence[int], bool], Process]


def start_python(code: str, quiet: bool, **options: Any) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code],
        stdout=subprocess.DEVNULL,
        # ALSA and libcamera chatter at every start, and Apprise can log secrets.
        stderr=subprocess.DEVNULL if quiet else None,
        env={**os.environ, **ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
        **options,
    )


class Fresh:
    """A new interpreter, which depends on no other process."""

    def __init__(self, pipe: int, descriptors: Sequence[int], quiet: bool) -> None:
        code = f"import {__name__} as c; c.main({pipe})"
        passed = (pipe, *descriptors)
        self._process = start_python(code, quiet, stdin=subprocess.PIPE, pass_fds=passed)

    def kill(self) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def release(self) -> None:
        self._process.communicate()


class Child:
    """Calls `on_message` from a thread of its own. Raises OSError if it cannot start."""

    def __init__(
        self,
        job: Job,
        on_message: Callable[[Any], None],
        descriptors: Sequence[int] = (),
        quiet: bool = True,
        launch: Launch = Fresh,
    ) -> None:
        ours, theirs = multiprocessing.connection.Pipe()
        with theirs:
            self._process = launch(theirs.fileno(), descriptors, quiet)
        self._killed = False
        self._reader = threading.Thread(
            target=self._read, args=(ours, job, on_message), daemon=True
        )
        self._reader.start()

    @property
    def running(self) -> bool:
        return self._reader.is_alive()

    def wait(self, seconds: float) -> bool:
        self._reader.join(seconds)
        return not self.running

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def _read(
        self,
        pipe: multiprocessing.connection.Connection,
        job: Job,
        on_message: Callable[[Any], None],
    ) -> None:
        finished = False
        with pipe, contextlib.suppress(EOFError, OSError):
            pipe.send(job)
            while True:
                message = pipe.recv()
                finished = message is _Finished
                if not (finished or self._killed):
                    on_message(message)
        self._process.release()
        if not (finished or self._killed):
            on_message(Failure("its process died"))


def call(job: Job, seconds: float) -> Any:
    """The job's last message. Raises CallError."""
    messages: list[Any] = [None]
    try:
        child = Child(job, messages.append)
    except OSError as error:
        raise CallError(Failure(f"cannot start a process: {error.strerror}")) from None
    if not child.wait(seconds):
        child.kill()
        raise CallError(Failure(f"no answer in {seconds:g} s"))
    if isinstance(messages[-1], Failure):
        raise CallError(messages[-1])
    return messages[-1]


def result_of(job: Job, seconds: float) -> Any:
    """The job's last message. A Failure is raised as InputError."""
    if isinstance(result := call(job, seconds), Failure):
        raise InputError(result.cause)
    return result


def main(descriptor: int) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    pipe = multiprocessing.connection.Connection(descriptor)
    try:
        for message in _messages(pipe.recv):
            pipe.send(message)
    finally:
        # A library's own threads must not keep a failed job's process alive.
        os._exit(0)


def _messages(receive_job: Callable[[], Job]) -> Iterator[Any]:
    try:
        yield from receive_job()()
    except InputError as error:
        yield Failure(str(error), bad_input=True)
    except Exception as error:
        traceback.print_exc()
        yield Failure(f"{type(error).__name__}: {error}")
    yield _Finished


def _die_with_parent() -> None:
    with contextlib.suppress(ConnectionResetError):
        os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
