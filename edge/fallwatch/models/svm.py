"""A linear support vector machine for several classes, one against one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.tables import Tables


class Svm:
    """Holds a plane for each pair of labels, in the order of `itertools.combinations`."""

    def __init__(self, labels: Sequence[str], tables: Tables, size: int) -> None:
        if not labels:
            tables.refuse("labels", "there are none")
        pairs = len(labels) * (len(labels) - 1) // 2
        self._weights = tables.array("weights", np.float32, (pairs, size))
        self._biases = tables.array("biases", np.float32, (pairs,))
        self._labels = labels
        self._first, self._second = np.triu_indices(len(labels), 1)

    def classify(self, vector: NDArray[np.float32]) -> str:
        """The label with most votes; of equals, the first, as in LibSVM."""
        winners = np.where(self._weights @ vector + self._biases > 0, self._first, self._second)
        return self._labels[int(np.bincount(winners, minlength=len(self._labels)).argmax())]
