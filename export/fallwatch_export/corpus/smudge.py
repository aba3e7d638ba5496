"""Spoils a trail's glimpses afresh each time it is drawn.

The recordings show few rooms and few people. Left whole, they teach the net those outlines.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch_export.corpus.trails import Trail

Planes = NDArray[np.int8]  # (looks, planes, SIDE, SIDE)

SIDE = PLANES_SHAPE[1]
PATCHES_A_LOOK = 0.075
PATCH_LOOKS, PATCH_PIXELS = (2, 25), (5, 19)
LEAD_LOOKS, OVERHANG_PIXELS = 10, 3  # a patch may begin before the trail, or outside the glimpse
PATCH_GAINS = np.array([0, 1 / 3], np.float32)  # hidden, or as dark as what is behind it
# Standard deviations.
ZOOM, STRETCH, SHIFT_PIXELS = 0.1, 0.08, 1.5


def smudged(source: Iterator[Trail], seed: Sequence[int]) -> Iterator[Trail]:
    rng = np.random.default_rng(seed)
    for trail in source:
        planes = _warped(trail.planes, rng)
        _fade_patches(planes, rng)
        yield replace(trail, planes=planes)


def _warped(planes: Planes, rng: np.random.Generator) -> Planes:
    """A copy, as if of another build. It is not turned, since a tilt is a sign of falling."""
    scales = np.exp(rng.normal(0, ZOOM) + rng.normal(0, STRETCH, (2, 1)))
    middle = (SIDE - 1) / 2
    places = (np.arange(SIDE) - middle) * scales + middle + rng.normal(0, SHIFT_PIXELS, (2, 1))
    rows, columns = np.rint(places).clip(0, SIDE - 1).astype(int)
    return planes.take(rows, axis=2).take(columns, axis=3)


def _fade_patches(planes: Planes, rng: np.random.Generator) -> None:
    for _ in range(rng.poisson(PATCHES_A_LOOK * (len(planes) + 2 * LEAD_LOOKS))):
        size = np.array([rng.integers(*PATCH_LOOKS), *rng.integers(*PATCH_PIXELS, 2)])
        corner = rng.integers(-OVERHANG_PIXELS, SIDE + OVERHANG_PIXELS - size[1:])
        first = np.array([rng.integers(-LEAD_LOOKS, len(planes)), *corner])
        looks, rows, columns = map(slice, first.clip(0), (first + size).clip(0))
        patch = planes[looks, :, rows, columns]
        patch[:] = patch * rng.choice(PATCH_GAINS)
