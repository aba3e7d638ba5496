"""listen and doctor."""

import json
import os
import pty
import re
import subprocess
import threading

import numpy as np
import pytest

from fallwatch.alarm.terms import Report
from fallwatch.config import Config, Mqtt
from fallwatch.daemon.speed import verdict_on
from fallwatch.notify.mqtt import MqttTarget
from support.network_camera import NetworkCamera
from support.sensor import FALLWATCH
from support.servers import Receiver
from support.waiting import free_port, wait_until


@pytest.fixture
def listen(broker, tmp_path, hold):
    """Starts the command, and returns a function that gives all that it has printed."""

    def start(*options, stdin=subprocess.DEVNULL, env=None):
        output = hold((tmp_path / "listened").open("w"))
        command = [*FALLWATCH, "listen", broker.url, *options]
        env = {**os.environ, **(env or {})}
        started.append(
            subprocess.Popen(command, stdin=stdin, stdout=output, stderr=output, env=env)
        )
        wait_until(lambda: "Listening." in (tmp_path / "listened").read_text())
        return (tmp_path / "listened").read_text

    started = []
    yield start
    for process in started:
        process.kill()
        process.wait()


def test_200_sensors_on_one_broker_all_get_through(broker, listen):
    printed = listen("--json", "--silent")
    config = Config(mqtt=Mqtt(url=broker.url))
    sensors = [MqttTarget(config, f"s{number}", lambda _: None) for number in range(200)]

    def fall(number):
        sensors[number].start(lambda: None)
        wait_until(lambda: sensors[number].fault is None)
        for revision, state in enumerate(("suspected", "alarm"), 1):
            sensors[number].send(
                Report(f"i{number}", "Room", "fall", state, "", f"s{number}", revision, "", "")
            )

    threads = [threading.Thread(target=fall, args=(number,)) for number in range(200)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    wait_until(lambda: printed().count('"alarm"') == 200)
    reports = [json.loads(line) for line in printed().splitlines() if line.startswith("{")]
    assert (
        len({(report["sensor_id"], report["state"]) for report in reports}) == len(reports) == 400
    )
    for sensor in sensors:
        sensor.close()


def test_a_late_listener_sounds_the_open_alarm_and_enter_answers_it(
    make_sensor, broker, heard, listen, pulse
):
    sensor = make_sensor(name="Hallé\x1b[2J", mqtt={"url": broker.url}).start()
    sensor.detect("fall")
    wait_until(lambda: "alarm" in heard.states())
    keyboard, terminal = pty.openpty()
    printed = listen(stdin=terminal, env=pulse.env | {"PYTHONIOENCODING": "ascii"})
    heard.publish("fallwatch/other/incident", "nonsense")
    wait_until(lambda: "Hall? [2J: ALARM (fall)" in printed() and "not understood" in printed())
    with pulse.client("parec", "--raw", "--latency-msec=50", stdout=subprocess.PIPE) as room:
        wait_until(lambda: any(room.stdout.read(40_000)))
        room.terminate()
    os.write(keyboard, b"\n")
    wait_until(lambda: sensor.incidents() == [("acknowledged", "fallwatch listen")])
    sensor.kill()
    wait_until(lambda: "OFFLINE" in printed())
    broker.stop()
    wait_until(lambda: "NOT LISTENING" in printed())


def test_doctor_says_what_works_and_what_does_not(make_sensor, ntfy, broker, receiver, pulse, hold):
    refusing = hold(Receiver(lambda _: 404))
    sensor = make_sensor(
        env=pulse.env,
        speaker={},
        camera={"source": f"rtsp://admin:SECRET@127.0.0.1:{free_port()}/"},
        buttons={"help": {"device": "/dev/input/none"}},
        contacts=[
            {"name": "Son", "url": f"ntfy://{ntfy.address}/SECRET"},
            {"name": "Typo", "url": "nfty://SECRET"},
        ],
        mqtt={"url": broker.url},
        webhooks=[{"url": receiver.url}, {"url": f"{refusing.url}/SECRET"}],
    )
    noise = ["pacat", "--raw", "--volume=20000", "--latency-msec=50", "/dev/urandom"]
    with pulse.client(*noise) as room:
        result = sensor.run("doctor")
        room.terminate()
    verdicts = {line[6:].partition(":")[0]: line.split()[0] for line in result.stdout.splitlines()}
    failed = {subject for subject, verdict in verdicts.items() if verdict == "FAIL"}
    assert failed == {"camera", "help button", "Typo", "webhook 2"}, result.stdout
    assert {"microphone", "speaker", "clock", "model", "Son", "MQTT", "webhook 1"} < verdicts.keys()
    assert result.returncode == 1 and not result.stderr and "SECRET" not in result.stdout
    assert ntfy.messages("SECRET") and receiver.accepted[0]["kind"] == "test"


def test_doctor_times_the_board(make_sensor, hold):
    camera = hold(NetworkCamera([np.zeros((120, 160), np.uint8)]))
    sensor = make_sensor(camera={"source": camera.url}, microphone={"enabled": False})
    result = sensor.run("doctor", "--speed")
    shares = dict(re.findall(r"^\w+ +(.+): ([\d.]+)% of one core", result.stdout, re.MULTILINE))
    assert list(shares) == ["someone moving", "a still room", "camera"], result.stdout
    assert float(shares["someone moving"]) > 0 and result.returncode == 0
    assert verdict_on(0.25) == ("ok", "25.0% of one core; 4x headroom")
    assert [verdict_on(share)[0] for share in (0.8, 1.2)] == ["warn", "FAIL"]
