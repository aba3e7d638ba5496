"""Descriptors of local motion: histograms of optical flow and of its edges over 0.4 s."""

from collections import deque

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fallwatch.capture.signals import Picture
from fallwatch.features.sound_bands import Rows

PICTURES_PER_SECOND = 15
CELL_PIXELS, CELLS, DIRECTIONS = 8, 3, 8
STEPS, STEP_PICTURES = 2, 3
FIELDS = 3  # the flow, and the gradient of each of its components
HISTOGRAMS_WIDTH = FIELDS * STEPS * DIRECTIONS * CELLS * CELLS
MOTION_WIDTH = HISTOGRAMS_WIDTH + 3
# In pixels a picture. A patch with less is still; edges this faint are the estimator's noise.
LEAST_FLOW, FAINT_EDGE = 0.1, 0.02
LEAST_SHARE = 0.25  # of the liveliest patch's flow; under it lies the background's parallax
PLACE_WEIGHT, SPEED_WEIGHT = 0.2, 0.2
CAMERA_STEPS, CAMERA_ERROR = 5, 0.05

_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_COMPASS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


class MotionPatches:
    """A patch that moves left is described as its mirror image, so that sides do not matter.

    Its last columns are its place within all that moves, and its speed.
    """

    def __init__(self) -> None:
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._estimator.setFinestScale(0)
        self._previous: Picture | None = None
        self._recent: deque[Rows] = deque(maxlen=STEPS * STEP_PICTURES)

    def push(self, picture: Picture) -> Rows:
        previous, self._previous = self._previous, picture
        if previous is not None:
            flow = self._estimator.calc(previous, picture, None)  # type: ignore[call-overload]
            self._recent.append(_cells(_without_camera(flow[::2, ::2])))
        if len(self._recent) < STEPS * STEP_PICTURES:
            return np.empty((0, MOTION_WIDTH), np.float32)
        steps = np.reshape(self._recent, (STEPS, STEP_PICTURES, *self._recent[0].shape)).mean(
            axis=1
        )
        # Down, across; then field, step, direction, and the cells down and across.
        windows = sliding_window_view(np.moveaxis(steps, 0, 3), (CELLS, CELLS), axis=(0, 1))
        speeds = windows[:, :, 0].mean(axis=(2, 4, 5)).sum(axis=2)
        down, across = np.nonzero(speeds > max(LEAST_FLOW, LEAST_SHARE * float(speeds.max())))
        return _described(windows[down, across], down, across, speeds[down, across])


def _described(patches: Rows, down: np.ndarray, across: np.ndarray, speeds: Rows) -> Rows:
    if not len(patches):
        return np.empty((0, MOTION_WIDTH), np.float32)
    leftwards = patches[:, 0].sum(axis=(1, 3, 4)) @ _COMPASS[0] < 0
    patches[leftwards] = _mirrored(patches[leftwards])
    fields = patches.reshape(len(patches), FIELDS, -1)
    fields /= np.maximum(fields.sum(axis=2, keepdims=True), FAINT_EDGE * STEPS * CELLS**2)
    places = np.column_stack([down, across]).astype(np.float32)
    places -= np.average(places, axis=0, weights=speeds)
    places /= np.sqrt(np.average(places**2, axis=0, weights=speeds)) + 1
    places[leftwards, 1] *= -1
    columns = [np.sqrt(fields).reshape(len(fields), -1), PLACE_WEIGHT * places]
    return np.column_stack([*columns, SPEED_WEIGHT * np.log(speeds)])


def _mirrored(patches: Rows) -> Rows:
    """The rightward component changes sign, so its gradient is reflected about the other axis."""
    turn = np.arange(DIRECTIONS)
    sideways, upside_down = (DIRECTIONS // 2 - turn) % DIRECTIONS, -turn % DIRECTIONS
    orders = (sideways, upside_down, sideways)
    fields = [patches[:, field].take(order, axis=2) for field, order in enumerate(orders)]
    return np.stack(fields, axis=1)[..., ::-1]


def _without_camera(flow: Rows) -> Rows:
    """Less the affine motion that most of the picture shares, by reweighted least squares."""
    places = np.dstack([*np.indices(flow.shape[:2]), np.ones(flow.shape[:2])]).astype(np.float32)
    some, seen = places[::4, ::4].reshape(-1, 3).astype(np.float64), flow[::4, ::4].reshape(-1, 2)
    error = seen - np.median(seen, axis=0)
    for _ in range(CAMERA_STEPS):
        weighted = some.T / (np.einsum("ij,ij->i", error, error) + CAMERA_ERROR)
        camera = np.linalg.solve(weighted @ some, weighted @ seen)
        error = seen - some @ camera
    return flow - places @ camera.astype(np.float32)


def _cells(flow: Rows) -> Rows:
    """The mean length of each field towards each direction: (down, across, FIELDS, DIRECTIONS)."""
    down, across = np.array(np.gradient(flow, axis=(0, 1)))
    fields = [
        flow[..., 0],
        across[..., 0],
        across[..., 1],
        flow[..., 1],
        down[..., 0],
        down[..., 1],
    ]
    vectors = np.stack(fields).reshape(2, -1)
    # Only the two directions on either side of a vector get any of it.
    beside = np.float32(np.cos(_ANGLES[1]))
    votes = _COMPASS.T @ vectors - beside * np.sqrt(np.einsum("ij,ij->j", vectors, vectors))
    side = CELL_PIXELS // 2
    rows, columns = flow.shape[0] // side, flow.shape[1] // side
    planes = np.maximum(votes, 0, out=votes).reshape(-1, flow.shape[1])
    cells = cv2.resize(planes, (columns, len(planes) // side), interpolation=cv2.INTER_AREA)
    return cells.reshape(DIRECTIONS, FIELDS, rows, columns).transpose(2, 3, 1, 0) / (1 - beside)
