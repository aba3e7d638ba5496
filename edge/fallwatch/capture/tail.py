"""Extends a recording with a healthy, still room, so that what follows a fall can be watched."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame, Picture, Samples

HOP = SAMPLE_RATE // FRAME_RATE
TONE_MEMORY_SAMPLES = 30 * SAMPLE_RATE
QUIET_SHARE = 0.2
SENSOR_NOISE = 1.0  # grey levels, after scaling
LIGHT_DRIFT = 0.03
LIGHT_DRIFT_SECONDS = 240


def with_tail(items: Iterable[Block | Frame], seconds: float | None) -> Iterator[Block | Frame]:
    """Yields `items`, then `seconds` (None: no end) of each sense that they had.

    The tail is the last picture with fresh sensor noise and a slow drift of light, over noise
    with the spectrum of the recording's quietest moments. It is the same on every run.
    """
    recent: deque[Samples] = deque()
    held = 0
    sound_end = 0.0
    last: Frame | None = None
    for item in items:
        if isinstance(item, Frame):
            last = item
        else:
            recent.append(item.samples)
            held += len(item.samples)
            while held - len(recent[0]) >= TONE_MEMORY_SAMPLES:
                held -= len(recent.popleft())
            sound_end = item.time + len(item.samples) / SAMPLE_RATE
        yield item

    senses: list[Iterator[Block | Frame]] = []
    picture_end = (round(last.time * FRAME_RATE) + 1) / FRAME_RATE if last else 0.0
    if held:
        senses.append(_room_tone(np.concatenate(recent), sound_end))
    if last:
        senses.append(_still_room(last.picture, picture_end))
    if seconds != 0:
        end = math.inf if seconds is None else max(sound_end, picture_end) + seconds - 1e-6
        merged = heapq.merge(*senses, key=lambda item: item.time)
        yield from itertools.takewhile(lambda item: item.time < end, merged)


def _still_room(picture: Picture, start: float) -> Iterator[Frame]:
    random = np.random.default_rng(0)
    for step in itertools.count():
        elapsed = step / FRAME_RATE
        light = 1 + LIGHT_DRIFT * math.sin(2 * math.pi * elapsed / LIGHT_DRIFT_SECONDS)
        noise = SENSOR_NOISE * random.standard_normal(picture.shape, np.float32)
        lit = picture * np.float32(light) + noise
        yield Frame(start + elapsed, np.rint(lit).clip(0, 255).astype(np.uint8))


def _room_tone(sound: Samples, start: float) -> Iterator[Block]:
    """Overlapping windows of noise; the sine window keeps their summed power level."""
    window = np.sin(np.pi * (np.arange(2 * HOP) + 0.5) / (2 * HOP))
    offset, gain = _quiet_spectrum(sound)
    random = np.random.default_rng(0)
    overlap = np.zeros(HOP)
    for step in itertools.count(-1):
        noise = np.fft.irfft(np.fft.rfft(random.standard_normal(2 * HOP)) * gain) * window
        samples, overlap = offset + overlap + noise[:HOP], noise[HOP:]
        if step >= 0:
            yield Block(start + step / FRAME_RATE, samples.astype(np.float32))


def _quiet_spectrum(sound: Samples) -> tuple[float, np.ndarray]:
    """The DC offset, and the filter that turns unit white noise into the room's tone."""
    padded = np.pad(sound, (0, max(2 * HOP - len(sound), 0)), "reflect")
    pieces = np.lib.stride_tricks.sliding_window_view(padded, 2 * HOP)[::HOP]
    power = pieces.var(axis=1)
    # Digital silence is a codec's padding, unless it is all there is.
    heard = np.flatnonzero(power) if power.any() else np.arange(len(power))
    quiet = pieces[heard[power[heard].argsort()[: math.ceil(QUIET_SHARE * len(heard))]]]
    window = np.hanning(2 * HOP)
    spectra = np.fft.rfft((quiet - quiet.mean(axis=1, keepdims=True)) * window)
    return float(quiet.mean()), np.sqrt((np.abs(spectra) ** 2).mean(axis=0) / (window @ window))
