import itertools

import numpy as np
import pytest
from scipy.signal import lfilter, welch

from fallwatch.capture.signals import SAMPLE_RATE, Block, Frame
from fallwatch.capture.tail import with_tail
from fallwatch.detect.clock import ticks_of
from fallwatch.detect.events import Condition
from fallwatch.features.picture_health import PictureHealth
from fallwatch.features.sound_health import SoundHealth

RANDOM = np.random.default_rng(0)
TONE = lfilter([0.001], [1, -0.9], RANDOM.normal(size=5 * SAMPLE_RATE))
PICTURE = np.kron(RANDOM.integers(40, 200, (12, 16)), np.ones((10, 10))).astype(np.uint8)


def recording():
    """Five seconds of a room with a DC offset, ending in a crash."""
    sound = (0.1 + TONE).astype(np.float32)
    sound[-SAMPLE_RATE:] += np.random.default_rng(1).normal(0, 0.3, SAMPLE_RATE)
    for tick, samples in enumerate(sound.reshape(50, -1)):
        yield Block(tick / 10, samples)
        yield Frame(tick / 10, PICTURE)


def test_the_tail_is_a_healthy_room_with_no_gap():
    ticks = list(ticks_of(with_tail(recording(), 40)))
    assert len(ticks) == 450
    sound, picture = SoundHealth(), PictureHealth()
    assert {sound.judge(tick.samples) for tick in ticks[50:]} == {Condition.OK}
    assert {picture.judge(tick.picture) for tick in ticks[50:]} == {Condition.OK}
    assert np.abs(ticks[-1].picture.astype(int) - PICTURE).mean() < 5


def test_the_tone_is_the_rooms_own_without_its_events():
    tail = np.concatenate([tick.samples for tick in ticks_of(with_tail(recording(), 20))][50:])
    assert tail.mean() == pytest.approx(0.1, abs=1e-3)
    decibels = 10 * np.log10(welch(tail, nperseg=64)[1] / welch(TONE, nperseg=64)[1])
    assert np.abs(decibels).max() < 1.5


@pytest.mark.parametrize("kind", [Block, Frame])
def test_an_endless_tail_has_only_the_senses_of_the_recording(kind):
    items = (item for item in recording() if isinstance(item, kind))
    tail = list(itertools.islice(with_tail(items, None), 300))
    assert {type(item) for item in tail} == {kind}
    assert tail[-1].time == pytest.approx(29.9)


def test_no_tail_and_tiny_recordings():
    assert len(list(with_tail(recording(), 0))) == 100
    assert list(with_tail([], None)) == []
    silence = list(with_tail([Block(0, np.zeros(1, np.float32))], 1))
    assert len(silence) == 11 and not any(block.samples.any() for block in silence)
