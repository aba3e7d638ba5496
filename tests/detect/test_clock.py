import numpy as np
import pytest

from fallwatch.capture.signals import SAMPLE_RATE, Block, Frame
from fallwatch.detect.clock import PATIENCE_TICKS, TICK_SAMPLES, Clock, ticks_of

SOUND = np.random.default_rng(0).normal(size=3 * SAMPLE_RATE).astype(np.float32)


def frames(times):
    return [Frame(time, np.full((16, 16), round(10 * time), np.uint8)) for time in times]


def blocks(size, offset=0.0):
    starts = range(0, len(SOUND), size)
    return [Block(offset + start / SAMPLE_RATE, SOUND[start : start + size]) for start in starts]


@pytest.mark.parametrize("size", [7, 160, 1600, 1601, 5000, len(SOUND)])
def test_any_block_size_gives_the_same_ticks(size):
    items = sorted(blocks(size) + frames(np.arange(30) / 10), key=lambda item: item.time)
    ticks = list(ticks_of(items))
    assert [tick.index for tick in ticks] == list(range(30))
    np.testing.assert_array_equal(np.concatenate([tick.samples for tick in ticks]), SOUND)
    assert [tick.picture[0, 0] for tick in ticks] == list(range(30))


def test_jitter_in_time_stamps_leaves_no_seam():
    wobble = np.random.default_rng(1).uniform(-0.02, 0.02, 30)
    items = [Block(b.time + w, b.samples) for b, w in zip(blocks(1600), wobble, strict=True)]
    np.testing.assert_array_equal(np.concatenate([t.samples for t in ticks_of(items)]), SOUND)


def test_lost_sound_and_pictures_leave_empty_ticks():
    heard = blocks(TICK_SAMPLES)
    items = sorted(heard[:10] + heard[20:] + frames([0, 0.5]), key=lambda item: item.time)
    ticks = list(ticks_of(items))
    assert [tick.index for tick in ticks if tick.samples is None] == list(range(10, 20))
    assert [tick.index for tick in ticks if tick.picture is not None] == [0, 5]


def test_a_very_slow_camera_loses_no_picture():
    items = sorted(blocks(TICK_SAMPLES) + frames([0, 2.5]), key=lambda item: item.time)
    assert sum(tick.picture is not None for tick in ticks_of(items)) == 2


def test_a_dead_sense_does_not_delay_the_other():
    clock = Clock()
    ticks = [tick for frame in frames(np.arange(20) / 10) for tick in clock.feed(frame)]
    assert len(ticks) == 20


def test_time_passes_when_nothing_arrives():
    ticks = list(Clock().advance(5))
    assert len(ticks) == 50 - PATIENCE_TICKS
    assert all(tick.samples is None and tick.picture is None for tick in ticks)
