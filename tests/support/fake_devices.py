"""Strict stand-ins for the libraries that need hardware."""

import importlib.machinery
import itertools
import sys
import types

import numpy as np


def install(monkeypatch, name, **members):
    module = types.ModuleType(name)
    module.__spec__ = importlib.machinery.ModuleSpec(name, None)
    vars(module).update(members)
    monkeypatch.setitem(sys.modules, name, module)


def fake_microphone(monkeypatch, sound, rate, card=1):
    """A USB microphone that takes only this rate and these channels, and is then unplugged."""
    devices = [{"name": "bcm2835 Headphones: - (hw:0,0)", "maxInputChannels": 0}] * card
    devices += [{"name": f"USB PnP Mic: Audio (hw:{card},0)", "maxInputChannels": sound.shape[1]}]
    position = 0

    class PyAudio:
        def get_device_count(self):
            return len(devices)

        def get_device_info_by_index(self, index):
            return {**devices[index], "index": index, "defaultSampleRate": float(rate)}

        def get_default_input_device_info(self):
            raise OSError("No Default Input Device Available")

        def open(self, asked, channels, format, input, input_device_index, frames_per_buffer):
            if (asked, channels, input_device_index) != (rate, sound.shape[1], card):
                raise OSError(-9997, "Invalid sample rate")
            return self

        def read(self, frames, exception_on_overflow):
            nonlocal position
            if (position := position + frames) > len(sound):
                raise OSError(-9999, "Unanticipated host error")
            return sound[position - frames : position].astype(np.float32).tobytes()

        def terminate(self):
            pass

    install(monkeypatch, "pyaudio", PyAudio=PyAudio, paFloat32=1)
    clock = types.SimpleNamespace(monotonic=lambda: position / rate)
    monkeypatch.setattr("fallwatch.capture.microphone.time", clock)


def fake_pi_camera(monkeypatch, frames):
    """Dark on the left and bright on the right, in padded YUV rows. It hangs after `frames`."""
    count = itertools.count()

    class Picamera2:
        sensor_resolution = (4608, 2592)

        def __init__(self, number):
            assert "usb" not in self.global_camera_info()[number]["Id"]

        @staticmethod
        def global_camera_info():
            return [{"Num": 1, "Id": "/base/i2c@1/imx708@1a"}, {"Num": 0, "Id": "/base/usb@0"}]

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def create_preview_configuration(self, main, sensor, controls):
            assert main["format"] == "YUV420" and controls["FrameDurationLimits"][1] >= 100_000
            return main["size"]

        def configure(self, settings):
            self.width, self.height = settings

        def start(self):
            self.planes = np.full((self.height * 3 // 2, self.width + 64), 255, np.uint8)
            self.planes[: self.height, : self.width] = 200
            self.planes[: self.height, : self.width // 2] = 10

        def capture_array(self, name, wait=None):
            if next(count) < frames:
                return self.planes
            assert isinstance(wait, int | float), "it would wait for ever"
            raise TimeoutError

    install(monkeypatch, "picamera2", Picamera2=Picamera2)
    ticks = itertools.count()
    clock = types.SimpleNamespace(monotonic=lambda: next(ticks) // 2 / 10)
    monkeypatch.setattr("fallwatch.capture.camera.time", clock)
