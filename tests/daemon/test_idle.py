import os
import queue
from pathlib import Path

import pytest

from fallwatch.config import Config, Webhook
from fallwatch.daemon.jobs import Sensed
from fallwatch.daemon.state_dir import identity_in
from fallwatch.daemon.station import Station
from fallwatch.detect.events import Condition, Status
from support.waiting import wait_until


def bytes_written():
    """As the kernel counts them, in whole pages."""
    return int(Path("/proc/self/io").read_text().partition("write_bytes:")[2].split()[0])


def test_an_idle_day_writes_under_a_megabyte_and_the_quiet_outlasts_a_restart(tmp_path, receiver):
    config = Config(state_dir=str(tmp_path), webhooks=(Webhook(url=receiver.url),))
    now, attempts = 0, queue.SimpleQueue()

    def start():
        return Station(config, identity_in(tmp_path), now, attempts.put, print, lambda: 1.8e9 + now)

    def live(station, active):
        seeing = Condition.DARK if 16 * 3600 < now < 23 * 3600 else Condition.OK
        station.handle(now, Sensed([], Status(Condition.OK, seeing, last_activity=active)))
        station.tick(now, {})
        while not attempts.empty():
            station.handle(now, attempts.get())

    before, station = bytes_written(), start()
    if bytes_written() == before:
        pytest.skip("this file system does not count writes")
    before = bytes_written()
    for now in range(0, 86_400, 20):
        live(station, min(now, 16 * 3600))
        if now % 900 == 0:  # the kernel would have written out what is dirty by now
            for path in tmp_path.iterdir():
                with path.open() as file:
                    os.fsync(file.fileno())
    wait_until(lambda: len(receiver.notices()) == 2)
    station.close(now)
    written = bytes_written() - before
    print(written, "bytes")
    assert written < 1_000_000

    station, now = start(), now + 4 * 3600 + 60
    live(station, None)
    kinds = [report.kind for report in station.history.reports()]
    assert kinds == ["no_activity", "problem_over", "problem"]


@pytest.mark.parametrize("fall_senses", [("sound", "video"), ("video",)])
def test_a_night_is_a_problem_only_if_no_fall_would_be_heard(tmp_path, fall_senses):
    station = Station(Config(state_dir=str(tmp_path)), identity_in(tmp_path), 0, print, print)
    for now in range(0, 60, 10):
        night = Status(Condition.OK, Condition.DARK)
        station.handle(now, Sensed([], night, fall_senses=fall_senses))
        station.tick(now, {})
    guarded = "sound" in fall_senses
    assert (station.overview.watching, not station.overview.problems) == (guarded, guarded)
    assert "dark" in station.history.reports()[0].text


def test_starts_that_fail_before_they_sense_do_not_hide_an_outage(tmp_path):
    config, sensed = Config(state_dir=str(tmp_path)), Sensed([], Status(Condition.OK))
    for now in range(0, 660, 60):
        station = Station(config, identity_in(tmp_path), now, print, print, lambda t=now: 1.8e9 + t)
        if now in (0, 600):
            station.handle(now, sensed)
        station.tick(now, {})
        station.close(now)
    (report,) = station.history.reports()
    assert report.text == "The sensor is back. It was not watching for 10 min."
