"""The microphone, the speaker and the buttons of a running daemon."""

import itertools
import os
import subprocess

import numpy as np
import pytest

from fallwatch.capture.buttons import INPUT_EVENT
from support.media import write_media
from support.waiting import wait_until

NO_CAMERA = {"enabled": False}


def tone(hertz, seconds):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * 16_000)) / 16_000)


def test_a_microphone_that_comes_late_and_is_replugged_is_heard(make_sensor, pulse, tmp_path):
    bang = write_media(tmp_path / "bang.wav", sound=tone(440, 0.5))
    pulse.stop()
    microphone = {"device": "usb_mic"}
    sensor = make_sensor(devices=True, env=pulse.env, microphone=microphone, camera=NO_CAMERA)
    sensor.start(wait=False)
    wait_until(lambda: "no microphone found" in sensor.log)
    for _ in range(2):
        pulse.start()
        sensor.wait_for(hearing="ok")
        before = len(sensor.lines("loud"))
        pulse.client("paplay", bang).wait()
        wait_until(lambda before=before: len(sensor.lines("loud")) >= before + 4)
        pulse.stop()
        sensor.wait_for(hearing="absent")


@pytest.mark.parametrize("voice", ["espeak-ng", "recording"])
def test_it_asks_aloud_and_does_not_hear_itself(make_sensor, pulse, needs_program, tmp_path, voice):
    speaker = {"recordings": tmp_path} if voice == "recording" else {}
    needs_program("espeak-ng")
    write_media(tmp_path / "Ask.flac", sound=tone(2000, 1.5))
    sensor = make_sensor(
        devices=True, env=pulse.env, speaker=speaker, camera=NO_CAMERA, confirm_seconds=600
    ).start()
    options = ["--raw", "--format=float32le", "--rate=16000", "--channels=1", "--latency-msec=50"]
    with pulse.client("parec", *options, stdout=subprocess.PIPE) as room:
        sensor.detect("fall")
        blocks = (np.frombuffer(room.stdout.read(6400), np.float32) for _ in range(1200))
        # Only the loud ones, since a busy machine plays with gaps.
        played = list(itertools.islice((each for each in blocks if abs(each).max() > 0.1), 18))
        room.terminate()
    hertz = 10 * abs(np.fft.rfft(played)).argmax(axis=1)
    assert len(played) == 18 and 400 < hertz[1] < hertz[6] < 1200
    assert (abs(np.median(hertz[11:]) - 2000) < 50) == (voice == "recording")
    assert not sensor.lines("loud") and sensor.status()["hearing"] == "ok"


def test_it_does_not_hear_the_test_that_doctor_plays(make_sensor, pulse, needs_program):
    needs_program("espeak-ng")
    sensor = make_sensor(devices=True, env=pulse.env, speaker={}, camera=NO_CAMERA).start()
    assert "ok    speaker: played" in sensor.run("doctor").stdout
    assert not sensor.lines("loud")


def test_usb_buttons_with_no_speaker(make_sensor, receiver, tmp_path, hold):
    os.mkfifo(keypad := tmp_path / "keypad")
    os.mkfifo(pendant := tmp_path / "pendant")
    (tmp_path / "asound.conf").touch()
    sensor = make_sensor(
        buttons={"help": {"device": pendant}, "fine": {"device": keypad, "key": 28}},
        speaker={},
        env={"ALSA_CONFIG_PATH": str(tmp_path / "asound.conf")},
        webhooks=[{"url": receiver.url}],
    ).start()
    fine, help = (hold(path.open("wb", buffering=0)) for path in (keypad, pendant))
    help.write(INPUT_EVENT.pack(0, 0, 1, 115, 1))
    wait_until(lambda: receiver.states() == ["alarm"] and "speaker: " in sensor.log)
    fine.write(INPUT_EVENT.pack(0, 0, 1, 30, 1) + INPUT_EVENT.pack(0, 0, 1, 28, 0))
    sensor.api("commands/acknowledge", {})
    fine.write(INPUT_EVENT.pack(0, 0, 1, 28, 1))
    wait_until(lambda: receiver.states() == ["alarm", "acknowledged", "cancelled"])
