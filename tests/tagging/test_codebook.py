import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics import adjusted_rand_score

from fallwatch.models import kernels
from fallwatch.models.codebook import Codebook
from fallwatch.models.tables import Tables
from fallwatch.tag.spec import Words
from fallwatch.tag.summaries import WordHistogram, topic_counts
from fallwatch_export.train.codebook import grouped, kmeans_words, merged_bins


def curved(count, seed, width=40):
    """Points that fill far fewer dimensions than they have."""
    mixing = np.random.default_rng(0).normal(size=(6, width))
    return np.tanh(np.random.default_rng(seed).normal(size=(count, 6)) @ mixing / 3).astype("f4")


@pytest.mark.parametrize("path", kernels.usable_paths())
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    words=st.integers(1, 300),
    width=st.integers(1, 45),
    rows=st.sampled_from([0, 1, 7, 241]),
    count=st.integers(1, 30),
    scale=st.sampled_from([1e-6, 1, 1e6]),
)
def test_every_path_finds_what_brute_force_finds(path, words, width, rows, count, scale):
    random = np.random.default_rng(words)
    points = ((random.uniform(-1, 1, (words + rows, width)) + 5) * scale).astype("f4")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(kernels.PATH_VARIABLE, path)
        found = Codebook(points[:words]).nearest(points[words:], count)
    distances = cdist(points[words:], points[:words])
    best = np.sort(distances, axis=1)[:, :count]
    assert np.take_along_axis(distances, found, 1) == pytest.approx(best, abs=3e-3 * scale)
    assert all(len(set(row)) == len(row) for row in found.tolist())


def test_rows_and_words_of_any_value_give_words_that_exist():
    rows = np.array([[np.nan, 0], [np.inf, -np.inf], [3e38, 3e38], [0, 0]], "f4")
    for words in (
        np.zeros((70, 2)),
        np.full((3, 2), 3e38),
        np.tile([[3e38, 0], [-3e38, 1]], (999, 1)),
    ):
        found = Codebook(words.astype("f4"), 0.01).nearest(rows, 30)
        assert found.min() >= 0 and found.max() < len(words)


def test_a_tenth_of_the_groups_holds_the_nearest_word():
    words, rows = grouped(curved(16_000, 1)), curved(600, 2)
    found = Codebook(words, 0.1).nearest(rows)[:, 0]
    assert np.mean(found == cdist(rows, words).argmin(axis=1)) >= 0.99


def test_kmeans_is_as_good_as_scikit_learns_with_as_many_steps():
    rows = curved(4000, 3)
    theirs = KMeans(200, init="random", n_init=1, max_iter=6, random_state=0).fit(rows).inertia_
    assert cdist(rows, kmeans_words(rows, 200, 0), "sqeuclidean").min(axis=1).sum() < 1.03 * theirs
    assert len(kmeans_words(rows[:5], 200, 0)) == 5


def test_a_row_votes_by_the_inverse_of_rank_and_merged_words_share_a_bin():
    tables = Tables(
        {"words": np.array([[0], [1], [3], [9]], "f4"), "bins": np.array([0, 1, 1, 2], "i4")}
    )
    for spec, votes in (
        (Words(), [0, 1, 0, 0]),
        (Words(nearest=3), [1 / 2, 1, 1 / 3, 0]),
        (Words(nearest=3, merge_to=3), [1 / 2, 4 / 3, 0]),
    ):
        histogram = WordHistogram(spec, tables, 1)
        histogram.add(totals := histogram.empty(), np.array([[0.9], [1.1]], "f4"))
        assert histogram.vector(totals) == pytest.approx(np.divide(votes, sum(votes)))


def test_merging_is_single_linkage():
    words = curved(120, 4)
    expected = fcluster(linkage(words, "single"), 30, "maxclust")
    assert adjusted_rand_score(expected, merged_bins(words, 30)) == 1


def test_topics_are_inferred_as_scikit_learn_infers_them():
    random = np.random.default_rng(0)
    mixes = random.dirichlet([0.3] * 4, 60) @ random.dirichlet([0.05] * 80, 4)
    counts = random.poisson(300 * mixes).astype(float)
    lda = LatentDirichletAllocation(4, random_state=0).fit(sparse.csr_array(counts))
    ours = [
        topic_counts(row, lda.exp_dirichlet_component_.T.astype("f4")) + 1 / 4 for row in counts
    ]
    assert np.abs(ours / np.sum(ours, axis=1, keepdims=True) - lda.transform(counts)).max() < 0.02
