"""Chooses features by boosting (thesis 2.5.2).

The thesis only cites its algorithm. This is multi-class gradient boosting in which each weak
learner is a histogram of one feature, and no feature is used twice.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from fallwatch.features.sound_bands import Rows

BINS = 8
ROWS_PER_CLASS = 1500
# Keeps a bin that holds few doubtful rows from taking a large step.
DAMPING = 20.0


def select_features(rows: Rows, classes: NDArray[np.int64], count: int, seed: int) -> list[int]:
    """Columns, in the order in which they were chosen. Every class counts alike."""
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    sample = rows[np.concatenate([rng.choice(each, ROWS_PER_CLASS) for each in members])]
    truth = np.eye(len(members), dtype=np.float32).repeat(ROWS_PER_CLASS, axis=0)
    edges = np.quantile(sample, np.arange(1, BINS) / BINS, axis=0)
    cells = (sample > edges[:, None]).sum(axis=0) + BINS * np.arange(sample.shape[1])
    in_cell = csr_array(
        (np.ones(cells.size, np.float32), (cells.ravel(), np.indices(cells.shape)[0].ravel())),
        shape=(BINS * sample.shape[1], len(sample)),
    )
    sizes = np.maximum(in_cell.sum(axis=1), 1)
    scores = np.zeros_like(truth)
    chosen: list[int] = []
    for _ in range(count):
        posteriors = softmax(scores, axis=1)
        errors = in_cell @ (truth - posteriors)
        gains = ((errors**2).sum(axis=1) / sizes).reshape(-1, BINS).sum(axis=1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        own = slice(best * BINS, (best + 1) * BINS)
        curvatures = in_cell[own] @ (posteriors * (1 - posteriors))
        steps = errors[own] / (curvatures + DAMPING) * (1 - 1 / len(members))
        scores += steps[cells[:, best] - own.start]
    return chosen
