"""Descriptors of local motion: histograms of optical flow and of its edges over 0.3 s."""

from collections import deque

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fallwatch.capture.signals import Picture
from fallwatch.features.sound_bands import Rows

CELL_PIXELS, CELLS, STEPS, DIRECTIONS = 8, 3, 2, 8
FIELDS = 3  # the flow, and the gradient of each of its components
MOTION_WIDTH = STEPS * CELLS * CELLS * FIELDS * DIRECTIONS
# In pixels a frame. A patch with less is still; edges this faint are the estimator's noise.
LEAST_FLOW, FAINT_EDGE = 0.15, 0.02

_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_COMPASS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


class MotionPatches:
    """The camera's own motion, taken as the median flow, is removed."""

    def __init__(self) -> None:
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._estimator.setFinestScale(1)
        self._previous: Picture | None = None
        self._recent: deque[Rows] = deque(maxlen=STEPS)

    def push(self, picture: Picture) -> Rows:
        previous, self._previous = self._previous, picture
        if previous is not None:
            flow = self._estimator.calc(previous, picture, None)  # type: ignore[call-overload]
            self._recent.append(_cells(flow[::2, ::2]))
        if len(self._recent) < STEPS:
            return np.empty((0, MOTION_WIDTH), np.float32)
        cells = np.stack(self._recent, axis=3)  # down, across, field, step, direction
        windows = sliding_window_view(cells, (CELLS, CELLS), axis=(0, 1))
        patches = windows.reshape(-1, FIELDS, MOTION_WIDTH // FIELDS)
        totals = patches.sum(axis=2, keepdims=True)
        moving = totals[:, 0, 0] > LEAST_FLOW * STEPS * CELLS**2
        shares = patches[moving] / np.maximum(totals[moving], FAINT_EDGE * STEPS * CELLS**2)
        return np.sqrt(shares).reshape(-1, MOTION_WIDTH)


def _cells(flow: Rows) -> Rows:
    """The mean length of each field towards each direction: (down, across, FIELDS, DIRECTIONS)."""
    flow = flow - np.median(flow[::2, ::2], axis=(0, 1))
    down, across = np.gradient(flow, axis=(0, 1))
    edges = [np.stack([across[..., axis], down[..., axis]], axis=2) for axis in (0, 1)]
    vectors = np.stack([flow, *edges], axis=2).reshape(-1, 2)
    # Only the two directions on either side of a vector get any of it.
    beyond = np.float32(np.cos(_ANGLES[1])) * np.hypot(vectors[:, :1], vectors[:, 1:])
    votes = np.maximum(vectors @ _COMPASS - beyond, 0) / np.float32(1 - np.cos(_ANGLES[1]))
    side = CELL_PIXELS // 2
    rows, columns = flow.shape[0] // side, flow.shape[1] // side
    grouped = votes.reshape(rows, side, columns, side, FIELDS, DIRECTIONS)
    return grouped.sum(axis=1).sum(axis=2) / side**2
