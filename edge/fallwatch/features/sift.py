"""SIFT descriptors of a grey picture, on a dense grid or at detected points (thesis 3.6.3)."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fallwatch.features.sift_spec import SiftSpec
from fallwatch.models.kernels import Rows

CELLS, ORIENTATIONS = 4, 8
SIFT_WIDTH = CELLS * CELLS * ORIENTATIONS
CHUNK_PATCHES = 2048
# A cell's mean gradient, in grey levels a pixel, under which a patch fades to zero: noise on a
# blank wall must not be stretched into texture.
FAINT_GRADIENT = 0.25
BLUR_PER_CELL = 1 / 4

Grey = NDArray[np.uint8]


class Patches(NamedTuple):
    points: NDArray[np.int32]  # (patches, 2): the x and y of each centre, inside the picture
    rows: Rows  # (patches, width)


def sift(grey: Grey, spec: SiftSpec) -> Patches:
    """Every patch at once. The detector may find none; the grid always has some."""
    none = Patches(np.zeros((0, 2), np.int32), np.zeros((0, SIFT_WIDTH), np.float32))
    points, rows = zip(none, *sift_chunks(grey, spec), strict=True)
    return Patches(np.concatenate(points), np.concatenate(rows))


def sift_chunks(grey: Grey, spec: SiftSpec, margin: int = 0) -> Iterator[Patches]:
    """The patches, a few thousand at a time. Rows are RootSIFT: square roots of shares.

    On a grid, `margin` pixels on every side only give context: points are counted from inside it.
    """
    if spec.sampling == "detector":
        yield from _detected(grey)
    else:
        for cell in spec.cells:
            yield from _grid(grey, cell, spec.step, margin)


def _detected(grey: Grey) -> Iterator[Patches]:
    keypoints, rows = cv2.SIFT.create().detectAndCompute(grey, None)
    if keypoints:
        last = np.array(grey.shape[::-1]) - 1
        points = np.array([keypoint.pt for keypoint in keypoints]).round().clip(0, last)
        yield Patches(points.astype(np.int32), _rooted(np.asarray(rows, np.float32), 1))


def _grid(grey: Grey, cell: int, step: int, margin: int) -> Iterator[Patches]:
    """Upright patches share their cells' histograms, so each is pooled once for the picture."""
    reach = (CELLS - 1) * cell
    before, after = (max(half - margin, 0) for half in (reach // 2, reach - reach // 2))
    padded = cv2.copyMakeBorder(grey, before, after, before, after, cv2.BORDER_REPLICATE)
    tent = (cell - np.abs(np.arange(1 - cell, cell, dtype=np.float32))) / cell**2
    pooled = cv2.sepFilter2D(_oriented(padded, cell), -1, tent, tent)
    windows = sliding_window_view(pooled, (reach + 1, reach + 1), axis=(0, 1))
    inner = (side - 2 * margin for side in grey.shape)
    ys, xs = (np.arange((side - 1) % step // 2, side, step, dtype="i") for side in inner)
    top, left = (first + margin + before - reach // 2 for first in (ys[0], xs[0]))
    patches = windows[top::step, left::step, :, ::cell, ::cell][: len(ys), : len(xs)]
    patches = patches.transpose(0, 1, 3, 4, 2)
    lines = max(CHUNK_PATCHES // len(xs), 1)
    for first in range(0, len(ys), lines):
        rows = np.array(patches[first : first + lines], np.float32, order="C").reshape(
            -1, SIFT_WIDTH
        )
        points = np.stack(np.meshgrid(xs, ys[first : first + lines]), 2).reshape(-1, 2)
        yield Patches(points, _rooted(rows, FAINT_GRADIENT * CELLS**2))


def _oriented(grey: NDArray, cell: int) -> Rows:
    """Each pixel's gradient, shared between its two nearest orientations: (height, width, 8)."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), BLUR_PER_CELL * cell)
    across = cv2.Sobel(smooth, -1, 1, 0, ksize=1, scale=0.5)
    down = cv2.Sobel(smooth, -1, 0, 1, ksize=1, scale=0.5)
    length, angle = (plane.ravel() for plane in cv2.cartToPolar(across, down))
    position = angle * np.float32(ORIENTATIONS / (2 * np.pi))
    whole = np.floor(position)
    upper, lower_bin = length * (position - whole), whole.astype(np.intp)
    planes = np.zeros(grey.size * ORIENTATIONS, np.float32)
    pixels = np.arange(0, planes.size, ORIENTATIONS)
    planes[pixels + (lower_bin & ORIENTATIONS - 1)] = length - upper
    planes[pixels + (lower_bin + 1 & ORIENTATIONS - 1)] = upper
    return planes.reshape(*grey.shape, ORIENTATIONS)


def _rooted(rows: Rows, faintest: float) -> Rows:
    rows *= 1 / np.maximum(rows @ np.ones((SIFT_WIDTH, 1), np.float32), faintest)
    return np.sqrt(rows, out=rows)
