"""Which found boxes are right, and the rates that follow (thesis 3.6.2 and 3.6.5)."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.box_search import Box
from fallwatch.models.locator import Found
from fallwatch_export.corpus.boxes import Objects

ELLIPSOID_AXES = 0.25
LEAST_OVERLAP = 0.5

# How far a found box is from a true one. Up to 1 is right.
Rule = Callable[[Box, Box], float]
Outcome = tuple[Objects, Sequence[Found]]


def ellipsoid(found: Box, true: Box) -> float:
    """The errors of the centre and the width, each against a quarter of the true size."""
    errors = np.subtract((*found.centre, found.width), (*true.centre, true.width))
    return float(np.linalg.norm(errors / (true.width, true.height, true.width))) / ELLIPSOID_AXES


def overlap(found: Box, true: Box) -> float:
    return (1 - found.overlap(true)) / (1 - LEAST_OVERLAP)


def ranked(
    outcomes: Iterable[Outcome], rule: Rule
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Every box's score, highest first, and whether it is the first to find its object."""
    judged = []
    for objects, boxes in outcomes:
        waiting = list(objects)
        for found in sorted(boxes, key=lambda each: -each.score):
            near = [(rule(found.box, box), (n, box)) for n, box in waiting if n == found.label]
            right = bool(near) and min(near)[0] <= 1
            if right:
                waiting.remove(min(near)[1])
            judged.append((found.score, right))
    judged.sort(key=lambda each: (-each[0], each[1]))
    return np.array([s for s, _ in judged], float), np.array([right for _, right in judged], bool)


def missed_at_equal_error(right: NDArray[np.bool_], objects: int) -> int:
    """Precision equals recall when as many boxes are accepted as there are objects."""
    return objects - int(right[:objects].sum())
