"""Overlapping spatial pyramid histograms of flow magnitude (Zhuang 2011, 4.1)."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.flow import Field

BINS = 20
# Pixels a tick. The edges are geometric; the first bin holds what is still.
SLOWEST, FASTEST = 0.2, 16.0
CELLS = 4
# (top, left, side) in a grid of CELLS by CELLS: the whole picture, its quarters, and three more
# quarters down the middle.
BLOCKS = ((0, 0, 4), (0, 0, 2), (0, 2, 2), (2, 0, 2), (2, 2, 2), (0, 1, 2), (1, 1, 2), (2, 1, 2))


class PyramidFeatures:
    """One row a tick: for each block, the square root of each bin's share."""

    width = len(BLOCKS) * BINS

    def __init__(self) -> None:
        self._edges = np.geomspace(SLOWEST, FASTEST, BINS - 1)
        blocks = np.zeros((len(BLOCKS), CELLS, CELLS))
        for block, (top, left, side) in zip(blocks, BLOCKS, strict=True):
            block[top : top + side, left : left + side] = 1
        self._blocks = blocks.reshape(len(BLOCKS), -1)

    def push(self, field: Field) -> NDArray[np.float32]:
        bins = np.searchsorted(self._edges, np.hypot(field[..., 0], field[..., 1]))
        rows, columns = (np.arange(side) * CELLS // side for side in bins.shape)
        places = (rows[:, None] * CELLS + columns) * BINS + bins
        cells = np.bincount(places.ravel(), minlength=CELLS * CELLS * BINS).reshape(-1, BINS)
        counts = self._blocks @ cells
        return np.sqrt(counts / counts.sum(1, keepdims=True), dtype=np.float32).ravel()
