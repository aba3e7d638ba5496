"""Capture to analysis, on a clock that the test turns."""

import contextlib

import numpy as np
import pytest

from fallwatch.capture.signals import Block, Frame
from fallwatch.daemon import wire
from fallwatch.daemon.analysis import Analysis
from fallwatch.daemon.feed import Feed, hush
from fallwatch.daemon.outage import Outage
from fallwatch.detect.events import Status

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


@pytest.mark.parametrize(("cost", "rate"), [(0.05, None), (0.12, 5), (0.22, 2.5), (1.0, 2)])
def test_a_slow_board_lowers_its_frame_rate_keeps_the_sound_and_says_so(feed, cost, rate):
    board, _, told = run(feed, cost, 120)
    blocks = board.times(Block)
    assert blocks == [tick / 10 for tick in range(len(blocks))] and len(blocks) > 1150
    assert max(delay for _, delay in board.fed) < 3
    keeps_up = cost < 1
    assert {(s.lowered_frame_rate, s.lagging) for s in told[-30:]} == {(rate, not keeps_up)}
    if keeps_up:
        assert np.diff(board.times(Frame)[-50:]) == pytest.approx(1 / (rate or 10))
        assert max(delay for _, delay in board.fed[-100:]) < 0.5


def test_one_stall_costs_no_picture_and_the_frame_rate_returns_with_the_headroom(feed):
    board, analysis, told = run(feed, 0.01, 10)
    for cost, until in [(1.0, 1011), (0.01, 1030), (0.3, 1060), (0.01, 1070)]:
        board.cost = cost
        while board.now < until:
            board.spend(0.01)
            told += analysis.step()
        if until == 1030:
            assert np.diff(board.times(Frame)) == pytest.approx(0.1)
    assert told[-15].lowered_frame_rate and told[-1].lowered_frame_rate is None


def test_sound_is_withheld_only_while_the_sensor_speaks(feed):
    hush(feed.sending.hush, 1001.05, 1009)
    hush(feed.sending.hush, 1001.55, 1002.05)
    board, _, _ = run(feed, 0.01, 3)
    assert [time for time in board.times(Block) if 0.85 < time < 2.25] == [0.9, 2.1, 2.2]
    assert 1.5 in board.times(Frame)


def test_time_passes_for_the_detector_when_the_input_stops(feed):
    board, analysis, _ = run(feed, 0.01, 1)
    list(analysis.step())
    board.now = 1060
    assert list(analysis.step()) and board.advanced == 60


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
