"""The change and flow kernels, against OpenCV and against motion that is known."""

import cv2
import numpy as np
import pytest

from fallwatch.detect.zones import Zone
from fallwatch.features.scene import PLANES_SHAPE, Scene
from fallwatch.features.tracks import MOST_TRACKS, MOST_WATCHED, Tracker

SHAPE = (120, 160)


def wallpaper(seed, shape=SHAPE):
    blotches = np.random.default_rng(seed).uniform(40, 200, (shape[0] // 8, shape[1] // 8))
    return cv2.resize(blotches, shape[::-1], interpolation=cv2.INTER_CUBIC).astype(np.uint8)


def with_box(room, left, top, width=24, height=48):
    picture = room.copy()
    picture[top : top + height, left : left + width] = wallpaper(99, (height, width)) // 4
    return picture


def scene_of(*pictures):
    scene = Scene(SHAPE)
    return scene, [scene.update(picture, 1) for picture in pictures]


@pytest.mark.parametrize("seed", range(3))
def test_smoothing_is_opencvs(seed):
    picture = np.random.default_rng(seed).integers(256, size=SHAPE, dtype=np.uint8)
    scene, _ = scene_of(wallpaper(0), picture)
    expected = cv2.GaussianBlur(np.float32(picture), (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    np.testing.assert_allclose(scene.current, expected, atol=1e-3)


@pytest.mark.parametrize("deviation", [0, 2, 8])
def test_noise_is_measured_and_is_not_motion(deviation):
    rng = np.random.default_rng(0)
    noisy = [
        (wallpaper(0) + rng.normal(0, deviation, SHAPE)).round().clip(0, 255) for _ in range(30)
    ]
    scene, blobs = scene_of(*np.uint8(noisy))
    # The filter passes 0.375 of white noise, and a difference has the noise of two pictures.
    assert scene.noise == pytest.approx(deviation * 0.375 * 2**0.5, rel=0.25)
    assert sum(blob.cells for found in blobs[1:] for blob in found) < 10


@pytest.mark.parametrize("gain", [0.6, 0.9, 1.15])
def test_an_exposure_step_is_not_motion(gain):
    room = wallpaper(0)
    _, blobs = scene_of(room, room, np.uint8(np.round(room * gain)))
    assert blobs[2] == []


def test_a_new_view_is_an_upheaval():
    _, blobs = scene_of(wallpaper(0), wallpaper(0), wallpaper(1), wallpaper(1))
    assert blobs[1:] == [[], None, []]


def test_blobs_frame_what_moved_largest_first():
    room = wallpaper(0)
    _, blobs = scene_of(room, with_box(with_box(room, 16, 8, 16, 16), 100, 40))
    np.testing.assert_allclose(
        [b[:4] for b in blobs[1]], [(100, 40, 124, 88), (16, 8, 32, 24)], atol=4
    )


def test_an_ignored_zone_shows_nothing():
    scene = Scene(SHAPE)
    scene.ignore([Zone("ignore", 0.5, 0.2, 0.9, 0.9)])
    scene.update(wallpaper(0), 1)
    assert scene.update(with_box(wallpaper(0), 100, 40), 1) == []
    assert abs(scene.glimpse(112, 64, 60, 1)[2:4]).max() == 0


@pytest.mark.parametrize("shift", [(0, 1), (0, 5), (-4, 0), (3, -3), (0, 8)])
def test_flow_recovers_a_known_shift(shift):
    before = np.full(SHAPE, 120, np.uint8)
    before[24:88, 48:112] = cv2.resize(wallpaper(0)[:40, :40], (64, 64))
    after = np.roll(before, shift, (1, 0))
    scene, _ = scene_of(before, after)
    side = 72
    squashed = scene.glimpse(80 + shift[0], 56 + shift[1], side, 1)[:2, 9:23, 9:23] / 127
    pixels = squashed / (1 - abs(squashed)) / 1.2 * side / PLANES_SHAPE[1]
    assert np.median(pixels, axis=(1, 2)) == pytest.approx(shift, abs=0.35 * np.hypot(*shift))


@pytest.mark.parametrize("side", [32, 64, 80])
def test_a_glimpse_is_opencvs_area_mean_of_the_change(side):
    room = wallpaper(0)
    scene, _ = scene_of(room, after := with_box(room, 60, 40))
    now, before = (cv2.GaussianBlur(np.float32(each), (3, 3), 0) for each in (after, room))
    faintest = scene.noise + 0.5 + 0.012 * scene.brightness
    excess = (abs(now - before) - faintest).clip(0)
    change = excess / (excess + 1.5 * faintest + 1 + 0.04 * (now + before))
    window = change[60 - side // 2 : 60 + side // 2, 70 - side // 2 : 70 + side // 2]
    expected = 127 * cv2.resize(window, PLANES_SHAPE[1:], interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(scene.glimpse(70, 60, side, 1)[2], expected, atol=1.01)


def test_any_window_on_any_picture_shows_only_what_is_inside_it():
    """Also run under the sanitizers."""
    rng = np.random.default_rng(0)
    for _ in range(60):
        scene = Scene(shape := tuple(4 * rng.integers(4, 60, 2)))
        picture = rng.integers(rng.choice([1, 256]), size=shape, dtype=np.uint8)
        for _ in range(3):
            picture[rng.integers(shape[0]) :, rng.integers(shape[1]) :] = rng.integers(256)
            scene.update(picture, int(rng.integers(1, 200)))
        for side in np.geomspace(1, 2000, 30):
            x, y = rng.uniform(-0.5, 1.5, 2) * shape[::-1]
            planes = scene.glimpse(x, y, side, 2)
            columns = x + side * ((np.arange(planes.shape[2]) + 0.5) / planes.shape[2] - 0.5)
            assert not planes[..., (columns < -0.01) | (columns > shape[1] + 0.01)].any()
            assert planes[2:4].min() >= 0


def test_arriving_gains_an_outline_and_leaving_loses_one():
    room = np.full(SHAPE, 200, np.uint8)
    scene, _ = scene_of(with_box(room, 20, 40), with_box(room, 100, 40))
    assert scene.glimpse(112, 64, 70, 1)[4].mean() > 5
    assert scene.glimpse(32, 64, 70, 1)[4].mean() < -5


def test_a_picture_of_another_size_never_reaches_c():
    with pytest.raises(ValueError, match="shape"):
        Scene(SHAPE).update(np.zeros((8, 8), np.uint8), 1)


def test_a_walker_keeps_one_track_and_it_stays_where_they_stop():
    tracker, room = Tracker(SHAPE), wallpaper(0)
    for tick in range(200):
        glimpses = tracker.push(tick, with_box(room, 10 + 3 * min(tick, 30), 40))
    (track,) = tracker.tracks
    assert (track.x, track.y, track.size) == pytest.approx((112, 64, 50), abs=9)
    assert glimpses == []


def test_chaos_keeps_the_work_bounded_and_the_numbers_finite():
    tracker, rng = Tracker(SHAPE), np.random.default_rng(0)
    for tick in range(300):
        picture = np.full(SHAPE, rng.choice([0, 128, 255], p=[0.1, 0.8, 0.1]), np.uint8)
        for _ in range(rng.integers(15)):
            picture = with_box(picture, rng.integers(152), rng.integers(112), 8, 8)
        glimpses = tracker.push(tick, picture)
        assert len(tracker.tracks) <= MOST_TRACKS and len(glimpses) <= MOST_WATCHED
        assert all(np.isfinite(glimpse.facts).all() for glimpse in glimpses)
