import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import usable_paths
from fallwatch.models.tables import Tables
from fallwatch_export.convert.fixed_point import convert_gmms
from fallwatch_export.train.gmm import EmStep, Gmm, Scale, sizes_up_to, train_gmm
from support.hmms import log_densities, random_gmm


def as_sklearn(gmm):
    peer = GaussianMixture(len(gmm.weights), covariance_type="diag")
    peer.weights_, peer.means_ = gmm.weights, gmm.means
    peer.precisions_cholesky_ = gmm.variances**-0.5
    return peer


def on_the_board(*gmms):
    return Gmms(Tables(convert_gmms(gmms)))


@pytest.mark.parametrize("path", usable_paths())
@pytest.mark.parametrize(("mixtures", "width"), [(1, 1), (7, 13), (512, 13), (64, 92)])
def test_scores_and_posteriors_are_those_of_sklearn(monkeypatch, path, mixtures, width):
    monkeypatch.setenv("FALLWATCH_KERNELS", path)
    random = np.random.default_rng(mixtures)
    gmms = [random_gmm(random, size, width) for size in (mixtures, 3)]
    rows = random.normal(size=(37, width)).astype(np.float32)
    board, peers = on_the_board(*gmms), [as_sklearn(gmm) for gmm in gmms]
    wanted = np.stack([peer.score_samples(rows) for peer in peers], 1)
    np.testing.assert_allclose(board.scores(rows), wanted, atol=0.07)
    shares = np.hstack([peer.predict_proba(rows) for peer in peers])
    np.testing.assert_allclose(board.posteriors(rows), shares, rtol=0.08, atol=1e-4)


def test_equal_gaussians_add_up_rather_than_tie():
    many = Gmm(np.full(4096, 1 / 4096), np.zeros((4096, 1)), np.ones((4096, 1)))
    score = on_the_board(many).scores(np.zeros((1, 1), np.float32))
    assert score[0, 0] == pytest.approx(-0.5 * np.log(2 * np.pi), abs=0.002)


def test_units_and_offsets_cost_no_precision():
    random = np.random.default_rng(0)
    unit, offset = np.array([1e-6, 1, 1e5]), np.array([0, 1000, -1e6])
    plain = random_gmm(random, 8, 3)
    gmm = Gmm(plain.weights, plain.means * unit + offset, plain.variances * unit**2)
    rows = (random.normal(size=(200, 3)) * unit + offset).astype(np.float32)
    np.testing.assert_allclose(
        on_the_board(gmm).scores(rows), log_densities([gmm], rows), atol=0.03
    )


def test_a_row_further_away_never_scores_higher():
    board = on_the_board(random_gmm(np.random.default_rng(0), 5, 40))
    for sign in (1, -1):
        distances = sign * np.array([*np.geomspace(5, 1e38, 500), np.inf], np.float32)
        scores = board.scores(np.repeat(distances[:, None], 40, 1))[:, 0]
        assert (np.diff(scores) <= 0).all()
        assert -20_000 < scores[-1] < -5000
    assert board.scores(np.full((1, 40), np.nan, np.float32))[0, 0] == scores[-1]


def test_rows_of_any_layout_are_scored_and_a_wrong_width_is_refused():
    random = np.random.default_rng(0)
    board, rows = on_the_board(random_gmm(random, 4, 3)), random.normal(size=(3, 20)).T
    assert (board.scores(rows) == board.scores(rows.astype(np.float32, order="C"))).all()
    assert board.scores(rows[:0]).shape == (0, 1)
    with pytest.raises(ValueError, match="width 3"):
        board.scores(rows[:, :2])


@pytest.mark.filterwarnings("ignore:Best performing initialization")
def test_a_step_of_em_is_that_of_sklearn():
    random = np.random.default_rng(0)
    start, rows = random_gmm(random, 4, 6), random.normal(1, 2, (900, 6)).astype(np.float32)
    scale = Scale.of(rows, 1e-6)
    step = EmStep([start], scale)
    step.score(scale.expand(rows))
    step.gather()
    (gmm,) = step.update()
    peer = GaussianMixture(
        4,
        covariance_type="diag",
        max_iter=1,
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(rows.astype(np.float64))
    np.testing.assert_allclose(gmm.weights, peer.weights_, atol=1e-5)
    np.testing.assert_allclose(gmm.means, peer.means_, atol=1e-4)
    np.testing.assert_allclose(gmm.variances, peer.covariances_, atol=1e-4)


def test_splitting_reaches_the_likelihood_of_the_true_mixture_and_is_seeded():
    random = np.random.default_rng(1)
    true = Gmm(np.full(3, 1 / 3), random.normal(0, 3, (3, 8)), random.uniform(0.5, 1, (3, 8)))
    rows = random.normal(true.means, true.variances**0.5, (1000, 3, 8)).reshape(-1, 8)
    rows = rows.astype(np.float32)
    gmm = train_gmm(rows, 3, seed=0)
    assert log_densities([gmm], rows).mean() > log_densities([true], rows).mean() - 0.02
    assert (train_gmm(rows, 3, seed=0).means == gmm.means).all()


def test_constant_and_spiky_features_stay_within_the_boards_precision():
    random = np.random.default_rng(0)
    rows = np.zeros((5000, 3), np.float32)
    rows[:, 1] = random.normal(size=5000)
    rows[:10, 2] = random.normal(500, 100, 10)
    gmm = train_gmm(rows, 8, seed=0, variance_floor=1e-6)
    np.testing.assert_allclose(on_the_board(gmm).scores(rows), log_densities([gmm], rows), atol=0.1)


def test_sizes_end_at_the_one_asked_for():
    assert [list(sizes_up_to(n)) for n in (1, 2, 6, 8)] == [[], [2], [2, 3, 6], [2, 4, 8]]
