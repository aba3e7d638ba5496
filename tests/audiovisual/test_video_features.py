import cv2
import numpy as np
import pytest

from fallwatch.detect.clock import Tick
from fallwatch.features.flow import Flow
from fallwatch.features.motion import MotionFeatures
from fallwatch.features.pyramid import BINS, BLOCKS, FASTEST, SLOWEST, PyramidFeatures
from fallwatch.features.two_streams import Context, Stream, StreamSettings

TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8), (0, 0), 2
)


def sliding(tick):
    return np.roll(TEXTURE, 2 * tick, 0)


@pytest.mark.parametrize("every", [1, 2, 5])
def test_flow_is_in_pixels_a_tick_at_any_frame_rate_and_lapses_without_pictures(every):
    flow = Flow()
    fields = [flow.push(None if tick % every else sliding(tick)) for tick in range(11)]
    for field in fields[every:]:
        np.testing.assert_allclose(np.median(field, (0, 1)), [0, 2], atol=0.3)
    assert [flow.push(None) is None for _ in range(7)] == [False] * 5 + [True] * 2


def test_pyramid_rows_are_each_blocks_histogram():
    field = np.random.default_rng(0).standard_cauchy((32, 40, 2)).astype(np.float32)
    speeds, edges = np.linalg.norm(field, axis=2), np.geomspace(SLOWEST, FASTEST, BINS - 1)
    row = PyramidFeatures().push(field).reshape(8, 20)
    for shares, (top, left, side) in zip(row**2, BLOCKS, strict=True):
        block = speeds[8 * top : 8 * (top + side), 10 * left : 10 * (left + side)]
        wanted = np.histogram(block, [0, *edges, np.inf])[0] / block.size
        np.testing.assert_allclose(shares, wanted, atol=1e-6)


def body_row(scale, left, across=1):
    field = np.zeros((40, 60, 2), np.float32)
    field[4 : 4 + 12 * scale, left : left + 4 * scale] = np.array([across, 3]) * scale
    return MotionFeatures().push(field)


def test_motion_is_the_same_at_any_size_place_and_heading():
    assert abs(body_row(1, 3)).max() > 1
    np.testing.assert_allclose(body_row(2, 40, across=-1), body_row(1, 3), atol=0.2)
    assert not MotionFeatures().push(np.full((30, 40, 2), 0.1, np.float32)).any()


def video_rows(settings, pictures):
    stream = Stream("video", settings)
    return [stream.push(Tick(index, None, picture)) for index, picture in enumerate(pictures)]


def test_video_is_interpolated_to_the_rate_of_the_sound():
    first, still, moved = video_rows(StreamSettings(), [sliding(0), sliding(0), sliding(1)])
    assert first is None
    assert (moved[-1] != still[-1]).any()
    np.testing.assert_allclose(moved, np.linspace(still[-1], moved[-1], 6)[1:], atol=1e-6)


def test_a_context_holds_the_means_around_a_tick_and_is_missing_when_that_tick_was():
    pictures = [sliding(tick * tick // 8) for tick in range(12)] + [None] * 9
    plain = video_rows(StreamSettings(video="motion"), pictures)
    around = video_rows(StreamSettings(video="motion", context=Context(3, 2, 2)), pictures)
    assert [rows is None for rows in around[2:]] == [rows is None for rows in plain[:-2]]
    wanted = np.array([rows[-1] for rows in plain[5:11]]).reshape(3, 2, -1).mean(1)
    np.testing.assert_allclose(around[10], wanted.reshape(1, -1), atol=1e-5)
