"""Sums up any set of descriptors as one vector (thesis 2.3)."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Tables

CHUNK_ROWS = 2048


class Supervectors:
    """The means of a universal background model (UBM), adapted to the descriptors by MAP.

    They are scaled so that squared distance is the bound on KL divergence (eq. 2.11), and taken
    from the UBM's own means, which changes no distance and suits single precision.
    """

    def __init__(self, tables: Tables, width: int | None = None) -> None:
        self._ubm = Gmms(tables.under("ubm"), width)
        shape = (self._ubm.gaussians, self._ubm.width)
        self._means = tables.array("means", np.float32, shape)
        self._scales = tables.array("scales", np.float32, shape)
        self._relevance = float(tables.array("relevance", np.float32, (1,))[0])
        if self._relevance < 0:
            tables.refuse("relevance", "is negative")
        self.width, self.size = self._ubm.width, self._means.size

    def of(self, descriptors: Rows) -> NDArray[np.float32]:
        return self.of_statistics(self.statistics(descriptors))

    def statistics(self, descriptors: Rows) -> NDArray[np.float32]:
        """For each Gaussian, its count and then its sums. Those of two sets add up."""
        statistics = np.zeros((len(self._means), 1 + self.width), np.float32)
        for start in range(0, len(descriptors), CHUNK_ROWS):
            chunk = descriptors[start : start + CHUNK_ROWS]
            posteriors = self._ubm.posteriors(chunk)
            statistics[:, 0] += posteriors.sum(axis=0)
            statistics[:, 1:] += posteriors.T @ chunk
        return statistics

    def of_statistics(self, statistics: NDArray[np.float32]) -> NDArray[np.float32]:
        counts, sums = statistics[:, :1], statistics[:, 1:]
        shifts = (sums - counts * self._means) / np.maximum(counts + self._relevance, 1e-6)
        return (shifts * self._scales).ravel()
