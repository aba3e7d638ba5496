"""Draws trails for the watching net, and joins them into a batch: cut, mirrored and scaled."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch_export.corpus.trails import SKETCH_WIDTH, Trail
from fallwatch_export.train.body_net import mirrored

LONGEST_TRAIL = 400
GAIN_SPREAD = np.array([0.1, 0.1, 0.2, 0.2, 0.2])  # of each plane, as cameras differ
SKETCH_MIRROR = torch.tensor([-1, 1, 1] * (SKETCH_WIDTH // 3))


class Batch(NamedTuple):
    """Trails end to end, shortest first."""

    lengths: list[int]
    planes: Tensor
    gains: Tensor
    facts: Tensor
    fallen: Tensor
    stances: Tensor
    sketches: Tensor

    def seen(self, glimpses: Tensor) -> Tensor:
        """Their planes as the net takes them."""
        seen = _interleaved(self.planes.numpy(), self.gains.numpy(), glimpses.numpy())
        return torch.from_numpy(seen).permute(0, 3, 1, 2)


def drawn(source: Iterator[Trail], glimpses: float) -> Iterator[Trail]:
    """Trails, until they hold this many glimpses to learn from."""
    while glimpses > 0:
        yield (trail := next(source))
        glimpses -= min(len(trail.ticks), LONGEST_TRAIL)


def shuffled(pool: Sequence[Trail], seed: int) -> Iterator[Trail]:
    rng = np.random.default_rng(seed)
    while pool:
        yield from (pool[number] for number in rng.permutation(len(pool)))


def batch_of(trails: list[Trail], rng: np.random.Generator) -> Batch:
    trails = sorted(trails, key=lambda trail: len(trail.ticks))
    kept = [(trail, _kept(trail, rng)) for trail in trails]
    planes, facts, fallen, stances, sketches = (
        torch.from_numpy(np.concatenate([getattr(trail, field)[part] for trail, part in kept]))
        for field in ("planes", "facts", "fallen", "stances", "sketches")
    )
    if rng.random() < 0.5:
        (planes, facts), sketches = mirrored(planes, facts), sketches * SKETCH_MIRROR
    lengths = [len(trail.ticks[part]) for trail, part in kept]
    spread = np.exp(GAIN_SPREAD * rng.normal(size=(len(lengths), len(GAIN_SPREAD))))
    gains = torch.from_numpy(spread.repeat(lengths, axis=0)).float()
    return Batch(lengths, planes, gains, facts, fallen, stances, sketches)


def _kept(trail: Trail, rng: np.random.Generator) -> slice:
    """All of a trail or, of a long one, a stretch that does not begin inside a fall."""
    start = int(rng.integers(max(len(trail.ticks) - LONGEST_TRAIL, 0) + 1))
    while start and trail.fallen[start : start + 10].any():
        start -= 1
    return slice(start, start + LONGEST_TRAIL)


@numba.njit(cache=True, nogil=True)
def _interleaved(planes: NDArray, gains: NDArray, glimpses: NDArray) -> NDArray[np.float32]:
    """Scaled floats with the planes last, in one pass. PyTorch's four took a tenth of training."""
    count, side, _ = PLANES_SHAPE
    seen = np.empty((len(glimpses), side * side, count), np.float32)
    for number, glimpse in enumerate(glimpses):
        for plane in range(count):
            levels, gain = planes[glimpse, plane].ravel(), gains[glimpse, plane]
            for pixel in range(side * side):
                seen[number, pixel, plane] = gain * levels[pixel]
    return seen.reshape(-1, side, side, count)
