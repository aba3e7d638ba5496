"""Round numbers to mark along the axis of a chart."""

import math

MOST_STEPS = 8


def axis_ticks(low: float, high: float, cover: bool = False) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten. With `cover`, the last is at least `high`."""
    unit = 10.0 ** math.floor(math.log10((high - low) / MOST_STEPS))
    step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n * MOST_STEPS >= high - low)
    last = math.ceil(high / step) if cover else math.floor(high / step)
    return [round(i * step, 9) for i in range(math.ceil(low / step), last + 1)]
