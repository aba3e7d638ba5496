import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import chi2_kernel, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fallwatch.models.pca import Pca
from fallwatch.models.tables import Tables
from fallwatch.tag.classifiers import scorer
from fallwatch.tag.spec import Centroid, Neighbour, Projection, Svm
from fallwatch_export.evaluate.ranking import average_precision, det_curve, miss_at_ratio
from fallwatch_export.evaluate.vector_picture import locality_preserving_axes
from fallwatch_export.train.calibration import calibrate
from fallwatch_export.train.clip_classifiers import Targets, train_classifier
from fallwatch_export.train.clip_projection import information_gain, train_projection


def histograms(count, seed, words=12):
    classes = np.arange(count) // 2 % 3
    chances = np.random.default_rng(0).dirichlet([2] * 40, 3)[classes]
    return (np.random.default_rng(seed).multinomial(words, chances) / words).astype("f4"), classes


def scores_of(spec, vectors, classes, tested, examples=None):
    examples = examples or len(vectors)
    targets = Targets(np.eye(3, dtype=bool)[classes], True, np.arange(examples) % 2 == 0)
    others = [vectors[examples:]] if examples < len(vectors) else []
    files, _ = train_classifier(spec, vectors[:examples], others, targets)
    return np.array(list(map(scorer(spec, Tables(files), vectors.shape[1], 3), tested))), files


@pytest.mark.parametrize("kernel", ["chi2", "rbf", "linear"])
def test_svms_are_scikit_learns_but_for_calibration(kernel):
    (vectors, classes), (tested, _) = histograms(90, 1), histograms(30, 2)
    ours, files = scores_of(Svm(kernel), vectors, classes, tested)
    function = {
        "chi2": lambda a, b: chi2_kernel(a, b, gamma=float(files["gain"][0])),
        "rbf": lambda a, b: rbf_kernel(a, b, gamma=float(files["gain"][0])),
        "linear": lambda a, b: a @ b.T / np.square(vectors).sum(axis=1).mean(),
    }[kernel]
    machines = [SVC(kernel=function, C=10).fit(vectors, classes == label) for label in range(3)]
    theirs = np.column_stack([machine.decision_function(tested) for machine in machines])
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("kernel", ["chi2", "rbf", "linear"])
def test_clips_beyond_the_examples_still_teach(kernel):
    (vectors, classes), (tested, truth) = histograms(900, 1), histograms(600, 2)
    few, _ = scores_of(Svm(kernel), vectors[:40], classes[:40], tested)
    many, _ = scores_of(Svm(kernel), vectors, classes, tested, examples=40)
    assert np.mean(many.argmax(axis=1) == truth) > np.mean(few.argmax(axis=1) == truth) + 0.03


def test_the_nearest_neighbour_is_scikit_learns():
    vectors, tested = np.random.default_rng(0).normal(size=(2, 60, 5)).astype("f2").astype("f4")
    classes = np.arange(60) % 3
    ours, _ = scores_of(Neighbour(), vectors, classes, tested)
    assert list(ours.argmax(1)) == list(
        KNeighborsClassifier(1).fit(vectors, classes).predict(tested)
    )


def test_wccn_frees_the_centroids_of_what_varies_within_a_class():
    random, classes = np.random.default_rng(0), np.arange(180) // 2 % 3
    vectors = np.eye(3, 20)[classes] + 0.1 * random.normal(size=(180, 20))
    vectors = (vectors + 3 * random.normal(size=(180, 2)) @ random.normal(size=(2, 20))).astype(
        "f4"
    )
    plain, normalised = (
        np.mean(
            scores_of(spec, vectors[:90], classes[:90], vectors[90:])[0].argmax(1) == classes[90:]
        )
        for spec in (Centroid(), Centroid(wccn=4))
    )
    assert plain < 0.6 and normalised > 0.95


def test_calibration_is_logistic_regression_and_gives_noise_no_weight():
    random = np.random.default_rng(0)
    scores, noise = random.normal(size=(2, 2000, 2))
    truth = random.logistic(size=scores.shape) < 2 * scores - 1
    (slope, idle), intercept = calibrate([scores, noise], truth, exclusive=False)
    theirs = LogisticRegression(alpha=1e-6).fit(scores.reshape(-1, 1), truth.ravel())
    assert [slope, intercept] == pytest.approx(
        [theirs.coef_.item(), theirs.intercept_.item()], abs=0.03
    )
    assert idle < 0.1


def test_selection_keeps_what_tells_the_class_and_whitening_decorrelates_it():
    random, classes = np.random.default_rng(0), np.arange(800) % 4
    rows = random.normal(size=(800, 10)).astype("f4")
    rows[:, :5] += classes[:, None]
    levels = rows.argsort(axis=0).argsort(axis=0) // 100
    expected = [metrics.mutual_info_score(classes, column) for column in levels.T]
    assert information_gain(rows, classes) == pytest.approx(expected)
    files = train_projection(Projection(True, 0.5, 3, True), 100 * rows, classes, 0)
    assert not files["axes"][5:].any()
    assert np.cov(Pca(Tables(files), 10).of(100 * rows).T) == pytest.approx(np.eye(3), abs=0.01)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=40))
def test_rankings_match_scikit_learns_with_ties(trials):
    scores, truth = map(np.array, zip(*trials, (3, True), (4, False), strict=True))
    assert average_precision(scores, truth) == pytest.approx(
        metrics.average_precision_score(truth, scores)
    )
    false, hits, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    assert np.allclose(det_curve(scores, truth), (false, 1 - hits))


def test_pmiss_is_read_where_misses_are_12_5_times_false_alarms():
    truth = np.arange(1010) < 10
    assert miss_at_ratio(truth * 1.0, truth) == 0
    assert miss_at_ratio(np.zeros(1010), truth) == pytest.approx(12.5 / 13.5)
    assert miss_at_ratio(np.r_[[9] * 7, [-9] * 3, np.linspace(0, 1, 1000)], truth) == pytest.approx(
        0.3
    )


def test_the_projection_for_the_picture_keeps_clusters_apart():
    random = np.random.default_rng(0)
    corners = random.integers(2, size=(400, 2))
    rows = np.hstack(
        [3 * random.normal(size=(400, 3)), 4 * corners + 0.05 * random.normal(size=(400, 2))]
    )
    axes = locality_preserving_axes(rows)
    assert np.abs(axes[:3]).max() < 0.1 * np.abs(axes[3:]).max()
