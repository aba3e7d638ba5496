"""Capture to analysis, on a clock that the test turns."""

import contextlib
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from fallwatch.capture.signals import Block, Frame
from fallwatch.daemon import wire
from fallwatch.daemon.analysis import Analysis
from fallwatch.daemon.feed import Feed
from fallwatch.daemon.outage import Outage
from fallwatch.daemon.worker import Worker
from fallwatch.detect.events import Status
from support.waiting import wait_until

PICTURE, SAMPLES = np.zeros((120, 160), np.uint8), np.zeros(1600, np.float32)


class Board:
    """A detector that takes `cost` seconds over a picture, while the devices go on delivering."""

    status = Status()

    def __init__(self, feed, cost):
        self.sending, self.cost = feed.sending, cost
        self.now, self.ticks, self.fed, self.advanced = 1000.0, 0, [], 0.0

    def spend(self, seconds):
        self.now += seconds
        while (start := 1000 + self.ticks / 10) + 0.1 <= self.now:
            wire.send(self.sending, Block(start, SAMPLES))
            wire.send(self.sending, Frame(start, PICTURE))
            self.ticks += 1

    def feed(self, item):
        self.fed.append((item, self.now - 1000 - item.time))
        self.spend(self.cost if isinstance(item, Frame) else 0.005)
        return []

    def advance(self, now):
        self.advanced = now
        return []

    def times(self, kind):
        return [round(item.time, 3) for item, _ in self.fed if isinstance(item, kind)]


@pytest.fixture
def feed():
    with contextlib.closing(Feed()) as feed:
        yield feed


def run(feed, cost, seconds):
    board = Board(feed, cost)
    analysis, told = Analysis(board, feed.receiving, lambda: board.now), []
    while board.now < 1000 + seconds:
        board.spend(0.01)
        told += analysis.step()
    return board, analysis, told


@pytest.mark.parametrize(("cost", "lags"), [(0.05, False), (0.3, True), (1.0, True)])
def test_a_slow_board_drops_video_and_not_sound_and_says_so(feed, cost, lags):
    board, _, told = run(feed, cost, 120)
    blocks = board.times(Block)
    assert blocks == [tick / 10 for tick in range(len(blocks))] and len(blocks) > 1150
    assert (len(board.times(Frame)) < len(blocks) / 2) == lags
    assert max(delay for _, delay in board.fed) < 3
    assert {each.lagging for each in told[20:]} == {lags}


def test_sound_is_withheld_only_while_the_sensor_speaks(feed):
    feed.hush(1001.05, 1002.05)
    board, _, _ = run(feed, 0.01, 3)
    assert [time for time in board.times(Block) if 0.85 < time < 2.25] == [0.9, 2.1, 2.2]
    assert 1.5 in board.times(Frame)


def test_time_passes_for_the_detector_when_the_input_stops(feed):
    board, analysis, _ = run(feed, 0.01, 1)
    list(analysis.step())
    board.now = 1060
    assert list(analysis.step()) and board.advanced == 60


def test_a_device_replugged_100_times_leaks_nothing():
    def held():
        return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]  # noqa: PTH208

    def children():
        return [file.read_text() for file in Path("/proc/self/task").glob("*/children")]

    before, ours = held(), "".join(children())
    worker, seen = Worker("microphone", partial(iter, [None]), ()), set()
    for plug in range(100):
        # Each start is due only if the wait between starts has not grown.
        worker.poll(2.0 * plug)
        seen.add(wait_until(partial(worker.poll, 2.0 * plug)).cause)
    assert seen == {"it ended"}
    wait_until(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))
    assert "".join(children()) == ours


def test_a_job_that_hangs_before_its_first_message_is_noticed():
    worker = Worker("camera", partial(time.sleep, 1000), ())
    assert worker.poll(0) is None and worker.poll(59) is None
    assert worker.poll(61).cause == "it hangs"


@pytest.mark.parametrize(
    ("stopped", "down", "news"),
    [(True, 20, None), (True, 3 * 3600, "for 3 hours"), (False, 600, "for up to 10 min")],
)
def test_an_outage_is_told_once(tmp_path, stopped, down, news):
    Outage(tmp_path, 0, lambda: 1e9).mark(0, 77.0, stopped)
    outage = Outage(tmp_path, 0, lambda: 1e9 + down)
    told = outage.news(0)
    assert (news in told if news else told is None) and outage.news(0) is None
    assert outage.quiet_seconds == 77


def test_an_outage_is_corrected_when_the_clock_is_set(tmp_path):
    Outage(tmp_path, 0, lambda: 1e9).mark(0, 0)
    wall = [1e9 - 900]
    outage = Outage(tmp_path, 0, lambda: wall[0])
    assert "clock is wrong" in outage.news(0)
    wall[0] = 1e9 + 3 * 86_400
    assert outage.news(40) == "The clock is now right. It was not watching for up to 3 days."
