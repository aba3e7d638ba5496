"""A microphone, in whatever rate, width and channels it takes."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import soxr

from fallwatch.capture.audio_devices import find_device, portaudio
from fallwatch.capture.downmix import Downmix
from fallwatch.capture.pacing import SoundPacer
from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block
from fallwatch.errors import InputError


def read_microphone(name: str) -> Iterator[Block]:
    """Blocks in monotonic time, until the device fails."""
    with portaudio() as (pyaudio, system):
        device = find_device(system, name, "Input")
        stream, rate, channels = _open(pyaudio, system, device)
        downmix, pacer = Downmix(channels), SoundPacer()
        resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1, quality="MQ")
        while True:
            try:
                data = stream.read(rate // FRAME_RATE, exception_on_overflow=False)
            except OSError as error:
                raise InputError(f"{device['name']}: {error.strerror or error}") from None
            now = time.monotonic()
            samples = downmix.push(np.frombuffer(data, np.float32).reshape(-1, channels))
            if rate != SAMPLE_RATE:
                samples = resampler.resample_chunk(np.ascontiguousarray(samples))
                now -= resampler.delay() / SAMPLE_RATE
            if len(samples):
                yield pacer.stamp(samples, now)


def _open(pyaudio: Any, system: Any, device: dict[str, Any]) -> tuple[Any, int, int]:
    """PortAudio converts any width to float, so a quiet 32-bit microphone keeps its detail."""
    most = device["maxInputChannels"]
    rates = dict.fromkeys([SAMPLE_RATE, 48_000, 44_100, int(device["defaultSampleRate"])])
    # Two channels if it has them, because one may be dead.
    for channels, rate in itertools.product(dict.fromkeys([min(most, 2), 1, most]), rates):
        try:
            stream = system.open(
                rate,
                channels,
                pyaudio.paFloat32,
                input=True,
                input_device_index=device["index"],
                frames_per_buffer=rate // FRAME_RATE,
            )
        except OSError as error:
            cause = error.strerror or error
        else:
            return stream, rate, channels
    raise InputError(f"{device['name']}: cannot be opened: {cause}")
