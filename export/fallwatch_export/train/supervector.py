"""Trains the UBM behind supervectors, for any descriptors, and an SVM over them (thesis 2.3)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files, nest
from fallwatch_export.convert.fixed_point import convert_gmms
from fallwatch_export.train.gmm import train_gmm

ROWS_PER_GAUSSIAN = 200
FEWEST_ROWS_PER_GAUSSIAN = 10


def train_supervectors(descriptors: Rows, mixtures: int, relevance: float, seed: int) -> Files:
    """The tables of `Supervectors`. With few descriptors, the UBM has fewer mixtures."""
    taken = np.random.default_rng(seed).permutation(len(descriptors))
    taken = taken[: mixtures * ROWS_PER_GAUSSIAN]
    affordable = max(len(taken) // FEWEST_ROWS_PER_GAUSSIAN, 1)
    ubm = train_gmm(descriptors[taken], min(mixtures, affordable), seed)
    return {
        **nest("ubm", convert_gmms([ubm])),
        "means": ubm.means.astype(np.float32),
        "scales": np.sqrt(ubm.weights[:, None] / (2 * ubm.variances)).astype(np.float32),
        "relevance": np.array([relevance], np.float32),
    }


def train_svm(
    vectors: NDArray[np.float32], labels: Sequence[str], cost: float
) -> tuple[tuple[str, ...], Files]:
    """The labels and tables of `Svm`. `cost` is for vectors whose mean squared length is 1."""
    names, classes = np.unique(labels, return_inverse=True)
    kernel = vectors @ vectors.T
    unit = max(float(kernel.diagonal().mean()), 1e-12)
    pairs = list(combinations(range(len(names)), 2))
    weights = np.zeros((len(pairs), vectors.shape[1]), np.float32)
    biases = np.zeros(len(pairs), np.float32)
    for index, (first, second) in enumerate(pairs):
        members = np.flatnonzero((classes == first) | (classes == second))
        svm = SVC(kernel="precomputed", C=cost)
        svm.fit(kernel[np.ix_(members, members)] / unit, classes[members] == first)
        weights[index] = svm.dual_coef_[0] @ vectors[members[svm.support_]] / unit
        biases[index] = svm.intercept_[0]
    return tuple(names.tolist()), {"weights": weights, "biases": biases}
