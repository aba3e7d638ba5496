import numpy as np
import pytest

from fallwatch.detect.events import Condition
from fallwatch.detect.view import View
from fallwatch.features.picture_health import PictureHealth
from fallwatch_export.simulate.room import Camera, clutter, photograph


def room(seed):
    rng = np.random.default_rng([7, seed])
    camera = Camera(rng)
    return np.uint8(220 * photograph(camera, clutter(camera, rng), [], rng)[0])


def noisy(picture, deviation, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, picture.shape)
    return np.uint8(np.clip(picture + noise, 0, 255))


def condition_after(ticks, picture_at):
    health = PictureHealth()
    health.judge(room(0))
    return [health.judge(picture_at(tick)) for tick in range(ticks)][-1]


GLOW = np.tile(np.linspace(70, 160, 160), (120, 1))


@pytest.mark.parametrize(
    ("picture", "condition"),
    [
        (room(0), Condition.OK),
        (room(0) / 4, Condition.OK),
        (room(0) / 40, Condition.DARK),
        (np.full((120, 160), 20), Condition.DARK),
        (GLOW, Condition.COVERED),
    ],
)
def test_what_the_camera_can_see(picture, condition):
    assert condition_after(10, lambda tick: noisy(picture, 3, tick)) is condition


def test_a_camera_that_stops_or_repeats_is_not_working():
    still = room(0)
    assert condition_after(25, lambda _: None) is Condition.ABSENT
    assert condition_after(100, lambda _: still) is Condition.OK
    assert condition_after(160, lambda _: still) is Condition.FROZEN
    slow = condition_after(160, lambda tick: None if tick % 10 else noisy(still, 1, tick))
    assert slow is Condition.OK


def watch(view, picture, start, seconds):
    for index in range(10 * start, 10 * (start + seconds)):
        view.push(index, picture)
    return view.changed


@pytest.mark.parametrize("seed", range(4))
def test_only_a_lasting_move_of_the_camera_changes_the_view(seed):
    usual, view = room(seed), View()
    moved = np.roll(usual, (14, 24), (0, 1))
    visited = usual.copy()
    visited[20:100, 60:90] = 10
    assert not watch(view, usual, 0, 10)
    assert not watch(view, moved, 10, 30)
    assert not watch(view, visited, 40, 100)
    assert not watch(view, noisy(usual / 3, 2), 140, 100)
    assert watch(view, moved, 240, 70)
    assert not watch(view, usual, 310, 10)


def test_a_camera_moved_while_off_is_noticed():
    before = View()
    watch(before, room(0), 0, 10)
    assert not watch(View(before.usual), room(0), 0, 70)
    assert watch(View(before.usual), room(1), 0, 70)
    assert not watch(View(b"damaged"), room(1), 0, 70)
