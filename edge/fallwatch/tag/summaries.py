"""Sums up any number of rows as one vector, in memory that does not grow with them."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fallwatch.models import kernels
from fallwatch.models.codebook import Codebook
from fallwatch.models.kernels import Rows
from fallwatch.models.pca import Pca
from fallwatch.models.supervector import Supervectors
from fallwatch.models.tables import Tables
from fallwatch.tag.describe import width_of
from fallwatch.tag.spec import Supervector, System, Words

Vector = NDArray[np.float32]
Totals = NDArray[np.float64]

TOPIC_STEPS = 12
TINY = 1e-20


class Summary(Protocol):
    size: int

    def empty(self) -> Totals: ...

    def add(self, totals: Totals, rows: Rows) -> None: ...

    def vector(self, totals: Totals) -> Vector: ...


class Summariser:
    """A system's projection and summary."""

    def __init__(self, system: System, tables: Tables) -> None:
        width = width_of(system.features)
        self._projection = Pca(tables.under("projection"), width) if system.projection else None
        width = self._projection.width if self._projection else width
        self._summary: Summary
        if isinstance(system.summary, Words):
            self._summary = WordHistogram(system.summary, tables, width)
        elif isinstance(system.summary, Supervector):
            self._summary = _AdaptedMeans(system.summary, tables, width)
        else:
            self._summary = RowMoments(tables, width)
        self.size, self.empty = self._summary.size, self._summary.empty
        self.vector = self._summary.vector

    def add(self, totals: Totals, rows: Rows) -> None:
        if len(rows):
            self._summary.add(totals, self._projection.of(rows) if self._projection else rows)

    def totals_of(self, blocks: Iterable[Rows]) -> Totals:
        totals = self.empty()
        for rows in blocks:
            self.add(totals, rows)
        return totals


class WordHistogram:
    """It sums to 1. So do the topics that may stand in for it."""

    def __init__(self, spec: Words, tables: Tables, width: int) -> None:
        words = tables.array("words", np.float32, (None, width))
        if not words.size:
            tables.refuse("words", "is empty")
        self._codebook = Codebook(words, spec.searched)
        self._votes = 1 / np.arange(1, min(spec.nearest, len(words)) + 1)
        self._bins = np.arange(len(words))
        if spec.merge_to:
            self._bins = kernels.bounded(tables, "bins", np.int32, (len(words),), range(len(words)))
        self.size = self._bin_count = int(self._bins.max()) + 1
        self._topics = None
        if spec.topics:
            self._topics = tables.array("topics", np.float32, (self.size, spec.topics))
            self.size = spec.topics

    def empty(self) -> Totals:
        return np.zeros(self._bin_count)

    def add(self, totals: Totals, rows: Rows) -> None:
        bins = self._bins[self._codebook.nearest(rows, len(self._votes))]
        totals += np.bincount(bins.ravel(), np.tile(self._votes, len(rows)), len(totals))

    def vector(self, totals: Totals) -> Vector:
        counts = totals if self._topics is None else topic_counts(totals, self._topics)
        return (counts / max(counts.sum(), TINY)).astype(np.float32)


def topic_counts(counts: Totals, topics: Rows) -> Totals:
    """How many of the words each topic explains, by LDA's variational inference."""
    present = np.flatnonzero(counts)
    chances, seen = topics[present], counts[present].astype(np.float32)
    weights = np.ones(topics.shape[1], np.float32)
    for _ in range(TOPIC_STEPS):
        explained = weights * (seen / (chances @ weights + np.float32(TINY)) @ chances)
        weights = _exp_digamma(explained + 1 / len(weights))
    return explained.astype(np.float64)


def _exp_digamma(values: np.ndarray) -> Vector:
    """To four digits: two steps of the recurrence, then the asymptotic series."""
    shifted = values + 1.5
    steps = np.maximum(-1 / values - 1 / (values + 1), -30)  # no denormal numbers
    return (shifted + 1 / (24 * shifted)) * np.exp(steps)


class _AdaptedMeans:
    def __init__(self, spec: Supervector, tables: Tables, width: int) -> None:
        self._supervectors = Supervectors(tables, width)
        self._spec = spec
        self._width = width
        self.size = self._supervectors.size

    def empty(self) -> Totals:
        return np.zeros((self.size // self._width, 1 + self._width))

    def add(self, totals: Totals, rows: Rows) -> None:
        totals += self._supervectors.statistics(rows)

    def vector(self, totals: Totals) -> Vector:
        vector = self._supervectors.of_statistics(totals.astype(np.float32))
        if self._spec.equal_gaussians:
            shifts, counts = vector.reshape(-1, self._width), totals[:, :1]
            # A Gaussian that drew less than a descriptor fades out.
            shifts *= counts / (counts + 1) / (np.linalg.norm(shifts, axis=1, keepdims=True) + TINY)
        return vector / (np.linalg.norm(vector) + TINY) if self._spec.unit_length else vector


class RowMoments:
    """Standardised by the tables, if any."""

    def __init__(self, tables: Tables | None, width: int) -> None:
        self._width, self.size = width, 3 * width
        self._mean, self._gain = np.zeros(self.size, np.float32), np.ones(self.size, np.float32)
        if tables:
            self._mean = tables.array("mean", np.float32, (self.size,))
            self._gain = tables.array("gain", np.float32, (self.size,))

    def empty(self) -> Totals:
        """Counts, sums, sums of squares and maxima."""
        return np.repeat([[0], [0], [0], [-np.inf]], self._width, axis=1)

    def add(self, totals: Totals, rows: Rows) -> None:
        exact = rows.astype(np.float64)
        totals[0] += len(rows)
        totals[1] += exact.sum(axis=0)
        totals[2] += np.einsum("ij,ij->j", exact, exact)
        totals[3] = np.maximum(totals[3], rows.max(axis=0, initial=-np.inf))

    def vector(self, totals: Totals) -> Vector:
        mean, square = totals[1:3] / np.maximum(totals[0], 1)
        moments = [mean, np.sqrt(np.maximum(square - mean**2, 0)), np.maximum(totals[3], mean)]
        return (np.concatenate(moments, dtype=np.float32) - self._mean) * self._gain
