"""Sums up a picture's patches as a vector, and splits a plane's score among them (thesis 3.4)."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.features.sift import SIFT_WIDTH, Grey, sift_chunks
from fallwatch.features.sift_spec import SiftSpec
from fallwatch.models.codebook import Codebook
from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import Rows
from fallwatch.models.pca import Pca
from fallwatch.models.supervector import Supervectors
from fallwatch.models.tables import Tables


class Described(NamedTuple):
    points: NDArray[np.int32]  # (patches, 2): x and y
    rows: Rows
    words: NDArray[Any]  # how each row is assigned

    def where(self, chosen: NDArray[np.bool_]) -> "Described":
        return Described(self.points[chosen], self.rows[chosen], self.words[chosen])


class Vocabulary(ABC):
    """A plane's score of `vector(patches)` is the sum of the patches' contributions.

    With `additive`, a patch's contribution is the same whatever the other patches are.
    """

    size: int

    def __init__(self, tables: Tables) -> None:
        self._pca = Pca(tables.under("pca"), SIFT_WIDTH)

    def describe(self, grey: Grey, spec: SiftSpec, margin: int = 0) -> Described:
        chunks = [(at, self._pca.of(rows)) for at, rows in sift_chunks(grey, spec, margin)]
        none = np.zeros((0, 2), np.int32), np.zeros((0, self._pca.width), np.float32)
        points, rows = map(np.concatenate, zip(none, *chunks, strict=True))
        return Described(points, rows, self._assign(rows))

    @abstractmethod
    def _assign(self, rows: Rows) -> NDArray[Any]: ...

    @abstractmethod
    def vector(self, patches: Described, additive: bool = False) -> Rows: ...

    @abstractmethod
    def contributions(self, patches: Described, planes: Rows, additive: bool = False) -> Rows:
        """(patches, planes). With `additive`, they are yet to be divided by how many are summed."""


class Gaussianized(Vocabulary):
    """The supervector of eq. 3.7. Made additive by taking each Gaussian's count as expected."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self._supervectors = Supervectors(tables, self._pca.width)
        self._relevance = max(float(tables.array("relevance", np.float32, (1,))[0]), 1e-6)
        self._ubm = Gmms(tables.under("ubm"), self._pca.width)
        shape = (self._ubm.gaussians, self._ubm.width)
        self._means = tables.array("means", np.float32, shape)
        self._scales = tables.array("scales", np.float32, shape)
        self._weights = tables.array("weights", np.float32, shape[:1])
        if self._weights.min() <= 0:
            tables.refuse("weights", "must be above zero")
        self.size = self._means.size

    def _assign(self, rows: Rows) -> Rows:
        return self._ubm.posteriors(rows)

    def vector(self, patches: Described, additive: bool = False) -> Rows:
        if not additive:
            return self._supervectors.of(patches.rows)
        shifts = patches.words.T @ patches.rows - patches.words.sum(0)[:, None] * self._means
        return (shifts * self._scales / (self._weights[:, None] * len(patches.rows))).ravel()

    def contributions(self, patches: Described, planes: Rows, additive: bool = False) -> Rows:
        divisors = self._weights if additive else patches.words.sum(0) + self._relevance
        slopes = planes.reshape(-1, *self._means.shape) * (self._scales / divisors[:, None])
        offsets = -np.einsum("pgd,gd->pg", slopes, self._means)[..., None]
        affine = np.concatenate([slopes, offsets], 2).transpose(1, 0, 2)
        out = np.empty((len(patches.rows), len(planes)), np.float32)
        given = (np.ascontiguousarray(a, np.float32) for a in (patches.rows, patches.words, affine))
        lib.fw_contributions(
            *(ffi.from_buffer("float[]", array) for array in given),
            *patches.rows.shape,
            len(self._means),
            len(planes),
            ffi.from_buffer("float[]", out),
        )
        return out


class Histogram(Vocabulary):
    """The share of patches nearest to each keyword: the baseline of thesis 3.6.5."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        keywords = tables.array("keywords", np.float32, (None, self._pca.width))
        if not keywords.size:
            tables.refuse("keywords", "there are none")
        self._codebook = Codebook(keywords)
        self.size = len(keywords)

    def _assign(self, rows: Rows) -> NDArray[np.int32]:
        return self._codebook.nearest(rows)[:, 0]

    def vector(self, patches: Described, additive: bool = False) -> Rows:
        counts = np.bincount(patches.words, minlength=self.size)
        return (counts / max(len(patches.words), 1)).astype(np.float32)

    def contributions(self, patches: Described, planes: Rows, additive: bool = False) -> Rows:
        return planes.T[patches.words] / (1 if additive else max(len(patches.words), 1))


VOCABULARIES: dict[str, type[Vocabulary]] = {"gaussians": Gaussianized, "histogram": Histogram}
