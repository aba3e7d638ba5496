"""SIFT, normalisation and contributions, each against a plain statement of it."""

import tracemalloc

import cv2
import numpy as np
import pytest
from sklearn.decomposition import PCA

from fallwatch.features.sift import sift, sift_chunks
from fallwatch.features.sift_spec import SiftSpec
from fallwatch.models.box_search import Box
from fallwatch.models.locating_spec import WindowSpec
from fallwatch.models.pca import Pca
from fallwatch.models.tables import Tables, nest
from fallwatch.models.visual_words import VOCABULARIES
from fallwatch.models.window import Window
from fallwatch_export.train.pca import train_pca
from fallwatch_export.train.supervector import train_supervectors
from fallwatch_export.train.wccn import train_wccn

GRID = SiftSpec(cells=(2, 3), step=4)


def texture(height, width, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    return cv2.GaussianBlur(noise, (0, 0), 1)


def test_a_grid_patch_is_a_histogram_of_gradients_shared_between_cells_and_orientations():
    grey, cell = texture(41, 41), 4
    patches = sift(grey, SiftSpec(cells=(cell,), step=20))
    (row,) = patches.rows[(patches.points == 20).all(1)]
    down, across = np.gradient(cv2.GaussianBlur(grey.astype(float), (0, 0), cell / 4))
    turns = np.arctan2(down, across)[..., None] * 4 / np.pi - np.arange(8)
    by_orientation = np.hypot(down, across)[..., None] * (1 - abs((turns + 4) % 8 - 4)).clip(0)
    tents = (1 - abs(np.arange(41) - 20 - cell * (np.arange(4)[:, None] - 1.5)) / cell).clip(0)
    wanted = np.einsum("ay,bx,yxo->abo", tents, tents, by_orientation).ravel()
    np.testing.assert_allclose(row, np.sqrt(wanted / wanted.sum()), atol=2e-3)


@pytest.mark.parametrize("sampling", ["grid", "detector"])
@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 3), (150, 200)])
def test_patches_lie_inside_any_picture(sampling, size):
    points, rows = sift(texture(*size), SiftSpec(sampling=sampling, step=3))
    assert len(points) == len(rows) >= (sampling == "grid" or min(size) > 100)
    assert ((points >= 0) & (points < size[::-1])).all()
    assert np.isfinite(rows).all()


@pytest.mark.parametrize("margin", [4, 12])
def test_a_margin_leaves_the_patches_inside_it_as_they_are(margin):
    grey, spec = texture(41, 61), SiftSpec(cells=(4,), step=4)
    whole, (inner,) = sift(grey, spec), sift_chunks(grey, spec, margin)
    inside = Box(margin, margin, 61 - margin, 41 - margin).holds(whole.points)
    np.testing.assert_array_equal(inner.points + margin, whole.points[inside])
    assert abs(inner.rows - whole.rows[inside]).mean() < 0.002


def test_contrast_changes_no_patch_and_a_blank_wall_gives_zeros():
    grey = texture(40, 40) // 2
    np.testing.assert_allclose(sift(grey, GRID).rows, sift(2 * grey, GRID).rows, atol=1e-3)
    assert sift(np.full((40, 40), 99, np.uint8), GRID).rows.max() < 0.01


def test_pca_is_that_of_sklearn():
    rows = (np.random.default_rng(0).normal(3, 1, (500, 9)) * range(1, 10)).astype("f")
    ours = Pca(Tables(train_pca(rows, 4)), 9).of(rows)
    np.testing.assert_allclose(abs(ours), abs(PCA(4).fit_transform(rows.astype(float))), atol=0.01)


def test_normalisation_is_the_kernel_of_the_thesis():
    random = np.random.default_rng(0)
    vectors, labels = random.normal(0, 0.1, (30, 50)).astype("f"), random.integers(3, size=30)
    alike = (labels[:, None] == labels).astype(float)
    values, axes = np.linalg.eigh(vectors.T @ (np.diag(alike.sum(1)) - alike) @ vectors)
    v, c = axes[:, -8:], 1 - 1 / np.maximum(values[-8:], 1)
    wanted = vectors @ (np.eye(50) - v * c @ v.T) @ vectors.T
    normalised = train_wccn(vectors, labels, 8).of(vectors)
    np.testing.assert_allclose(normalised @ normalised.T, wanted, atol=1e-5)


def test_normalisation_needs_no_square_of_the_size_and_no_more_directions_than_there_are():
    vectors = np.random.default_rng(0).standard_normal((12, 100_000), np.float32)
    tracemalloc.start()
    wccn = train_wccn(vectors, [0, 1] * 6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * vectors.nbytes
    assert len(wccn.directions) == 10


@pytest.fixture(scope="module", params=VOCABULARIES)
def vocabulary(request):
    rows = sift(texture(100, 100), GRID).rows
    pca = train_pca(rows, 21)
    rows = Pca(Tables(pca), 128).of(rows)
    files = train_supervectors(rows, 8, 0, 0) | nest("pca", pca)
    files |= {"weights": np.full(8, 1 / 8, np.float32), "keywords": rows[:40]}
    return VOCABULARIES[request.param](Tables(files))


@pytest.mark.parametrize("additive", [False, True])
def test_contributions_add_up_to_the_score_of_the_whole(vocabulary, additive):
    patches = vocabulary.describe(texture(50, 70, 1), GRID)
    planes = np.random.default_rng(0).standard_normal((3, vocabulary.size), np.float32)
    total = vocabulary.contributions(patches, planes, additive).sum(0)
    vector = vocabulary.vector(patches, additive)
    shared = len(patches.rows) if additive else 1
    # Shares under 1% are skipped.
    np.testing.assert_allclose(total / shared, planes @ vector, atol=0.05 * np.linalg.norm(vector))


def test_a_sliding_window_finds_what_it_was_shown_and_scores_it_alike(vocabulary):
    window = Window(WindowSpec(48, 32, 3, 2, GRID), vocabulary)
    grey, *others = (cv2.resize(texture(25, 35, seed), (140, 100)) for seed in range(20))
    true, near = Box(40, 32, 88, 64), Box(48, 28, 100, 62)
    shown = window.vector(grey, true)
    plane = shown - np.mean([window.vector(other, true) for other in others], 0)
    score, found = window.fit(grey, near, plane, lowest=8, taken=[])
    assert found.overlap(true) > 0.8
    assert score == pytest.approx(plane @ window.vector(grey, found), rel=0.1)
    assert window.fit(grey, near, plane, lowest=8, taken=[true])[1].overlap(true) < 0.4
