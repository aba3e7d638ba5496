"""Chooses features by boosting (thesis 2.5.2).

The thesis only cites its algorithm. This is multi-class AdaBoost (SAMME) in which each weak
learner is the Bayes rule on a histogram of one feature, and no feature is used twice.
"""

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.sound_bands import Rows

BINS = 16
ROWS_PER_CLASS = 2000


def select_features(rows: Rows, classes: NDArray[np.int64], count: int, seed: int) -> list[int]:
    """Columns, in the order in which they were chosen. Every class starts with equal weight."""
    rng = np.random.default_rng(seed)
    present = np.unique(classes)
    taken = np.concatenate(
        [rng.choice(np.flatnonzero(classes == each), ROWS_PER_CLASS) for each in present]
    )
    truth = np.repeat(np.arange(len(present)), ROWS_PER_CLASS)
    edges = np.linspace(0, 1, BINS + 1)[1:-1]
    bins = [np.searchsorted(np.quantile(column, edges), column) for column in rows[taken].T]
    cells = {column: each * len(present) + truth for column, each in enumerate(bins)}
    weights = np.full(len(truth), 1 / len(truth))
    chosen = []
    for _ in range(count):
        histograms = {
            column: np.bincount(each, weights, BINS * len(present)).reshape(BINS, -1)
            for column, each in cells.items()
        }
        rights = {column: histogram.max(axis=1).sum() for column, histogram in histograms.items()}
        best = max(rights, key=rights.__getitem__)
        chosen.append(best)
        del cells[best]
        wrong = histograms[best].argmax(axis=1)[bins[best]] != truth
        weights[wrong] *= (len(present) - 1) * rights[best] / max(1 - rights[best], 1e-9)
        weights /= weights.sum()
    return chosen
