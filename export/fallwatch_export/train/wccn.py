"""Within-class covariance normalisation: damps what varies inside a class (thesis 3.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh

from fallwatch.models.kernels import Rows

# Directions with less than this share of the largest one's variance are rounding error.
NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class Wccn:
    """The kernel x (I - V C V') y of eq. 3.10. A plane w over `of(x)` is `of(w)` over x."""

    directions: Rows  # V': (directions, size), orthonormal
    damping: NDArray[np.float32]  # the diagonal of C, from 0 to 1

    def of(self, vectors: Rows) -> Rows:
        """Vectors whose plain dot products are that kernel."""
        removed = 1 - np.sqrt(1 - self.damping)
        return vectors - (vectors @ self.directions.T * removed) @ self.directions


def train_wccn(vectors: Rows, labels: ArrayLike, directions: int = 100, soft: bool = False) -> Wccn:
    """The leading eigenvectors of Z (D - W) Z', found from the vectors' Gram matrix.

    As published, C is 1 - 1 / eigenvalue, which all but removes them. With `soft`, each is only
    brought down to the variance of the first direction that is left alone.
    """
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    spread = vectors.astype(np.float32)
    for index, size in enumerate(sizes):
        members = classes == index
        spread[members] = (spread[members] - spread[members].mean(0)) * np.sqrt(size)
    count = len(vectors)
    leading = (max(count - directions - 1, 0), count - 1)
    values, mixes = eigh((spread @ spread.T).astype(np.float64), subset_by_index=leading)
    real = values > max(NEGLIGIBLE * values[-1], 1e-12)
    values, mixes = values[real][::-1], mixes[:, real][:, ::-1]
    floor = values[-1] if soft and len(values) else 1.0
    values, mixes = values[:directions], mixes[:, :directions]
    axes = (mixes / np.sqrt(values)).T.astype(np.float32) @ spread
    return Wccn(axes, (1 - floor / np.maximum(values, floor)).astype(np.float32))
