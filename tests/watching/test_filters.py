import cv2
import numpy as np
import pytest

from fallwatch.features import filters

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("shape", "size"), [((120, 160), (20, 15)), ((104, 184), (40, 30)), ((184, 104), (32, 24))]
)
def test_shrinking_agrees_with_opencv(shape, size):
    picture = RANDOM.integers(0, 256, shape, np.uint8)
    expected = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    error = abs(filters.shrink(picture, *size) - expected)
    assert error.max() <= 1 and error.mean() < 0.02  # halves may round either way


@pytest.mark.parametrize("shape", [(60, 40), (5, 31), (2, 3), (1, 7)])
def test_blur_and_laplacian_agree_with_opencv(shape):
    image = RANDOM.uniform(0, 255, shape).astype(np.float32)
    assert filters.blur(image, 9) == pytest.approx(cv2.blur(image, (9, 9)), abs=1e-3)
    assert filters.laplacian(image) == pytest.approx(cv2.Laplacian(image, cv2.CV_32F), abs=1e-3)
