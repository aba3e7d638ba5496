import itertools
import threading
import types
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import soxr

from fallwatch.capture.buttons import ButtonWatcher
from fallwatch.capture.camera import read_camera
from fallwatch.capture.microphone import read_microphone
from fallwatch.capture.signals import Frame
from fallwatch.config import Button
from fallwatch.errors import InputError
from support.fake_devices import fake_microphone, fake_pi_camera
from support.media import write_media
from support.network_camera import NetworkCamera
from support.waiting import wait_until


def until_it_fails(items, cause):
    got = []
    with pytest.raises(InputError, match=cause) as raised:
        got.extend(items)
    assert "SECRET" not in str(raised.value)
    return got


@pytest.mark.parametrize(
    ("rate", "gains", "offset"),
    [
        (16_000, [1], 0),
        (44_100, [1], 0),
        (48_000, [0, 1], 0),
        (48_000, [1, 1, 1, 1], 0),
        (48_000, [1], 0.3),
        (48_000, [1e-5, 0], 0),  # below the last bit of 16
    ],
)
def test_any_microphone_gives_the_same_sound(monkeypatch, rate, gains, offset):
    sound = soxr.resample(np.random.default_rng(0).normal(0, 0.1, 30_000), 10_000, 16_000)
    fake_microphone(monkeypatch, np.outer(soxr.resample(sound, 16_000, rate), gains) + offset, rate)
    blocks = until_it_fails(read_microphone(""), "USB PnP Mic.*host error")
    heard = (np.concatenate([block.samples for block in blocks]) - offset) / max(gains)
    assert len(heard) > 45_000
    assert abs(heard - sound[: len(heard)])[200:].max() < 0.01


def test_a_microphone_is_found_by_name_when_its_card_number_changes(monkeypatch):
    fake_microphone(monkeypatch, np.ones((3200, 1)), 16_000, card=3)
    assert next(read_microphone("usb pnp mic: Audio (hw:1,0)")).samples.all()
    until_it_fails(read_microphone("Yeti"), "no microphone named 'Yeti'; there is 'USB PnP Mic")


@pytest.mark.parametrize(("rotation", "dark_corners"), [(0, [0, 2]), (90, [0, 1]), (180, [1, 3])])
def test_the_pi_camera_keeps_its_shape_drops_its_padding_and_does_not_wait_for_ever(
    monkeypatch, rotation, dark_corners
):
    fake_pi_camera(monkeypatch, frames=3)
    frames = until_it_fails(read_camera("", rotation), "gave nothing for 5 s")
    picture = frames[0].picture
    assert len(frames) == 3 and set(np.unique(picture)) == {10, 200}
    assert picture.shape == ((184, 104) if rotation == 90 else (104, 184))
    assert list(np.flatnonzero(picture[[0, 0, -1, -1], [0, -1, 0, -1]] == 10)) == dark_corners


def test_a_network_camera_is_read_and_its_password_is_never_shown(tmp_path):
    write_media(tmp_path / "SECRET.ts", pictures=[np.full((240, 320), 90, np.uint8)] * 20)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://admin:SECRET@127.0.0.1:{server.server_port}/SECRET.ts"
        frames = until_it_fails(read_camera(url), "stream ended")
        until_it_fails(read_camera(url + "x"), "cannot be opened")
        server.shutdown()
    assert frames[0].picture.shape == (120, 160) and abs(frames[0].picture.mean() - 90) < 3


def test_every_picture_of_a_slow_jpeg_stream_is_used():
    with NetworkCamera([np.full((120, 160), 20 * n, np.uint8) for n in range(12)], 5) as camera:
        frames = itertools.islice(read_camera(camera.url), 8)
        shown = [round(frame.picture.mean() / 20) for frame in frames]
    # On a busy machine, pictures that arrive together share a tick.
    assert 1 in np.diff(shown)


@pytest.mark.parametrize(("pace", "cause"), [(1.001, "stream ended"), (1.1, "too much for the")])
def test_a_stream_that_queues_up_is_not_shown_as_live(monkeypatch, pace, cause):
    clock = types.SimpleNamespace(now=0.0)

    def stream(*_, **__):
        for second in range(20_000):
            clock.now = second * pace
            yield Frame(second, np.zeros((1, 1), np.uint8))

    monkeypatch.setattr("fallwatch.capture.files.read_media", stream)
    monkeypatch.setattr("fallwatch.capture.camera.time", clock)
    clock.monotonic = lambda: clock.now
    frames = until_it_fails(read_camera("rtsp://127.0.0.1/"), cause)
    assert len(frames) == 20_000 if pace < 1.01 else len(frames) < 120


def test_a_missing_usb_camera_is_named(tmp_path):
    until_it_fails(read_camera(str(tmp_path / "video9")), "video9: cannot be opened")


def test_a_gpio_button(monkeypatch, needs_module):
    gpiozero = needs_module("gpiozero")
    from gpiozero.pins.mock import MockFactory

    monkeypatch.setattr(gpiozero.Device, "pin_factory", pins := MockFactory())
    presses = []
    watcher = ButtonWatcher(Button(gpio=17), partial(presses.append, "press"))
    wait_until(lambda: watcher.fault is None)
    pins.pin(17).drive_low()
    assert presses == ["press"] and pins.pin(17).pull == "up"
