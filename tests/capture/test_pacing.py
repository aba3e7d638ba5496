import numpy as np
import pytest

from fallwatch.capture.pacing import FramePacer, SoundPacer

SAMPLES = np.ones(1600, np.float32)


def end_of(block):
    return block.time + len(block.samples) / 16_000


@pytest.mark.parametrize("error", [-1e-3, -1e-4, 0, 1e-4, 1e-3])
def test_sound_keeps_time_without_a_gap_whatever_its_crystal(error):
    random, pacer = np.random.default_rng(0), SoundPacer()
    ends = 500 + np.arange(1, 36_000) * 0.1 * (1 + error)
    delays = random.exponential(0.01, len(ends)) + 0.5 * (random.random(len(ends)) < 0.001)
    blocks = [pacer.stamp(SAMPLES, now) for now in np.maximum.accumulate(ends + delays)]
    stamped = np.array([end_of(block) for block in blocks])
    assert abs(stamped - ends).max() < 0.02
    assert abs(np.array([block.time for block in blocks[1:]]) - stamped[:-1]).max() < 1e-6
    assert all((block.samples == 1).all() for block in blocks[::50])


def test_sound_that_was_lost_leaves_a_gap_and_no_lasting_offset():
    pacer = SoundPacer()
    for tick in [*range(50), *range(70, 120)]:
        block = pacer.stamp(SAMPLES, tick / 10)
    assert end_of(block) == pytest.approx(11.9, abs=0.01)


@pytest.mark.parametrize("rate", [2, 10, 10.001, 9.999, 15, 30])
@pytest.mark.parametrize("phase", [0, 0.05])
def test_each_frame_gets_a_tick_of_its_own_near_its_time(rate, phase):
    random, pacer = np.random.default_rng(0), FramePacer()
    times = phase + np.arange(round(120 * rate)) / rate + random.uniform(0, 0.01, round(120 * rate))
    kept = [(stamp, time) for time in times if (stamp := pacer.stamp(time, time)) is not None]
    stamps, taken = np.array(kept).T
    assert np.diff(stamps).min() > 0.099 and abs(stamps - taken).max() < 0.076
    assert len(kept) >= 120 * min(rate, 10) - 2


@pytest.mark.parametrize("rate", [2, 10, 15])
def test_a_camera_whose_clock_is_made_up_does_not_fall_behind(rate):
    pacer = FramePacer()
    kept = [(pacer.stamp(n / 25, n / rate), n / rate) for n in range(60 * rate)]
    stamps, arrivals = np.array([each for each in kept if each[0] is not None]).T
    assert (arrivals - stamps).max() < 0.6 and len(stamps) >= 59 * min(rate, 10)


def test_frames_that_come_in_bursts_are_spread_out_again():
    pacer = FramePacer()
    stamps = [pacer.stamp(tick / 10, 77 + (tick // 5 + 1) / 2) for tick in range(100)]
    assert np.diff(stamps[10:]) == pytest.approx(0.1)
