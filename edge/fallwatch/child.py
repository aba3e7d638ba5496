"""Runs a job in a process of its own, where a hang or a crash costs only that job."""

import contextlib
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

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


class Child:
    """Calls `on_message` from a thread of its own. Raises OSError if it cannot start."""

    def __init__(
        self,
        job: Job,
        on_message: Callable[[Any], None],
        descriptors: Sequence[int] = (),
        quiet: bool = True,
    ) -> None:
        ours, theirs = multiprocessing.connection.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as c; c.main({theirs.fileno()})"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                # ALSA and libcamera chatter at every start, and Apprise can log secrets.
                stderr=subprocess.DEVNULL if quiet else None,
                pass_fds=(theirs.fileno(), *descriptors),
                env={**os.environ, **ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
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
        """Does not wait: a process stuck in a driver may take long to die."""
        self._killed = True
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _read(
        self,
        pipe: multiprocessing.connection.Connection,
        job: Job,
        on_message: Callable[[Any], None],
    ) -> None:
        with self._process, pipe, contextlib.suppress(EOFError, OSError):
            pipe.send(job)
            while True:
                message = pipe.recv()
                if not self._killed:
                    on_message(message)
        if self._process.returncode and not self._killed:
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
        for message in pipe.recv()():
            pipe.send(message)
    except InputError as error:
        pipe.send(Failure(str(error), bad_input=True))
    except BrokenPipeError:
        pass  # the parent has gone
    except Exception as error:
        traceback.print_exc()
        pipe.send(Failure(f"{type(error).__name__}: {error}"))
    finally:
        # A library's own threads must not keep a failed job's process alive.
        os._exit(0)


def _die_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
