"""Finds objects in a picture by branch and bound over its patches' contributions (thesis 3.4)."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fallwatch.features.sift import Grey
from fallwatch.models.box_search import Box, BoxSearch
from fallwatch.models.bundle import load_bundle
from fallwatch.models.locating_spec import LocatingSpec
from fallwatch.models.tables import Tables
from fallwatch.models.visual_words import VOCABULARIES, Described
from fallwatch.models.window import Window

LONGEST_SIDE = 4096
# A claimed cell counts against a box, by this share of a usual cell's size. At zero, the next box
# would be a ring of leftovers around the last.
CLAIMED = -0.5

Map = NDArray[np.float64]


class Found(NamedTuple):
    box: Box  # in the pixels of the picture as given
    label: str
    score: float  # an SVM's: 1 and -1 are the margins of what it was trained on


def reduced(grey: Grey, pixels: int) -> tuple[Grey, float]:
    """The picture with no more than about `pixels`, and the factor that it was scaled by."""
    factor = min((pixels / grey.size) ** 0.5, LONGEST_SIDE / max(grey.shape), 1)
    return zoomed(grey, factor), factor


def zoomed(grey: Grey, factor: float) -> Grey:
    size = [max(round(side * factor), 1) for side in grey.shape[::-1]]
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(grey, size, interpolation=method), np.uint8)


class Locator:
    def __init__(self, spec: LocatingSpec, tables: Tables) -> None:
        self.spec, count = spec, len(spec.labels)
        self._vocabulary = vocabulary = VOCABULARIES[spec.words](tables)
        self._planes = tables.array("search.planes", np.float32, (count, vocabulary.size))
        self._biases = tables.array("search.biases", np.float32, (count,))
        self._window = window = spec.window and Window(spec.window, vocabulary)
        if window:
            self._window_planes = tables.array("window.planes", np.float32, (count, window.size))
            self._window_biases = tables.array("window.biases", np.float32, (count,))

    def locate(self, grey: Grey, threshold: float | None = None) -> list[Found]:
        """The boxes that score above the threshold, or the model's own; the best first."""
        search = self.spec.search
        small, factor = reduced(grey, search.pixels)
        patches = self._vocabulary.describe(small, search.sift)
        found = []
        for index, values in enumerate(self._maps(small, patches)):
            best = sorted(self._boxes(small, patches, values, index), reverse=True)[: search.boxes]
            label = self.spec.labels[index]
            found += [Found(box.scaled(1 / factor), label, score) for score, box in best]
        least = search.threshold if threshold is None else threshold
        return sorted((each for each in found if each.score > least), key=lambda each: -each.score)

    def maps(self, grey: Grey) -> list[Map]:
        """For each label, the contributions in each cell of a grid over the picture."""
        small, _ = reduced(grey, self.spec.search.pixels)
        return self._maps(small, self._vocabulary.describe(small, self.spec.search.sift))

    def _maps(self, grey: Grey, patches: Described) -> list[Map]:
        """Counts are taken over the whole picture, and the patches share the bias equally."""
        contributions = self._vocabulary.contributions(patches, self._planes)
        contributions += self._biases / max(len(contributions), 1)
        step = self.spec.search.sift.step
        height, width = (-(-side // step) for side in grey.shape)
        x, y = (patches.points // step).T
        return [
            np.bincount(y * width + x, each, height * width).reshape(height, width).astype(float)
            for each in contributions.T
        ]

    def _boxes(
        self, grey: Grey, patches: Described, values: Map, index: int
    ) -> Iterator[tuple[float, Box]]:
        """Searches again and again, each time without the patches that a box has claimed."""
        search, shape = self.spec.search, self.spec.shapes[self.spec.labels[index]]
        step, claimed = search.sift.step, CLAIMED * np.abs(values).mean()
        taken: list[Box] = []
        for _ in range(search.searches):
            best = BoxSearch(values, shape, step).best()
            if best is None:
                return
            box = best.box.scaled(step)
            score, fitted = self._judged(grey, patches, box, index, taken)
            if score > search.threshold:
                taken.append(box := fitted)
            left, top, right, bottom = (max(round(edge / step), 0) for edge in box)
            values[top:bottom, left:right] = claimed
            yield score, fitted

    def _judged(
        self, grey: Grey, patches: Described, box: Box, index: int, taken: list[Box]
    ) -> tuple[float, Box]:
        if self._window:
            lowest = self.spec.shapes[self.spec.labels[index]].lowest
            score, box = self._window.fit(grey, box, self._window_planes[index], lowest, taken)
            return score + float(self._window_biases[index]), box
        vector = self._vocabulary.vector(patches.where(box.holds(patches.points)))
        return float(vector @ self._planes[index] + self._biases[index]), box


def load_locator(folder: str | os.PathLike[str]) -> Locator:
    bundle = load_bundle(folder, "locate")
    if bundle.manifest.locating is None:
        bundle.tables.refuse("locating", "the manifest lacks it")
    return Locator(bundle.manifest.locating, bundle.tables.under("locating"))
