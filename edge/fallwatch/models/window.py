"""Fits a box to its object: slides a window with a supervector for each part around the box."""

import cv2
import numpy as np

from fallwatch.features.sift import Grey
from fallwatch.models.box_search import Box
from fallwatch.models.kernels import Rows
from fallwatch.models.locating_spec import WindowSpec
from fallwatch.models.visual_words import Described, Vocabulary

SCALE_STEP = 1.12
FIRST_SCALES = (-4, -2, 0, 2)  # powers of SCALE_STEP, from the size of the box that was given
MOST_SCALES = 10
# How far the window moves from a box, and how far out of the picture, as shares of its size.
FIRST_REACH, LATER_REACH, OVERHANG = 0.3, 0.12, 0.12
# A window that has this share of the smaller one in common with a taken box is the same object.
SAME_OBJECT = 0.4
PATCH_REACH_CELLS = 3


class Window:
    def __init__(self, spec: WindowSpec, vocabulary: Vocabulary) -> None:
        self.spec, self._vocabulary = spec, vocabulary
        self.size = spec.rows * spec.columns * vocabulary.size

    def vector(self, grey: Grey, box: Box) -> Rows:
        """What a plane scores: the vectors of the box's parts, row by row."""
        spec = self.spec
        patches = self._patches(grey, box, spec.width, spec.height)
        x, y = patches.points.T
        parts = y * spec.rows // spec.height * spec.columns + x * spec.columns // spec.width
        each = (patches.where(parts == part) for part in range(spec.rows * spec.columns))
        return np.concatenate([self._vocabulary.vector(part, additive=True) for part in each])

    def fit(
        self, grey: Grey, box: Box, plane: Rows, lowest: int, taken: list[Box]
    ) -> tuple[float, Box]:
        """The best window near the box and at least `lowest` high; its score is -inf if none is."""
        spec = self.spec
        unit = (box.area / (spec.width * spec.height)) ** 0.5

        def tried(power: int, around: Box, reach: float) -> tuple[float, Box]:
            scale = unit * SCALE_STEP**power
            if scale * spec.height < lowest:
                return -np.inf, around
            return self._slide(grey, around, scale, reach, plane, taken)

        fits = {power: tried(power, box, FIRST_REACH) for power in FIRST_SCALES}
        while len(fits) < MOST_SCALES:
            best = max(fits, key=fits.__getitem__)
            untried = [power for power in (best - 1, best + 1) if power not in fits]
            if not untried:
                break
            fits[untried[0]] = tried(untried[0], fits[best][1], LATER_REACH)
        return max(fits.values())

    def _patches(self, grey: Grey, box: Box, width: int, height: int) -> Described:
        """Of the box scaled to this size. Beyond the picture, its edge is repeated."""
        margin = PATCH_REACH_CELLS * max(self.spec.sift.cells)
        size = width + 2 * margin, height + 2 * margin
        cut = round(size[0] * box.width / width) or 1, round(size[1] * box.height / height) or 1
        piece = cv2.getRectSubPix(grey, cut, (box.centre[0] - 0.5, box.centre[1] - 0.5))
        method = cv2.INTER_AREA if cut > size else cv2.INTER_LINEAR
        scaled = np.asarray(cv2.resize(piece, size, interpolation=method), np.uint8)
        return self._vocabulary.describe(scaled, self.spec.sift, margin)

    def _slide(
        self, grey: Grey, around: Box, scale: float, reach: float, plane: Rows, taken: list[Box]
    ) -> tuple[float, Box]:
        spec = self.spec
        stride, size = spec.sift.step * scale, np.array([spec.width, spec.height]) * scale
        slack = np.maximum(np.array([around.width, around.height]) - size, 0) / 2 + reach * size
        start = np.array(around.centre) - size / 2
        low = np.maximum(start - slack, -OVERHANG * size)
        high = np.minimum(start + slack, grey.shape[::-1] - (1 - OVERHANG) * size)
        if (high < low).any():
            return -np.inf, around
        moves = ((high - low) / stride).round().astype(int)
        corner = (low + high - moves * stride) / 2
        region = Box(*corner, *(corner + moves * stride + size))
        width, height = (moves * spec.sift.step + (spec.width, spec.height)).tolist()
        patches = self._patches(grey, region, width, height)
        scores = self._scores(patches, plane, moves)
        for index in np.argsort(scores, None)[::-1]:
            down, across = divmod(int(index), scores.shape[1])
            at = corner + stride * np.array([across, down])
            found = Box(*at.tolist(), *(at + size).tolist())
            if all(found.shared_area(t) < SAME_OBJECT * min(found.area, t.area) for t in taken):
                return float(scores[down, across]), found
        return -np.inf, around

    def _scores(self, patches: Described, plane: Rows, moves: np.ndarray) -> Rows:
        """Of the window at each place: (moves down + 1, moves across + 1)."""
        spec, (across, down) = self.spec, moves + 1
        planes = plane.reshape(spec.rows * spec.columns, -1)
        wide, high = (
            spec.width // spec.columns // spec.sift.step,
            spec.height // spec.rows // spec.sift.step,
        )
        shape = (len(spec.sift.cells), down - 1 + high * spec.rows, -1, len(planes))
        maps = self._vocabulary.contributions(patches, planes, additive=True).reshape(shape).mean(0)
        means = cv2.blur(maps, (wide, high), anchor=(0, 0)).reshape(maps.shape)
        corners = np.ndindex(spec.rows, spec.columns)
        return np.sum(
            [
                means[y * high :, x * wide :, part][:down, :across]
                for part, (y, x) in enumerate(corners)
            ],
            0,
        )
