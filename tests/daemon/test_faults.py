import configparser
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.servers import Receiver
from support.waiting import wait_until

UNIT = Path(__file__).parents[2] / "systemd" / "fallwatch.service"


def alive(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_after_a_power_cut_the_incident_resumes_and_the_outage_is_told(make_sensor, receiver):
    sensor = make_sensor(webhooks=[{"url": receiver.url}], confirm_seconds=600).start()
    sensor.detect("fall")
    wait_until(receiver.states)
    children = [sensor.forker(), *sensor.children()]
    sensor.kill()
    wait_until(lambda: not any(map(alive, children)))
    sensor.start()
    wait_until(lambda: "alarm" in receiver.states() and receiver.notices())
    assert len({each["id"] for each in receiver.accepted if each["kind"] == "fall"}) == 1
    assert "not watching for up to 1 min" in receiver.notices()[0]


def test_a_camera_and_a_detector_that_hang_are_restarted_while_the_alarm_goes_on(
    make_sensor, receiver, tmp_path
):
    sensor = make_sensor(webhooks=[{"url": receiver.url}], confirm_seconds=2).start()
    sensor.wait_for(hearing="ok", seeing="ok")
    (tmp_path / "hang-camera").touch()
    sensor.wait_for(hearing="ok", seeing="absent")
    sensor.detect("fall")
    wait_until(receiver.states)
    sensor.detect("hang")
    wait_until(lambda: receiver.states() == ["suspected", "alarm"])
    wait_until(lambda: receiver.notices() == ["The detector stopped: it hangs."])
    sensor.wait_for(hearing="ok", seeing="ok")
    assert (len(sensor.lines("camera")), len(sensor.lines("microphone"))) == (2, 1)


def test_a_detector_that_throws_and_children_that_are_killed_come_back(make_sensor, receiver):
    sensor = make_sensor(webhooks=[{"url": receiver.url}]).start()
    sensor.detect("throw")
    sensor.wait_for(watching=False, problems=["The detector stopped: RuntimeError: scripted."])
    sensor.wait_for(watching=True)
    for pid in [sensor.forker(), *sensor.children()]:
        os.kill(pid, signal.SIGKILL)
    sensor.wait_for(watching=False)
    sensor.wait_for(hearing="ok", seeing="ok")
    sensor.detect("fall")
    wait_until(lambda: receiver.states() == ["suspected", "alarm"])


def test_a_frozen_camera_and_a_silent_microphone_are_reopened(make_sensor):
    sensor = make_sensor().start()
    sensor.wait_for(hearing="ok", seeing="ok")
    sensor.detect({"seeing": "frozen"})
    wait_until(lambda: len(sensor.lines("camera")) == 2)
    assert len(sensor.lines("microphone")) == 1
    sensor.detect({"hearing": "silent"})
    wait_until(lambda: len(sensor.lines("microphone")) == 2)
    assert len(sensor.lines("camera")) == 2


def test_a_card_that_fills_up_still_stores_alerts(make_sensor, receiver, card):
    sensor = make_sensor(webhooks=[{"url": receiver.url}], prefix=card.prefix).start()
    assert sensor.stop() == 0
    card.fill()
    receiver.answer = lambda _: 503
    sensor.start()
    for _ in range(100):
        sensor.api("commands/help", {})
        sensor.api("commands/resolve", {})
    assert not sensor.status()["problems"]
    sensor.kill()
    receiver.answer = lambda _: 204
    sensor.start()
    wait_until(lambda: receiver.states() == ["alarm", "resolved"] * 100)


@pytest.mark.parametrize("trouble", ["full from the start", "read-only"])
def test_with_no_storage_the_alert_goes_and_the_fault_is_told(make_sensor, receiver, card, trouble):
    card.fill() if trouble == "full from the start" else card.remount("ro")
    sensor = make_sensor(webhooks=[{"url": receiver.url}], prefix=card.prefix).start()
    sensor.detect("fall")
    wait_until(lambda: receiver.states() == ["suspected", "alarm"] and receiver.notices())
    assert receiver.notices()[0].startswith("Cannot store alerts")
    card.empty() if trouble == "full from the start" else card.remount("rw")
    sensor.api("commands/acknowledge", {})
    sensor.kill()
    assert sensor.start().incidents() == [("acknowledged", "API")]


def test_a_corrupt_database_is_set_aside_and_told(make_sensor, receiver, tmp_path):
    (tmp_path / "state").mkdir()
    for name in ("fallwatch.sqlite", "identity.json", "alive.json"):
        (tmp_path / "state" / name).write_bytes(os.urandom(9000))
    sensor = make_sensor(webhooks=[{"url": receiver.url}]).start()
    sensor.detect("fall")
    wait_until(lambda: receiver.states() == ["suspected", "alarm"] and receiver.notices())
    assert "records were damaged" in receiver.notices()[0]
    assert (tmp_path / "state" / "fallwatch.damaged").stat().st_size == 9000


def test_a_second_daemon_is_refused(make_sensor):
    second = make_sensor().start().run("run")
    assert second.returncode == 1 and "another fallwatch is running" in second.stderr


def test_the_heartbeat_stops_while_nothing_is_sensed(make_sensor, hold):
    watcher = hold(Receiver())
    sensor = make_sensor(heartbeat={"url": watcher.url, "seconds": 0.01}).start()
    wait_until(lambda: watcher.requests)
    sensor.detect({"hearing": "swamped", "seeing": "covered"})
    sensor.wait_for(watching=False)
    before = len(watcher.requests)
    for mark in ("low", "upright"):  # two more turns of the loop
        sensor.detect({"posture": mark})
        sensor.wait_for(posture=mark)
    assert len(watcher.requests) <= before + 1
    sensor.detect({"hearing": "ok"})
    wait_until(lambda: len(watcher.requests) > before + 1)


def test_the_heartbeat_stops_while_no_contact_can_be_reached(make_sensor, receiver, hold):
    watcher = hold(Receiver())
    sensor = make_sensor(
        heartbeat={"url": watcher.url, "seconds": 0.01},
        contacts=[{"url": "nfty://typo"}],
        webhooks=[{"url": receiver.url}],
    ).start()
    wait_until(lambda: sensor.status()["targets"][1]["fault"])
    before = len(watcher.requests)
    for mark in ("low", "upright", "low"):
        sensor.detect({"posture": mark})
        sensor.wait_for(posture=mark)
    assert len(watcher.requests) <= before + 1


def test_systemd_is_told_of_readiness_and_progress(make_sensor, hold, tmp_path_factory):
    systemd = hold(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(address := str(tmp_path_factory.mktemp("run") / "notify"))
    systemd.settimeout(40)
    sensor = make_sensor(env={"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}).start()
    assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    assert sensor.stop() == 0
    wait_until(lambda: systemd.recv(99) == b"STOPPING=1")


def test_the_unit_is_valid_and_never_stops_restarting(needs_program, tmp_path):
    unit = configparser.ConfigParser(strict=False)
    unit.read(UNIT)
    assert (unit["Service"]["Type"], unit["Service"]["Restart"]) == ("notify", "always")
    assert unit["Unit"]["StartLimitIntervalSec"] == "0"
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("/opt/fallwatch/bin/fallwatch", "/bin/true"))
    verify = [needs_program("systemd-analyze"), "verify", "--recursive-errors=no", copy]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
