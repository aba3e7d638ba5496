"""One-against-all SVMs over a kernel, as weights on some examples."""

import warnings

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

from fallwatch.models.kernels import Rows

Machine = tuple[Rows, NDArray[np.float32]]  # weights (examples, labels) and biases

WEAKEST_EIGENVALUE = 1e-6
LINEAR_TOLERANCE, LINEAR_PASSES = 0.1, 100


def train_machines(kernel: Rows, truth: NDArray[np.bool_], cost: float) -> Machine:
    """`kernel` is (clips, examples), and the examples are the first clips.

    If they are all the clips the solution is exact. Otherwise it is sought in their span
    (Nystrom's method), so that time and memory grow only in step with the clips.
    """
    weights = np.zeros((kernel.shape[1], truth.shape[1]), np.float32)
    biases = np.where(truth.all(axis=0), 1, -1).astype(np.float32)
    exact = len(kernel) == kernel.shape[1]
    if exact:
        inputs = kernel.astype(np.float64, order="C")
    else:
        values, axes = np.linalg.eigh(kernel[: kernel.shape[1]].astype(np.float64))
        real = values > WEAKEST_EIGENVALUE * values[-1]
        whitening = (axes[:, real] / np.sqrt(values[real])).astype(np.float32)
        inputs = (kernel @ whitening).astype(np.float64)
    with (
        sklearn.config_context(assume_finite=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        for label in np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)):
            if exact:
                svm = SVC(kernel="precomputed", C=cost).fit(inputs, truth[:, label])
                weights[svm.support_, label] = svm.dual_coef_[0]
            else:
                svm = LinearSVC(
                    loss="hinge",
                    C=cost,
                    tol=LINEAR_TOLERANCE,
                    max_iter=LINEAR_PASSES,
                    random_state=0,
                ).fit(inputs, truth[:, label])
                weights[:, label] = whitening @ svm.coef_[0]
            biases[label] = svm.intercept_[0]
    return weights, biases
