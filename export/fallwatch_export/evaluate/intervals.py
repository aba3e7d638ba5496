"""95% intervals. They take clips as independent, so a new room can lie outside them."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaincinv, ndtri

TAIL = 0.025
RESAMPLES = 1000

Interval = tuple[float, float]


def share_interval(count: int, total: int) -> Interval | None:
    """Wilson's."""
    if not total:
        return None
    z = float(ndtri(1 - TAIL))
    centre = count + z * z / 2
    spread = z * (count * (total - count) / total + z * z / 4) ** 0.5
    low, high = (centre - spread) / (total + z * z), (centre + spread) / (total + z * z)
    return low if count else 0.0, high if count < total else 1.0


def rate_interval(count: int, hours: float) -> Interval | None:
    """The exact Poisson interval, for each hour."""
    if hours <= 0:
        return None
    low = float(gammaincinv(count, TAIL)) if count else 0.0
    return low / hours, float(gammaincinv(count + 1, 1 - TAIL)) / hours


def bootstrap_interval(
    counts: np.ndarray, statistic: Callable[[np.ndarray], float | None]
) -> Interval | None:
    """For a statistic of the column sums of `counts`, which has a row for each clip."""
    if len(counts) < 2:
        return None
    random = np.random.default_rng(0)
    draws = (random.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
    values = [v for draw in draws if (v := statistic(counts[draw].sum(axis=0))) is not None]
    if not values:
        return None
    low, high = np.quantile(values, [TAIL, 1 - TAIL])
    return float(low), float(high)
