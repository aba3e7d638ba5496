"""Keeps the principal components of descriptors."""

import numpy as np

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Tables


class Pca:
    def __init__(self, tables: Tables, width: int) -> None:
        self._axes = tables.array("axes", np.float32, (width, None))
        self._origin = tables.array("mean", np.float32, (width,)) @ self._axes
        self.width = self._axes.shape[1]

    def of(self, rows: Rows) -> Rows:
        components = rows @ self._axes
        components -= self._origin
        return components
