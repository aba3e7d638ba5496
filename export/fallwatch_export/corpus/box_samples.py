"""Pictures with their boxes in memory, varied for training, and the boxes that hold nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fallwatch.features.sift import Grey
from fallwatch.models.box_search import Box
from fallwatch.models.locating_spec import WindowSpec
from fallwatch.models.locator import zoomed
from fallwatch.models.window import SCALE_STEP
from fallwatch_export.corpus.boxes import Objects

# A box is background if it shares less than this much with every object, of the smaller one.
ON_OBJECT = 0.2
TRIES_PER_BACKGROUND = 4
# A near miss is sized between these shares of its object, and overlaps none by more than this.
NEAR_MISS_SIZES, NEAR_MISS_OVERLAP, NEAR_MISS_TRIES = (0.45, 1.6), 0.5, 20


class Sample(NamedTuple):
    grey: Grey
    objects: Objects

    def zoomed(self, factor: float) -> "Sample":
        objects = tuple((label, box.scaled(factor)) for label, box in self.objects)
        return Sample(zoomed(self.grey, factor), objects)

    def mirrored(self) -> "Sample":
        width = self.grey.shape[1]
        objects = tuple(
            (label, box._replace(left=width - box.right, right=width - box.left))
            for label, box in self.objects
        )
        return Sample(np.ascontiguousarray(self.grey[:, ::-1]), objects)

    def varied(self, zoom: tuple[float, float], random: np.random.Generator) -> "Sample":
        sample = self.zoomed(_log_uniform(zoom, 1, random)[0])
        return sample.mirrored() if random.integers(2) else sample

    def backgrounds(
        self, like: Sequence[Box], count: int, random: np.random.Generator
    ) -> list[Box]:
        """Up to `count` boxes that hold no object, each sized as one of `like` or shrunk to fit."""
        room, boxes = np.array(self.grey.shape[::-1]), []
        for index in random.integers(len(like), size=TRIES_PER_BACKGROUND * count):
            size = np.array([like[index].width, like[index].height])
            box = _somewhere(size * min((room / size).min(), 1), Box(0, 0, *room), random)
            if all(box.shared_area(b) < ON_OBJECT * min(box.area, b.area) for _, b in self.objects):
                boxes.append(box)
        return list(dict.fromkeys(boxes))[:count]

    def near_miss(self, box: Box, random: np.random.Generator) -> Box | None:
        """A box in the picture that is on this object, but is too far out to count as it."""
        height, width = self.grey.shape
        near = np.add(box, np.array([-box.width, -box.height, box.width, box.height]) / 2)
        room = Box(*near.clip(0, (width, height) * 2))
        for share in _log_uniform(NEAR_MISS_SIZES, NEAR_MISS_TRIES, random):
            miss = _somewhere(share * np.array([box.width, box.height]), room, random)
            fits = miss.width <= room.width and miss.height <= room.height
            if fits and all(miss.overlap(b) < NEAR_MISS_OVERLAP for _, b in self.objects):
                return miss
        return None


def jittered(box: Box, window: WindowSpec, random: np.random.Generator) -> Box:
    """As far from the box as the nearest place and size that a sliding window tries."""
    size = np.array([box.width, box.height])
    step = window.sift.step * size / (window.width, window.height)
    centre = box.centre + step * random.uniform(-0.5, 0.5, 2)
    half = size / 2 * SCALE_STEP ** random.uniform(-0.5, 0.5)
    return Box(*(centre - half), *(centre + half))


def _log_uniform(ends: tuple[float, float], count: int, random: np.random.Generator) -> np.ndarray:
    return np.exp(random.uniform(np.log(min(ends)), np.log(max(ends)), count))


def _somewhere(size: np.ndarray, within: Box, random: np.random.Generator) -> Box:
    corner = within[:2] + random.uniform(0, 1, 2) * ((within.width, within.height) - size)
    return Box(*corner, *(corner + size))
