import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.svm import SVC

from fallwatch.errors import InputError
from fallwatch.models.supervector import Supervectors
from fallwatch.models.svm import Svm
from fallwatch.models.tables import Tables
from fallwatch_export.train.gmm import train_gmm
from fallwatch_export.train.selection import select_features
from fallwatch_export.train.supervector import train_supervectors, train_svm


def descriptors(count, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(0, 2, (4, 5))
    return (centres[rng.integers(4, size=count)] + rng.normal(shift, 1, (count, 5))).astype("f4")


@pytest.mark.parametrize("relevance", [0, 8])
def test_distance_is_the_kl_bound_between_map_adapted_mixtures(relevance):
    pool = descriptors(800, 1)
    ubm = train_gmm(pool[np.random.default_rng(0).permutation(800)], 4, 0)

    def adapted(rows):
        densities = norm.logpdf(rows[:, None], ubm.means, np.sqrt(ubm.variances)).sum(axis=2)
        posteriors = softmax(densities + np.log(ubm.weights), axis=1)
        counts = posteriors.sum(axis=0)[:, None]
        alpha = counts / (counts + relevance)
        return alpha * (posteriors.T @ rows) / counts + (1 - alpha) * ubm.means

    first, second = descriptors(60, 2), descriptors(5000, 3, shift=0.5)
    squares = (adapted(first) - adapted(second)) ** 2 / ubm.variances
    supervectors = Supervectors(Tables(train_supervectors(pool, 4, relevance, 0)))

    distance = np.sum((supervectors.of(first) - supervectors.of(second)) ** 2)

    assert distance == pytest.approx(0.5 * ubm.weights @ squares.sum(axis=1), rel=0.01)
    assert not supervectors.of(first[:0]).any()


@pytest.mark.parametrize("classes", [2, 5])
def test_the_svm_votes_as_libsvm_does(classes):
    rng = np.random.default_rng(classes)
    truth = rng.integers(classes, size=600)
    vectors = (rng.normal(size=(classes, 6))[truth] + rng.normal(size=(600, 6))).astype("f4")
    vectors /= np.sqrt((vectors[:300] ** 2).sum(axis=1).mean())
    names = np.array(list("abcde"))[truth]
    labels, files = train_svm(vectors[:300] * 7, names[:300], cost=2)
    svm = Svm(labels, Tables(files), 6)

    found = [svm.classify(vector * 7) for vector in vectors[300:]]

    expected = SVC(kernel="linear", C=2).fit(vectors[:300], names[:300]).predict(vectors[300:])
    assert np.mean(found == expected) > 0.99
    with pytest.raises(InputError, match="weights: has shape"):
        Svm((*labels, "f"), Tables(files), 6)


def test_boosting_prefers_a_complement_to_a_copy_or_noise():
    rng = np.random.default_rng(0)
    classes = rng.choice(3, 6000, p=[0.8, 0.1, 0.1])
    rows = rng.normal(size=(6000, 6)).astype("f4")
    rows[:, 1] += 6 * (classes == 1)
    rows[:, 2] = rows[:, 1]
    rows[:, 4] += 3 * (classes == 2)
    assert select_features(rows, classes, 2, seed=0) == [1, 4]
    assert sorted(select_features(rows, classes, 6, seed=0)) == list(range(6))
