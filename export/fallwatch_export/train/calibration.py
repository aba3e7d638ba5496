"""Turns scores of left-out clips into log odds, in the same way for every label."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from fallwatch.tag.chances import log_chances

SLOPES = (1e-2, 1e2)  # for scores of deviation 1


def calibrate(
    voices: Sequence[np.ndarray], truth: NDArray[np.bool_], exclusive: bool
) -> tuple[NDArray[np.float64], float]:
    """A positive slope for each voice, and an intercept: Platt's method, or its softmax form."""
    scales = np.maximum(np.std(voices, axis=(1, 2), dtype=np.float64), 1e-12)
    inputs = np.stack([*(np.divide(voices, scales[:, None, None])), np.ones(truth.shape)], axis=2)
    # Platt's prior: a few clips without an error do not prove certainty.
    doubt = 1 / (len(truth) + 2)
    target = (1 - doubt) * truth + doubt / (truth.shape[1] if exclusive else 2)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ line
        logs = log_chances(odds, exclusive)
        likelihood = target * logs if exclusive else logs - (1 - target) * odds
        gradient = np.tensordot(np.exp(logs) - target, inputs)
        return -likelihood.sum() / len(truth), gradient / len(truth)

    start = [1 / len(voices)] * len(voices) + [0]
    line = minimize(loss, start, jac=True, bounds=[SLOPES] * len(voices) + [(None, None)]).x
    return line[:-1] / scales, float(line[-1])
