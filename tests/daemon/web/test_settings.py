import io
import json
import zipfile

import pytest

from fallwatch.config import load_config
from fallwatch.errors import InputError
from fallwatch.models.bundle import SHIPPED_MODEL
from fallwatch.web.model_archive import LARGEST_BYTES, unpacked
from fallwatch.web.server import LARGEST_BODY_BYTES
from support.visitor import BEARER, Visitor
from support.waiting import wait_until

ODD_NAME = 'Åsa\'s "room" \\ \n[web]'


def test_a_change_is_kept_applied_and_shows_no_secret(make_sensor, receiver):
    url = f"json://127.0.0.1:{receiver.port}/SECRET"
    sensor = make_sensor(
        contacts=[{"url": f"{url}1"}, {"name": "Son", "url": f"{url}2"}],
        camera={"source": "rtsp://me:SECRET@127.0.0.1:1/"},
        webhooks=[{"url": receiver.url}],
        long_lie_seconds=77,
    ).start()
    installer, pid = Visitor(sensor).claim(), sensor.process.pid
    earlier = set(sensor.children())
    shown = installer.save(
        name=ODD_NAME,
        sensitivity="high",
        camera={"rotation": 180},
        heartbeat={"url": f"{receiver.url}/SECRET"},
        contacts=[{"name": "Son"}, {"name": "New", "url": f"{url}3"}, {"name": "Contact 1"}],
    )
    assert "SECRET" not in json.dumps(shown) + sensor.log and shown["has_heartbeat"]
    config = load_config(sensor.config)
    assert [each.url[-1] for each in config.contacts] == ["2", "3", "1"]
    assert (config.name, config.sensitivity, config.long_lie_seconds) == (ODD_NAME, "high", 77)
    assert config.camera.rotation == 180 and "SECRET" in config.camera.source
    assert sensor.config.stat().st_mode & 0o077 == 0
    sensor.wait_for(sensor=ODD_NAME, watching=True)
    assert sensor.process.pid == pid and sensor.api("history") == (200, [])
    wait_until(lambda: earlier.isdisjoint(sensor.children()))
    sensor.detect("fall")
    wait_until(lambda: any(b'"state":"alarm"' in body for _, body in receiver.requests))


def test_a_bad_change_is_explained_and_changes_nothing(make_sensor):
    sensor = make_sensor().start()
    installer, before = Visitor(sensor, BEARER), sensor.config.read_bytes()
    run = installer.get("settings")[1]["run"]
    off = {"enabled": False}
    for change, words in [
        ({"name": ""}, "name"),
        ({"name": None}, "name"),
        ({"confirm_seconds": 601}, "confirm_seconds"),
        ({"sensitivity": "extreme"}, "sensitivity"),
        ({"state_dir": "/"}, "state_dir"),
        ({"web": {"port": 1}}, "web"),
        ({"speaker": {"recordings": "/etc"}}, "recordings"),
        ({"camera": off, "microphone": off}, "both disabled"),
        ({"camera": {"source": "file:///etc/hostname"}}, "not a camera"),
        ({"camera": {"rotation": 45}}, "rotation"),
        ({"heartbeat": {"url": "hc-ping.com/SECRET"}}, "must start with"),
        ({"contacts": [{"name": "Nobody"}]}, "needs a `url`"),
        ({"contacts": [{"name": "A", "url": "nonsense://SECRET"}]}, "Apprise"),
        ({"zones": [{"kind": "rest", "left": 1, "top": 0, "right": 0, "bottom": 1}]}, "left <"),
    ]:
        status, answer = installer.post("settings", change)
        assert status == 400 and words in answer["error"] and "SECRET" not in answer["error"], (
            answer
        )
    assert installer.post("settings", b" " * (LARGEST_BODY_BYTES + 1))[0] == 413

    (sensor.folder / "fallwatch.partial").mkdir()
    assert "cannot be written" in installer.post("settings", {"name": "Hall"})[1]["error"]
    for command, undo, words in (("help", "resolve", "incident"), ("pause", "resume", "paused")):
        sensor.api(f"commands/{command}", {})
        status, answer = installer.post("settings", {"name": "Hall"})
        assert status == 409 and words in answer["error"]
        sensor.api(f"commands/{undo}", {})
    assert sensor.config.read_bytes() == before and installer.get("settings")[1]["run"] == run


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def upload(installer, content):
    for at in range(0, len(content), 60_000):
        assert installer.post(f"model/upload/{at}", content[at : at + 60_000])[0] == 200
    return installer.post("model/install")


def test_uploading_a_model_and_going_back(make_sensor):
    sensor = make_sensor().start()
    installer = Visitor(sensor, BEARER)
    files = {f"my model/{path.name}": path.read_bytes() for path in SHIPPED_MODEL.iterdir()}
    name = max(files, key=lambda each: len(files[each]))
    status, answer = upload(installer, zipped(files | {name: b"cut"}))
    assert status == 400 and answer["error"].startswith(f"{name.partition('/')[2]}: damaged")
    assert installer.get("model")[1]["shipped"]

    assert upload(installer, zipped(files | {"__MACOSX/my model/._manifest.json": b""}))[0] == 200
    wait_until(lambda: "switching to /" in sensor.log)
    assert not installer.get("model")[1]["shipped"]
    assert installer.post("model/rollback")[0] == 200
    wait_until(lambda: "switching to the shipped model" in sensor.log)

    assert installer.post("model/upload/5", b"gap")[0] == 409
    assert installer.post(f"model/upload/{32 << 20}", b"more")[0] == 413
    assert not list((sensor.folder / "state").glob("upload*")) + list(
        (sensor.folder / "state").glob("tmp*")
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b"not a zip", "not a zip"),
        (lambda: zipped({"a.txt": b""}), "holds 0"),
        (lambda: zipped({"a/manifest.json": b"", "b/manifest.json": b""}), "holds 2"),
        (lambda: zipped({"manifest.json": bytes(LARGEST_BYTES + 1)}), "when unpacked"),
        (lambda: zipped({"manifest.json": b"{}"}, zipfile.ZIP_BZIP2), "Deflate"),
    ],
)
def test_an_archive_that_is_no_model_is_refused(tmp_path, content, words):
    (archive := tmp_path / "upload.zip").write_bytes(content())
    with pytest.raises(InputError, match=words), unpacked(archive):
        pass
    assert list(tmp_path.iterdir()) == [archive]


def test_an_archive_cannot_choose_where_its_files_go(tmp_path):
    (state := tmp_path / "a" / "state").mkdir(parents=True)
    (archive := state / "upload.zip").write_bytes(
        zipped({"../manifest.json": b"", "../x": b"", "../..": b""})
    )
    with unpacked(archive) as folder:
        assert {path for path in tmp_path.rglob("*") if path.is_file()} == {
            archive,
            folder / "manifest.json",
            folder / "x",
        }
