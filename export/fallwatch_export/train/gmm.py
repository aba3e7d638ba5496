"""Diagonal Gaussian mixtures, grown by splitting and fitted by EM."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.kernels import Rows

Floats = NDArray[np.float64]

# Rows are scored this many at a time, so that the work stays in the cache.
CHUNK_ROWS = 1024
# The board subtracts a mean from a row in 16 bits, which reach about 150 deviations.
MAX_SPAN_DEVIATIONS = 140
SPAN_QUANTILE = 1e-4
# Shares below e^-40 change nothing, and denormal numbers are slow.
LOWEST_LOG_SHARE = -40.0
# A Gaussian with fewer rows than this keeps its last mean and variance.
FEWEST_ROWS = 1.0
SPLIT_DEVIATIONS = 0.2
# One half starts narrower and one wider, so that they can part as a core and a tail.
SPLIT_WIDENING = 1.2
# Many steps on changing samples find a better optimum than a few on every row, and sooner.
SAMPLE_ROWS_PER_GAUSSIAN = 128
SAMPLED_STEPS = 32


@dataclass(frozen=True)
class Gmm:
    weights: Floats  # (mixtures,)
    means: Floats  # (mixtures, width)
    variances: Floats  # (mixtures, width)


@dataclass(frozen=True)
class Scale:
    """A stream's spread. Standardising by it keeps float32 products exact enough."""

    mean: Floats
    deviation: Floats
    lowest_variance: Floats

    @classmethod
    def of(cls, rows: Rows, variance_floor: float) -> "Scale":
        """`variance_floor` is a fraction of each dimension's variance."""
        deviation = rows.std(0, dtype=np.float64)
        deviation[deviation < 1e-9] = 1
        tail = int(len(rows) * SPAN_QUANTILE)
        spans = [np.ptp(np.sort(column)[tail : len(rows) - tail]) for column in rows.T]
        narrowest = np.maximum(
            variance_floor**0.5 * deviation, np.array(spans) / MAX_SPAN_DEVIATIONS
        )
        return cls(rows.mean(0, dtype=np.float64), deviation, narrowest**2)

    def expand(self, rows: Rows) -> Rows:
        """[x, x^2, 1], standardised: log densities and statistics are both linear in these."""
        width = rows.shape[1]
        expanded = np.ones((len(rows), 2 * width + 1), np.float32)
        standard = expanded[:, :width]
        np.subtract(rows, self.mean.astype(np.float32), out=standard)
        standard /= self.deviation.astype(np.float32)
        np.square(standard, out=expanded[:, width:-1])
        return expanded

    def whole(self) -> Gmm:
        variances = np.maximum(self.deviation**2, self.lowest_variance)
        return Gmm(np.ones(1), self.mean[None], variances[None])


class EmStep:
    """One step of EM for some GMMs of one size: `score` and `gather` each chunk, then `update`."""

    def __init__(self, gmms: Sequence[Gmm], scale: Scale) -> None:
        self._scale = scale
        self._weights = np.array([gmm.weights for gmm in gmms])
        self._means = np.array([gmm.means for gmm in gmms])
        self._variances = np.array([gmm.variances for gmm in gmms])
        means = (self._means - scale.mean) / scale.deviation
        precisions = scale.deviation**2 / self._variances
        spread = np.log(2 * np.pi * self._variances) + means**2 * precisions
        constants = np.log(self._weights) - 0.5 * spread.sum(2)
        linear = np.concatenate([means * precisions, -0.5 * precisions, constants[..., None]], 2)
        self._linear = linear.reshape(self._weights.size, -1).astype(np.float32)
        self._moments = np.zeros(self._linear.shape)

    def score(self, expanded: Rows) -> Rows:
        """Log densities: (GMMs, rows)."""
        terms = (self._linear @ expanded.T).reshape(*self._weights.shape, -1)
        best = terms.max(1)
        terms -= best[:, None]
        np.maximum(terms, LOWEST_LOG_SHARE, out=terms)
        self._expanded, self._terms = expanded, np.exp(terms, out=terms)
        self._sums = terms.sum(1)
        return best + np.log(self._sums)

    def gather(self, occupancy: Rows | float = 1.0) -> None:
        """Adds the rows last scored, weighted by how far each GMM owns them: (GMMs, rows)."""
        self._terms *= (occupancy / self._sums)[:, None]
        self._moments += self._terms.reshape(len(self._linear), -1) @ self._expanded

    def update(self) -> list[Gmm]:
        scale, width = self._scale, len(self._scale.mean)
        moments = self._moments.reshape(*self._weights.shape, -1)
        counts = np.maximum(moments[..., -1:], 1e-3)
        first, second = moments[..., :width] / counts, moments[..., width:-1] / counts
        variances = np.maximum((second - first**2) * scale.deviation**2, scale.lowest_variance)
        used = counts >= FEWEST_ROWS
        means = np.where(used, first * scale.deviation + scale.mean, self._means)
        variances = np.where(used, variances, self._variances)
        weights = counts[..., 0] / counts.sum(1)
        return [Gmm(*parts) for parts in zip(weights, means, variances, strict=True)]


def split(gmm: Gmm, mixtures: int, random: np.random.Generator) -> Gmm:
    """Halves the Gaussian with most weight times width, until there are `mixtures`."""
    added = ((0, mixtures - len(gmm.weights)), (0, 0))
    weights = np.pad(gmm.weights, added[0])
    means, variances = np.pad(gmm.means, added), np.pad(gmm.variances, added)
    for new in range(len(gmm.weights), mixtures):
        old = int((np.log(weights[:new]) + np.log(variances[:new]).mean(1) / 2).argmax())
        signs = random.choice((-1, 1), means.shape[1])
        step = SPLIT_DEVIATIONS * signs * np.sqrt(variances[old])
        weights[[old, new]] = weights[old] / 2
        means[[old, new]] = means[old] + step, means[old] - step
        variances[[old, new]] = variances[old] / SPLIT_WIDENING, variances[old] * SPLIT_WIDENING
    return Gmm(weights, means, variances)


def sizes_up_to(mixtures: int) -> Iterator[int]:
    """The sizes that a GMM passes through after one Gaussian; each at most doubles the last."""
    halvings = (mixtures - 1).bit_length()
    return (-(-mixtures // 2**halving) for halving in reversed(range(halvings)))


def train_gmm(
    rows: Rows, mixtures: int, seed: int, iterations: int = 8, variance_floor: float = 0.01
) -> Gmm:
    """Grows on samples of the rows, then takes `iterations` steps of EM over them all."""
    random = np.random.default_rng(seed)
    scale = Scale.of(rows, variance_floor)
    expanded = scale.expand(rows[random.permutation(len(rows))])
    gmm = scale.whole()
    for size in sizes_up_to(mixtures):
        gmm = split(gmm, size, random)
        sample = min(size * SAMPLE_ROWS_PER_GAUSSIAN, len(rows))
        for start in random.integers(len(rows) - sample + 1, size=SAMPLED_STEPS):
            gmm = _improved(gmm, expanded[start : start + sample], scale)
    for _ in range(iterations):
        gmm = _improved(gmm, expanded, scale)
    return gmm


def _improved(gmm: Gmm, expanded: Rows, scale: Scale) -> Gmm:
    step = EmStep([gmm], scale)
    for start in range(0, len(expanded), CHUNK_ROWS):
        step.score(expanded[start : start + CHUNK_ROWS])
        step.gather()
    return step.update()[0]
