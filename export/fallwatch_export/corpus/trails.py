"""A track's glimpses from first to last, through the board's tracker: what the net learns on."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import Picture
from fallwatch.features.tracks import Track, Tracker
from fallwatch.models.body_net import Stance

UNKNOWN = -1
# After landing, the net is to say "fall" for this long, and may for as long again.
FALLEN_TICKS = 20
SKETCH_WIDTH = 9


@dataclass(frozen=True)
class Trail:
    ticks: NDArray[np.int64]
    squares: NDArray[np.float64]  # x, y and size of the track
    planes: NDArray[np.int8]
    facts: NDArray[np.float32]
    fallen: NDArray[np.int8]  # 1, 0 or UNKNOWN
    stances: NDArray[np.bool_]  # for each glimpse, the stances that it may be
    # The head, hips and feet: across and down the square, and metres up. NaN if unknown.
    sketches: NDArray[np.float16]

    def during(self, first: float, last: float) -> NDArray[np.bool_]:
        return (self.ticks >= first) & (self.ticks <= last)

    def mark_fall(self, start: float, landed: float, is_the_faller: bool) -> None:
        self.fallen[self.during((2 * start + landed) / 3, landed + 2 * FALLEN_TICKS)] = UNKNOWN
        if is_the_faller:
            self.fallen[self.during(landed, landed + FALLEN_TICKS)] = 1

    def mark_stance(self, where: NDArray[np.bool_], *possible: Stance) -> None:
        self.stances[where] = [stance in possible for stance in Stance]


def trails_of(pictures: Mapping[int, Picture]) -> list[Trail]:
    """Marked as holding no fall, in any stance."""
    tracker = Tracker(next(iter(pictures.values())).shape)
    looks: dict[Track, list[tuple]] = defaultdict(list)
    for tick, picture in pictures.items():
        for glimpse in tracker.push(tick, picture):
            track = glimpse.track
            looks[track].append(
                (tick, (track.x, track.y, track.size), glimpse.planes, glimpse.facts)
            )
    trails = []
    for rows in looks.values():
        ticks, squares, planes, facts = map(np.array, zip(*rows, strict=True))
        fallen, stances = np.zeros(len(rows), np.int8), np.ones((len(rows), len(Stance)), bool)
        sketches = np.full((len(rows), SKETCH_WIDTH), np.nan, np.float16)
        trails.append(Trail(ticks, squares, planes, facts, fallen, stances, sketches))
    return trails


def worth_learning(trails: list[Trail], rng: np.random.Generator) -> list[Trail]:
    """Leaves out most of the flickers: tracks that hardly moved, and are many."""
    return [
        trail
        for trail in trails
        if (trail.fallen > 0).any() or (trail.facts[:, 0] != 0).sum() > 5 or rng.random() < 0.2
    ]
