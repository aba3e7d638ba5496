import os
from pathlib import Path

import pytest

from fallwatch.config import Config
from fallwatch.daemon.jobs import Sensed
from fallwatch.daemon.state_dir import identity_in
from fallwatch.daemon.station import Station
from fallwatch.detect.events import Condition, Status


def bytes_written():
    """As the kernel counts them, in whole pages."""
    return int(Path("/proc/self/io").read_text().partition("write_bytes:")[2].split()[0])


def test_an_idle_day_writes_under_a_megabyte_and_the_quiet_outlasts_a_restart(tmp_path):
    config, now = Config(state_dir=str(tmp_path)), 0

    def start():
        return Station(config, identity_in(tmp_path), now, print, print, lambda: 1.8e9 + now)

    def live(station, active):
        station.handle(now, Sensed([], Status(Condition.OK, Condition.OK, last_activity=active)))
        station.tick(now, {})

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
    written = bytes_written() - before
    print(written, "bytes")
    assert written < 1_000_000 and not station.history.reports()

    station.close(now)
    station, now = start(), now + 4 * 3600 + 60
    live(station, None)
    assert [report.kind for report in station.history.reports()] == ["no_activity"]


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
