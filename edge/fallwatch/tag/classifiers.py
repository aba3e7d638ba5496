"""From a clip's vector to a score for each label."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.models import kernels
from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Tables
from fallwatch.tag.spec import Classifier, Neighbour, Svm
from fallwatch.tag.summaries import Vector

MOST_EXAMPLES = 1 << 16


class Examples(Protocol):
    """Training clips that a model keeps."""

    count: int

    def distances(self, vectors: Rows) -> Rows: ...


class DenseExamples:
    """Squared Euclidean distances. Half precision halves the model and changes no label."""

    def __init__(self, tables: Tables, size: int) -> None:
        self.vectors = tables.array("vectors", np.float16, (None, size)).astype(np.float32)
        self._squares = np.einsum("ij,ij->i", self.vectors, self.vectors)
        self.count = len(self.vectors)

    def distances(self, vectors: Rows) -> Rows:
        squares = np.einsum("ij,ij->i", vectors, vectors)[:, None]
        return np.maximum(squares + self._squares - 2 * (vectors @ self.vectors.T), 0)


class HistogramExamples:
    """Chi-squared distances. Stored by word, so only the words of a clip are visited."""

    def __init__(self, tables: Tables, size: int) -> None:
        self.count = int(kernels.bounded(tables, "count", np.int32, (1,), range(MOST_EXAMPLES))[0])
        self._holders = kernels.bounded(tables, "holders", np.int32, (None,), range(self.count))
        self._shares = tables.array("shares", np.float32, self._holders.shape)
        reach = range(len(self._holders) + 1)
        self._starts = kernels.bounded(tables, "starts", np.int32, (size + 1,), reach)
        self._totals = np.bincount(self._holders, self._shares, self.count).astype(np.float32)

    def distances(self, vectors: Rows) -> Rows:
        """The sum of (x - y)^2 / (x + y), which is that of x + y - 4 x y / (x + y)."""
        vectors = np.ascontiguousarray(vectors, np.float32).reshape(-1, len(self._starts) - 1)
        shared = np.zeros((len(vectors), self.count), np.float32)
        starts, holders = (ffi.from_buffer("int32_t[]", t) for t in (self._starts, self._holders))
        shares = ffi.from_buffer("float[]", self._shares)
        for vector, sums in zip(vectors, shared, strict=True):
            histogram, out = ffi.from_buffer("float[]", vector), ffi.from_buffer("float[]", sums)
            lib.fw_shared_mass(histogram, len(vector), starts, holders, shares, out)
        return np.maximum(vectors.sum(axis=1, keepdims=True) + self._totals - 4 * shared, 0)


def scorer(spec: Classifier, tables: Tables, size: int, labels: int) -> Callable[[Vector], Vector]:
    """The scores are calibrated as log odds."""
    biases = tables.array("biases", np.float32, (labels,))
    if not keeps_examples(spec):
        planes = tables.array("planes", np.float32, (size, labels))
        return lambda vector: vector @ planes + biases
    examples = examples_for(spec, tables, size)
    if not examples.count:
        tables.refuse("vectors", "there are none")
    gain = tables.array("gain", np.float32, (1,))
    if isinstance(spec, Neighbour):
        truth = tables.array("truth", np.bool_, (examples.count, labels))
        return lambda vector: gain * nearness(examples.distances(vector[None]), truth)[0] + biases
    weights = tables.array("weights", np.float32, (examples.count, labels))
    return lambda vector: np.exp(-gain * examples.distances(vector[None])[0]) @ weights + biases


def keeps_examples(spec: Classifier) -> bool:
    return isinstance(spec, Neighbour) or (isinstance(spec, Svm) and spec.kernel != "linear")


def is_chi2(spec: Classifier) -> bool:
    return isinstance(spec, Svm) and spec.kernel == "chi2"


def examples_for(spec: Classifier, tables: Tables, size: int) -> Examples:
    return HistogramExamples(tables, size) if is_chi2(spec) else DenseExamples(tables, size)


def nearness(distances: Rows, truth: NDArray[np.bool_]) -> Rows:
    """How much nearer each label's nearest example is than the examples are on average."""
    mean = distances.mean(axis=1)
    nearest = [np.minimum(distances[:, held].min(axis=1, initial=np.inf), mean) for held in truth.T]
    return 1 - np.column_stack(nearest) / np.maximum(mean[:, None], 1e-20)
