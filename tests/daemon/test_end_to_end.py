"""The real commands, with the shipped model."""

import csv
import json
import re
import shutil
import sqlite3
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from fallwatch.capture.files import probe
from fallwatch.capture.signals import Block
from fallwatch.demo.scene import scene
from fallwatch.models.bundle import SHIPPED_MODEL, load_bundle, save_bundle
from support.media import write_media
from support.sensor import FALLWATCH
from support.waiting import wait_until


@pytest.fixture(scope="module")
def scene_file(tmp_path_factory):
    items = list(scene())
    sound = np.concatenate([item.samples for item in items if isinstance(item, Block)])
    pictures = [item.picture for item in items if not isinstance(item, Block)]
    return write_media(
        tmp_path_factory.mktemp("scene") / "scene.mp4", sound=sound, pictures=pictures
    )


def le2i_clip(data, label):
    """The shortest of the first few with room sound."""
    with (data / "falls" / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "coffee" in row["group"]]
    paths = [
        data / "falls" / row["file"]
        for row in rows
        if (row["label"] == "fall") == (label == "fall")
    ]
    return min(paths[:8], key=lambda path: probe(path).seconds)


def test_the_demo_ends_with_an_alert():
    result = subprocess.run([*FALLWATCH, "demo"], capture_output=True, text=True, timeout=90)
    assert (result.returncode, result.stderr) == (0, "") and "simulated" in result.stdout
    assert json.loads(result.stdout.splitlines()[-1])["state"] == "alarm"


@pytest.mark.parametrize("recording", ["generated", "le2i"])
def test_a_replayed_fall_reaches_a_broker(make_sensor, broker, heard, request, recording):
    fixture = request.getfixturevalue
    file = fixture("scene_file") if recording == "generated" else le2i_clip(fixture("data"), "fall")
    sensor = make_sensor(replay=file, mqtt={"url": broker.url}, confirm_seconds=1).start()
    wait_until(lambda: heard.states() == ["suspected", "alarm"])
    assert heard.on("incident")[0]["kind"] == "fall" and sensor.stop() == 0


def test_a_daily_clip_gives_no_alert(make_sensor, broker, heard, data):
    file = le2i_clip(data, "daily")
    sensor = make_sensor(replay=file, mqtt={"url": broker.url}).start()
    with pytest.raises(subprocess.TimeoutExpired):
        sensor.process.wait(probe(file).seconds + 4)
    status = sensor.status()
    assert (status["hearing"], status["seeing"]) == ("ok", "ok") and status["last_activity"]
    assert not heard.states()


def test_the_default_config_connects_nowhere_and_writes_no_media(
    make_sensor, scene_file, needs_program, tmp_path
):
    if subprocess.run([needs_program("unshare"), "-Urn", "true"]).returncode:
        pytest.skip("this user may not make a network namespace")
    calls = "connect,sendto,sendmsg,sendmmsg,openat,open,creat"
    trace = [needs_program("strace"), "-f", "--seccomp-bpf", "-e", calls, "-o", tmp_path / "trace"]
    sensor = make_sensor(replay=scene_file, prefix=["unshare", "-Urn", *trace, "-D"])
    sensor.config.write_text('state_dir = "state"')
    sensor.env["PYTHONDONTWRITEBYTECODE"] = "1"
    sensor.start(wait=False)
    wait_until(lambda: "suspected" in sensor.log)
    assert sensor.stop() == 0
    traced = wait_until(lambda: "alive.json" in (text := (tmp_path / "trace").read_text()) and text)
    assert "scene.mp4" in traced and "AF_INET" not in traced
    written = set(re.findall(r'"([^"]+)", O_(?:WRONLY|RDWR)\|O_CREAT(?!.*= -1)', traced))
    written -= {path for path in written if path.startswith("/dev/shm/jack")}  # PortAudio's probe
    own = r"fallwatch\.sqlite(-journal)?|alive\.json|(identity|signatures|traces/\w+)\.partial"
    folder = re.escape(str(tmp_path / "state"))
    assert len(written) >= 4 and all(re.fullmatch(f"{folder}/({own})", path) for path in written)
    # Less than a third of a second of sound, or half a picture.
    assert all(path.stat().st_size < 8000 for path in (tmp_path / "state").rglob("*.json"))
    assert {report["kind"] for report in stored_reports(tmp_path / "state")} == {"fall"}


def test_analysis_and_the_alarm_load_only_the_libraries_that_they_use(tmp_path):
    """Each of these would take 10 to 40 of the daemon's 150 MiB."""

    def loaded(code):
        command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
        return set(subprocess.run(command, capture_output=True, check=True).stdout.split())

    heavy = {b"cv2", b"av", b"scipy", b"apprise"}
    assert not loaded("import fallwatch.daemon.loop") & {*heavy, b"numpy"}
    analysis = loaded(
        "from fallwatch.config import Config; from fallwatch.daemon import jobs, observed;"
        f" jobs.load_detector(None, Config(state_dir={str(tmp_path)!r}))"
    )
    assert b"numpy" in analysis and not analysis & heavy


def stored_reports(folder):
    """Every row is small JSON, so none holds a sound or a picture."""
    rows = dict(sqlite3.connect(folder / "fallwatch.sqlite").execute("SELECT * FROM rows"))
    assert all(json.loads(value) and len(value) < 4096 for value in rows.values())
    return [json.loads(value) for key, value in rows.items() if key.endswith("/incident")]


@pytest.fixture
def blind_model(tmp_path):
    """Sound in every table, but no label of it means a fall."""
    manifest = load_bundle(SHIPPED_MODEL).manifest
    files = {
        name.removesuffix(".npy"): np.load(path) if name.endswith(".npy") else path.read_bytes()
        for name in manifest.checksums
        for path in [SHIPPED_MODEL / name]
    }
    save_bundle(tmp_path / "blind", msgspec.structs.replace(manifest, fall_labels=()), files)
    return tmp_path / "blind"


@pytest.mark.parametrize(
    ("settings", "replay", "message"),
    [
        ({"model": "blind"}, "scene", "blind: this model cannot raise a fall"),
        ({"model": "none"}, "scene", "none: no such model folder"),
        ({"confirm": 3}, "scene", "fallwatch.toml: unknown key 'confirm'"),
        ({"mqtt": {"url": "mqtts://127.0.0.1:1", "ca_file": "no.pem"}}, "scene", "no.pem: not a"),
        ({}, "none.mp4", "none.mp4: No such file"),
        ({}, "fallwatch.toml", "fallwatch.toml: not a sound or video recording"),
    ],
)
def test_bad_input_stops_run_with_one_line(
    make_sensor, blind_model, scene_file, tmp_path, settings, replay, message
):
    file = scene_file if replay == "scene" else tmp_path / replay
    result = make_sensor(**settings).run("run", "--replay", file)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1, result.stderr
    assert message in result.stderr


def test_installing_a_model_and_rolling_back(make_sensor, blind_model, scene_file, tmp_path):
    sensor = make_sensor(replay=scene_file).start()
    assert "no earlier one" in sensor.run("model", "rollback").stderr
    assert "cannot raise a fall" in sensor.run("model", "install", blind_model).stderr
    mine = shutil.copytree(SHIPPED_MODEL, tmp_path / "mine")
    for _ in range(3):
        assert sensor.run("model", "install", mine).returncode == 0
    shutil.rmtree(mine)
    models = tmp_path / "state" / "models"
    choice = json.loads((models / "choice.json").read_text())
    assert len(list(models.glob("*/manifest.json"))) == 2
    wait_until(lambda: re.search(f"{choice['current']}\n(.*\n)*analysis: running", sensor.log))
    assert choice["previous"] in sensor.run("model", "rollback").stdout
    wait_until(lambda: sensor.log.rpartition("switching")[2].count(choice["previous"]))

    sensor.kill()
    (models / choice["previous"] / "manifest.json").write_text("{")
    assert sensor.start().status()["problems"][0].startswith("Using the shipped model instead")
