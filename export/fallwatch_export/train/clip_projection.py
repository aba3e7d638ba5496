"""Standardises features, selects them by information gain, and whitens them (Rawat et al., 3.3)."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from sklearn.utils.extmath import randomized_svd

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files
from fallwatch.tag.spec import Projection

LEVELS = 8  # each feature is cut into this many equally likely ranges
CONSTANT = 1e-5
# Whitening stops at directions this much weaker than the first, which are rounding error.
WEAKEST = 1e-3


def train_projection(spec: Projection, rows: Rows, classes: NDArray[np.intp], seed: int) -> Files:
    """The tables of `Pca`, with every step folded into its axes."""
    mean, width = rows.mean(axis=0), rows.shape[1]
    rows = rows - mean
    deviation = rows.std(axis=0) if spec.standardise else np.ones(width, np.float32)
    gain = 1 / np.where(deviation > CONSTANT, deviation, 1)
    kept = np.arange(width)
    if spec.select < 1:
        best_first = np.argsort(-information_gain(rows, classes), kind="stable")
        kept = np.sort(best_first[: max(round(spec.select * width), 1)])
    if spec.components:
        _, lengths, directions = randomized_svd(
            rows.take(kept, axis=1) * gain[kept], spec.components, n_iter=2, random_state=seed
        )
        spread = np.maximum(lengths, max(WEAKEST * lengths[0], CONSTANT)) / np.sqrt(len(rows))
        turn = directions.T / spread if spec.whiten else directions.T
    else:
        turn = np.eye(len(kept), dtype=np.float32)
    axes = np.zeros((width, turn.shape[1]), np.float32)
    axes[kept] = gain[kept, None] * turn
    return {"mean": mean, "axes": axes}


def information_gain(rows: Rows, classes: NDArray[np.intp]) -> NDArray[np.float64]:
    """The mutual information of each column and the class, in nats."""
    columns = np.ascontiguousarray(rows.T)
    edges = np.sort(columns, axis=1)[:, np.arange(1, LEVELS) * len(rows) // LEVELS]
    levels = np.zeros(columns.shape, np.uint8)
    for edge in edges.T:
        levels += columns >= edge[:, None]
    count = classes.max() + 1
    cells = [np.bincount(LEVELS * classes + each, minlength=count * LEVELS) for each in levels]
    joint = np.reshape(cells, (-1, count, LEVELS)) / len(rows)
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return apart - entr(joint).sum(axis=(1, 2))
