"""How well scores rank the clips that have a label above those that do not."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Truth = NDArray[np.bool_]

TARGET_ERROR_RATIO = 12.5


def _counts(scores: np.ndarray, truth: Truth) -> tuple[Floats, Floats]:
    """The hits and false alarms at each threshold, from none to all. Ties are passed together."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    hits = np.cumsum(truth[order])[ends]
    return np.append(0.0, hits), np.append(0.0, ends + 1 - hits)


def average_precision(scores: np.ndarray, truth: Truth) -> float:
    """Not interpolated, as in TRECVID."""
    hits, false = _counts(scores, truth)
    return float(np.diff(hits) @ (hits[1:] / (hits + false)[1:]) / hits[-1])


def det_curve(scores: np.ndarray, truth: Truth) -> tuple[Floats, Floats]:
    """The chances of a false alarm, rising, and of a miss."""
    hits, false = _counts(scores, truth)
    return false / false[-1], 1 - hits / hits[-1]


def miss_at_ratio(scores: np.ndarray, truth: Truth) -> float:
    """PMiss@TER=12.5: where the curve crosses misses = 12.5 x false alarms."""
    false, missed = det_curve(scores, truth)
    return float(np.interp(0, TARGET_ERROR_RATIO * false - missed, missed))


def scorable(truth: Truth) -> NDArray[np.intp]:
    """The labels that some clips have and some lack."""
    return np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))


def mean_average_precision(scores: np.ndarray, truth: Truth) -> float:
    each = [average_precision(scores[:, i], truth[:, i]) for i in scorable(truth)]
    return float(np.mean(each)) if each else 0.0
