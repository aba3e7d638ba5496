"""Children, and the supervisor that keeps them running."""

import contextlib
import os
import queue
import signal
import time
from functools import partial
from pathlib import Path

import pytest

from fallwatch import forker as forker_module
from fallwatch.child import Child, Failure, Fresh
from fallwatch.daemon.worker import Worker
from fallwatch.forker import Forker
from support.sensor import children_of
from support.waiting import wait_until

BEAT_AND_END = partial(iter, [None])


@pytest.fixture
def forker():
    with contextlib.closing(Forker([])) as forker:
        yield forker


@pytest.fixture(params=["fresh", "forked"])
def launch(request, forker):
    return Fresh if request.param == "fresh" else forker.launch


def script(*steps):
    """A job that yields the value of each of these expressions."""
    parts = [step.split(".", 1) for step in steps]
    return partial(map, eval, [f"__import__('{module}').{call}" for module, call in parts])


def start(job, launch, descriptors=()):
    messages = queue.SimpleQueue()
    return Child(job, messages.put, descriptors, launch=launch), partial(messages.get, timeout=60)


def test_a_child_has_its_descriptors_and_its_death_is_told(launch):
    ours, theirs = os.pipe()
    job = script(f"os.write({theirs}, b'here')", "signal.raise_signal(9)")
    _, message = start(job, launch, [theirs])
    assert (message(), message()) == (4, Failure("its process died"))
    assert os.read(ours, 9) == b"here"
    os.close(ours), os.close(theirs)


def test_a_child_stuck_in_c_code_can_be_killed(launch):
    child, message = start(script("os.getpid()", "ctypes.PyDLL(None).pause()"), launch)
    message()
    assert not child.wait(0.2)
    child.kill()
    assert child.wait(60)


def test_a_forker_that_hangs_is_replaced(forker, monkeypatch):
    monkeypatch.setattr(forker_module, "STUCK_SECONDS", 0)
    os.kill(start(script("os.getppid()"), forker.launch)[1](), signal.SIGSTOP)
    worker = Worker("camera", BEAT_AND_END, forker.launch, ())
    assert worker.poll(0) is None and worker.poll(61).cause == "it hangs"
    later = iter(range(100, 10**9, 2))
    wait_until(lambda: (failure := worker.poll(next(later))) and failure.cause == "it ended")


def test_a_device_replugged_100_times_leaks_nothing(forker):
    helper = start(script("os.getppid()"), forker.launch)[1]()

    def held():
        folders = [
            Path(f"/proc/{pid}/{kind}") for pid in ("self", helper) for kind in ("fd", "task")
        ]
        return [len(list(folder.iterdir())) for folder in folders]

    before = held()
    worker, seen = Worker("microphone", BEAT_AND_END, forker.launch, ()), set()
    for plug in range(100):
        # Each start is due only if the wait between starts has not grown.
        worker.poll(2.0 * plug)
        seen.add(wait_until(partial(worker.poll, 2.0 * plug)).cause)
    assert seen == {"it ended"}
    wait_until(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))
    wait_until(lambda: not children_of(helper))


def test_a_device_that_keeps_breaking_down_is_faulty_however_soon_it_is_back(forker):
    worker = Worker("camera", BEAT_AND_END, forker.launch, ())
    for minute in range(4):
        assert not worker.recurring_failure(60 * minute)
        wait_until(partial(worker.poll, 60 * minute))
    assert worker.recurring_failure(240).cause == "it ended" and not worker.recurring_failure(1000)


def test_a_job_that_hangs_before_its_first_message_is_noticed(forker):
    worker = Worker("camera", partial(time.sleep, 1000), forker.launch, ())
    assert worker.poll(0) is None and worker.poll(59) is None
    assert worker.poll(61).cause == "it hangs"
