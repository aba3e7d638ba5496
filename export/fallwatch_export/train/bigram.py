"""Which label follows which."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

# Added to every count: an order that the training data lacks must stay possible.
PRIOR_COUNT = 0.5


def train_bigram(orders: Iterable[Sequence[str]], labels: Sequence[str]) -> NDArray[np.float64]:
    """P(column's label | row's label), and a last row for the start of a recording."""
    index = {label: place for place, label in enumerate(labels)}
    counts = np.full((len(labels) + 1, len(labels)), PRIOR_COUNT)
    for order in orders:
        for before, after in pairwise([len(labels), *(index[label] for label in order)]):
            counts[before, after] += 1
    return counts / counts.sum(1, keepdims=True)
