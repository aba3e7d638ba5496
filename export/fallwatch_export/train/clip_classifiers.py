"""Trains classifiers of clips' vectors. Each is tuned and calibrated inside the training clips."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files, Tables
from fallwatch.tag.classifiers import examples_for, is_chi2, nearness
from fallwatch.tag.spec import Centroid, Classifier, Neighbour, Svm
from fallwatch_export.evaluate.ranking import mean_average_precision
from fallwatch_export.train.calibration import calibrate
from fallwatch_export.train.kernel_svm import train_machines
from fallwatch_export.train.wccn import train_wccn

Indices = NDArray[np.intp]
Predict = Callable[[Indices, Indices], np.ndarray]  # the second clips' scores, from the first
TINY = 1e-12


@dataclass(frozen=True)
class Targets:
    """Of every clip. The first `len(halves)` are the examples that tune and that models keep."""

    truth: NDArray[np.bool_]  # (clips, labels)
    exclusive: bool
    halves: NDArray[np.bool_]  # no group is on both sides, if there are two

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.truth[: len(self.halves)]

    @property
    def classes(self) -> Indices:
        """A number for each example's set of labels."""
        return np.unique(self.known, axis=0, return_inverse=True)[1].ravel()

    def left_out(self, predict: Predict) -> np.ndarray:
        """Each half's scores, from the other half."""
        scores = np.zeros(self.known.shape)
        first, second = np.flatnonzero(self.halves), np.flatnonzero(~self.halves)
        scores[first], scores[second] = predict(second, first), predict(first, second)
        return scores

    def best(self, settings: Iterable[Any], predictor: Callable[[Any], Predict]) -> tuple[Any, Any]:
        """The setting with the best mean AP, and its scores."""
        tried = [(setting, self.left_out(predictor(setting))) for setting in settings]
        return max(tried, key=lambda pair: mean_average_precision(pair[1], self.known))


def train_classifier(
    spec: Classifier, vectors: Rows, others: Iterable[Rows], targets: Targets
) -> tuple[Files, np.ndarray]:
    """The tables of `scorer`, and each example's log odds when it was left out.

    `vectors` are the examples'; `others` yields the remaining clips', which only an SVM reads.
    """
    if isinstance(spec, Centroid):
        files, scores = _centroids(spec, vectors, targets)
    elif isinstance(spec, Neighbour):
        files, scores = _neighbours(spec, vectors, targets)
    elif spec.kernel == "linear":
        files, scores = _linear_svm(spec, vectors, others, targets)
    else:
        files, scores = _kernel_svm(spec, vectors, others, targets)
    [slope], intercept = calibrate([scores], targets.known, targets.exclusive)
    scaled = next(name for name in ("planes", "weights", "gain") if name in files)
    files[scaled] = (slope * files[scaled]).astype(np.float32)
    files["biases"] = (slope * files["biases"] + intercept).astype(np.float32)
    return files, slope * scores + intercept


Trained = tuple[dict[str, Any], np.ndarray]


def _kept(spec: Classifier, vectors: Rows) -> tuple[dict[str, Any], Callable[[Rows], Rows]]:
    """The examples' tables, and the board's own way of measuring distances to them."""
    files: dict[str, Any]
    if is_chi2(spec):
        by_word = sparse.csc_array(vectors)
        files = {
            "count": np.array([len(vectors)], np.int32),
            "starts": by_word.indptr.astype(np.int32),
            "holders": by_word.indices.astype(np.int32),
            "shares": by_word.data,
        }
    else:
        files = {"vectors": vectors.astype(np.float16)}
    return files, examples_for(spec, Tables(files), vectors.shape[1]).distances


def _kernel_svm(spec: Svm, vectors: Rows, others: Iterable[Rows], targets: Targets) -> Trained:
    files, distances_of = _kept(spec, vectors)
    distances = distances_of(vectors)
    unit = max(float(distances.mean()), TINY)

    def predictor(setting: tuple[float, float]) -> Predict:
        kernel = np.exp(-setting[0] / unit * distances)
        return lambda train, test: _svm_scores(kernel, targets, setting[1], train, test)

    settings = itertools.product(spec.sharpness, spec.costs)
    (sharpness, cost), scores = targets.best(settings, predictor)
    every = np.concatenate([distances, *map(distances_of, others)])
    kernel = np.exp(np.multiply(every, -sharpness / unit, out=every), out=every)
    weights, biases = train_machines(kernel, targets.truth, cost)
    gain = np.array([sharpness / unit], np.float32)
    return files | {"gain": gain, "weights": weights, "biases": biases}, scores


def _svm_scores(kernel: Rows, targets: Targets, cost: float, train: Indices, test: Indices) -> Rows:
    weights, biases = train_machines(kernel[np.ix_(train, train)], targets.known[train], cost)
    return kernel[np.ix_(test, train)] @ weights + biases


def _linear_svm(spec: Svm, vectors: Rows, others: Iterable[Rows], targets: Targets) -> Trained:
    def duals(train: Indices) -> Rows:
        """Their products with any vector are its kernel with these examples."""
        normalise = _wccn(spec.wccn, vectors[train], targets.classes[train])
        normal = normalise(vectors[train])
        return normalise(normal) / max(float(np.square(normal).sum(axis=1).mean()), TINY)

    def predictor(cost: float) -> Predict:
        def predict(train: Indices, test: Indices) -> Rows:
            kernel = vectors @ duals(train).T
            weights, biases = train_machines(kernel[train], targets.known[train], cost)
            return kernel[test] @ weights + biases

        return predict

    cost, scores = targets.best(spec.costs, predictor)
    basis = duals(np.arange(len(vectors)))
    kernel = np.concatenate([some @ basis.T for some in itertools.chain([vectors], others)])
    weights, biases = train_machines(kernel, targets.truth, cost)
    return {"planes": basis.T @ weights, "biases": biases}, scores


def _centroids(spec: Centroid, vectors: Rows, targets: Targets) -> Trained:
    """The kernel with each label's centroid (eq. 3.12), taken from the mean of all the clips."""

    def planes_of(train: Indices) -> tuple[Rows, Rows]:
        normalise = _wccn(spec.wccn, vectors[train], targets.classes[train])
        mean = vectors[train].mean(axis=0)
        centroids = normalise(targets.known[train].T.astype(np.float32) @ (vectors[train] - mean))
        centroids /= np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), TINY)
        planes = normalise(centroids).T
        return planes, -mean @ planes

    def predict(train: Indices, test: Indices) -> Rows:
        planes, biases = planes_of(train)
        return vectors[test] @ planes + biases

    planes, biases = planes_of(np.arange(len(vectors)))
    return {"planes": planes, "biases": biases}, targets.left_out(predict)


def _neighbours(spec: Neighbour, vectors: Rows, targets: Targets) -> Trained:
    files, distances_of = _kept(spec, vectors)
    distances = distances_of(vectors)
    scores = targets.left_out(
        lambda train, test: nearness(distances[np.ix_(test, train)], targets.known[train])
    )
    biases = np.zeros(targets.truth.shape[1])
    return files | {"truth": targets.known, "gain": np.ones(1), "biases": biases}, scores


def _wccn(directions: int, vectors: Rows, classes: Indices) -> Callable[[Rows], Rows]:
    return train_wccn(vectors, classes, directions, soft=True).of if directions else np.asarray
