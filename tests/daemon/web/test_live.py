import base64
import os
import subprocess
import sys

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.config import Config
from fallwatch.daemon.fitness import fit_detector
from fallwatch.daemon.live import Live
from fallwatch.daemon.observed import Observed
from fallwatch.daemon.usual_view import UsualView
from fallwatch.demo.scene import scene
from fallwatch.detect.zones import Zone
from support.sensor import TOKEN
from support.visitor import BEARER, Visitor
from support.waiting import wait_until

BED = Zone("rest", 0.1, 0.1, 0.3, 0.3)
FLOOD = """
import http.client, sys, threading
def flood(path, headers):
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    while True:
        connection.request("GET", path, headers=headers)
        connection.getresponse().read()
        print(flush=True)
for path in ("/", "/api/v1/status", "/api/v1/history", "/api/v1/live") * 5:
    for headers in ({}, {"Authorization": "Bearer " + sys.argv[2]}):
        threading.Thread(target=flood, args=(path, headers)).start()
"""


def test_a_picture_is_given_only_after_the_room_has_heard(make_sensor, pulse, needs_program):
    needs_program("espeak-ng")
    sensor = make_sensor(speaker={"enabled": True}, env=pulse.env).start()
    installer = Visitor(sensor, BEARER)
    assert wait_until(lambda: installer.get("live")[1]["width"]) == 160
    assert installer.get("live")[1]["picture"] is None

    with (heard := sensor.folder / "heard").open("wb") as file:
        recorder = pulse.client(
            "parec",
            "--format=s16le",
            "--channels=1",
            "--rate=8000",
            "--latency-msec=50",
            stdout=file,
        )
    try:
        assert installer.post("live/picture") == (200, {"picture_seconds": 30})
    finally:
        recorder.terminate()
        recorder.wait()
    assert (abs(np.fromfile(heard, np.int16, heard.stat().st_size // 2)) > 1000).sum() > 8000
    assert len(base64.b64decode(installer.get("live")[1]["picture"])) == 160 * 120

    sensor.api("commands/pause", {})
    assert installer.get("live")[1]["picture"] is None
    sensor.api("commands/resume", {})
    sensor.api("commands/help", {})
    assert "saying something else" in installer.post("live/picture")[1]["error"]


def test_with_no_speaker_there_is_no_picture_and_the_code_is_asked_for_only_five_times(make_sensor):
    sensor = make_sensor().start()
    installer = Visitor(sensor, BEARER)
    status, answer = installer.post("live/picture")
    assert status == 409 and "switched off" in answer["error"]
    assert installer.get("live")[1]["picture"] is None
    assert [Visitor(sensor).post("access/say-code")[0] for _ in range(6)] == [409] * 5 + [429]


def observed(config):
    live = Live()
    return Observed(fit_detector(None, config).detector, config, os.dup(live.descriptor)), live


def test_the_level_is_in_decibels_without_the_offset(tmp_path):
    detector, live = observed(Config(state_dir=str(tmp_path)))
    tone = 0.3 + 0.1 * np.sin(np.arange(1600) * np.pi / 8)
    detector.feed(Block(0, tone.astype(np.float32)))
    assert live.ask("now").glimpse.level == -23.0


def test_a_camera_moved_while_off_is_noticed_until_the_zones_are_saved_again(tmp_path):
    config, random = Config(state_dir=str(tmp_path), zones=(BED,)), np.random.default_rng(0)
    room = next(item.picture for item in scene() if isinstance(item, Frame))

    def frames(picture, seconds):
        for tick in range(seconds * FRAME_RATE):
            yield Frame(tick / FRAME_RATE, picture | random.integers(0, 4, room.shape, np.uint8))

    def moved(picture):
        detector = fit_detector(None, config).detector
        for frame in frames(picture, 70):
            detector.feed(frame)
        return detector.status.view_changed

    detector, _live = observed(config)
    watching = frames(room, 3600)
    wait_until(lambda: detector.feed(next(watching)) or UsualView(config).load())
    turned = np.roll(room, (25, 40), (0, 1))
    assert moved(turned) and not moved(room)
    assert UsualView(Config(state_dir=str(tmp_path), zones=(BED, BED))).load() is None
    UsualView(config).forget()
    assert not moved(turned)


def test_a_flooded_page_holds_up_no_alarm(make_sensor, receiver):
    sensor = make_sensor(webhooks=[{"url": receiver.url}]).start()
    command = [sys.executable, "-c", FLOOD, str(sensor.port), TOKEN]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as flood:
        try:
            assert len(flood.stdout.read(200)) == 200
            sensor.detect("fall")
            wait_until(lambda: receiver.states() == ["suspected", "alarm"])
        finally:
            flood.kill()


def test_a_drill_can_wait_for_the_phone_to_be_locked(make_sensor):
    sensor = make_sensor().start()
    sensor.api("commands/help", {})
    sensor.api("commands/resolve", {})
    assert sensor.api("drill-later", {"seconds": 61})[0] == 400
    assert sensor.api("drill-later", {"seconds": 0.1})[0] == 202
    (report,) = wait_until(lambda: sensor.api("history?kind=drill")[1])
    assert (report["kind"], report["state"]) == ("drill", "alarm")
    assert [sensor.api("drill-later", {"seconds": 60})[0] for _ in range(2)] == [202, 409]
    assert sensor.api("history?kind=drill")[1] == [report] and sensor.stop() == 0
