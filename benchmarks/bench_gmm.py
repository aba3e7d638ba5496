"""GMM scoring in blocks of 100 ms, and GMM training, beside their fastest peers."""

import os
import warnings
from collections.abc import Callable
from unittest import mock

import numpy as np
from sklearn.mixture import GaussianMixture

from fallwatch.features.two_streams import StreamSettings
from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import PATH_VARIABLE, Rows, usable_paths
from fallwatch.models.tables import Tables
from fallwatch_export.convert.fixed_point import convert_gmms
from fallwatch_export.corpus.two_streams import take_of
from fallwatch_export.train.gmm import Gmm, Scale, train_gmm
from le2i import FALL_LABELS, le2i_with_sound
from timing import best_times

SHAPES = ((10, 512, 13), (42, 64, 92))  # states, mixtures, width
BLOCKS, BLOCK_ROWS = 20, 10
ROUNDS = 15
FLOOR = 1e-3

Scorer = Callable[[Rows], np.ndarray]


def numpy_scorer(gmms: list[Gmm]) -> Scorer:
    """One float32 matrix product, then a log-sum-exp in place."""
    means = np.concatenate([gmm.means for gmm in gmms])
    precisions = 1 / np.concatenate([gmm.variances for gmm in gmms])
    constants = np.log(np.concatenate([gmm.weights for gmm in gmms]))
    constants += (np.log(precisions / (2 * np.pi)) - means**2 * precisions).sum(1) / 2
    linear = np.vstack([(means * precisions).T, -precisions.T / 2, constants])
    linear = np.ascontiguousarray(linear, np.float32)
    ones = np.ones((BLOCK_ROWS, 1), np.float32)

    def score(rows: Rows) -> np.ndarray:
        terms = (np.hstack([rows, rows * rows, ones]) @ linear).reshape(len(rows), len(gmms), -1)
        best = terms.max(2)
        terms -= best[..., None]
        return best + np.log(np.exp(terms, out=terms).sum(2))

    return score


def as_sklearn(gmm: Gmm) -> GaussianMixture:
    peer = GaussianMixture(len(gmm.weights), covariance_type="diag")
    peer.weights_, peer.means_ = gmm.weights.astype(np.float32), gmm.means.astype(np.float32)
    peer.precisions_cholesky_ = (gmm.variances**-0.5).astype(np.float32)
    return peer


def sklearn_scorer(gmms: list[Gmm]) -> Scorer:
    peers = [as_sklearn(gmm) for gmm in gmms]
    return lambda rows: np.stack([peer.score_samples(rows) for peer in peers], 1)


def kaldi_scorer(gmms: list[Gmm]) -> Scorer:
    import kaldi_hmm_gmm

    peers = [kaldi_hmm_gmm.DiagGmm(*gmm.means.shape) for gmm in gmms]
    for peer, gmm in zip(peers, gmms, strict=True):
        peer.set_weights(gmm.weights.astype(np.float32))
        peer.set_invvars_and_means((1 / gmm.variances).astype("f"), gmm.means.astype("f"))
        peer.compute_gconsts()
    return lambda rows: np.array([[peer.log_likelihood(row) for peer in peers] for row in rows])


def time_scoring(states: int, mixtures: int, width: int) -> None:
    random = np.random.default_rng(0)
    shape = (mixtures, width)
    gmms = [
        Gmm(
            np.full(mixtures, 1 / mixtures),
            random.normal(0, 0.5, shape),
            random.uniform(0.5, 1.5, shape),
        )
        for _ in range(states)
    ]
    peers = {"NumPy": numpy_scorer(gmms), "scikit-learn": sklearn_scorer(gmms)}
    try:
        peers["kaldi-hmm-gmm"] = kaldi_scorer(gmms)
    except ImportError:
        print("kaldi-hmm-gmm is not installed")
    scorers = dict(peers)
    for path in usable_paths():
        with mock.patch.dict(os.environ, {PATH_VARIABLE: path}):
            scorers[path] = Gmms(Tables(convert_gmms(gmms))).scores
    blocks = random.standard_normal((BLOCKS, BLOCK_ROWS, width), np.float32)
    for score in scorers.values():
        np.testing.assert_allclose(score(blocks[0]), peers["NumPy"](blocks[0]), atol=0.1)
    times = best_times(
        {name: lambda s=s: list(map(s, blocks)) for name, s in scorers.items()}, ROUNDS
    )
    fastest_peer = min(times[name] for name in peers)
    print(f"\nScoring {states} states x {mixtures} Gaussians x {width} dimensions")
    for name, seconds in times.items():
        micros = seconds / (BLOCKS * BLOCK_ROWS) * 1e6
        print(f"  {name:14}{micros:8.2f} us a row {fastest_peer / seconds:6.1f}x the fastest peer")


def time_training(rows: Rows, mixtures: int, name: str) -> None:
    """Ours gets the fewest iterations with which it reaches the likelihood of scikit-learn's.

    Both are held to one variance floor: without it, digital silence decides the likelihood.
    """
    peer = GaussianMixture(mixtures, covariance_type="diag", random_state=0, reg_covar=FLOOR)
    with warnings.catch_warnings(action="ignore"):
        unfloored = peer.fit(rows).score(rows)
    floored = np.maximum(peer.covariances_, Scale.of(rows, FLOOR).lowest_variance)
    wanted = as_sklearn(Gmm(peer.weights_, peer.means_, floored)).score(rows)
    for iterations in (8, 16, 24, 32, 48, 64):
        reached = as_sklearn(train_gmm(rows, mixtures, 0, iterations, FLOOR)).score(rows)
        if reached >= wanted:
            break
    work = {
        "peer": lambda: peer.fit(rows),
        "ours": lambda: train_gmm(rows, mixtures, 0, iterations, FLOOR),
    }
    times = best_times(work, rounds=2)
    print(f"\nTraining {mixtures} Gaussians on {rows.shape[0]} x {rows.shape[1]} {name}")
    print(
        f"  scikit-learn  {times['peer']:6.2f} s  {wanted:.3f} nats a row"
        f" ({unfloored:.3f} without the floor)"
    )
    print(
        f"  fallwatch     {times['ours']:6.2f} s  {reached:.3f} nats a row with {iterations}"
        f" iterations: {times['peer'] / times['ours']:.1f}x"
    )


def training_rows() -> tuple[Rows, str]:
    """PLP rows of real rooms if the data is here."""
    clips = le2i_with_sound()[::4] if FALL_LABELS.is_file() else []
    if not clips:
        return np.random.default_rng(0).standard_t(5, (30_000, 39)).astype("f"), "random rows"
    takes = [take_of(clip, ["sound"], StreamSettings(), None) for clip in clips]
    rows = np.concatenate([take.streams["sound"] for take in takes])
    rows = rows[~np.isnan(rows[:, 0])]
    return (rows - rows.mean(0)) / rows.std(0), "PLP rows"


if __name__ == "__main__":
    for shape in SHAPES:
        time_scoring(*shape)
    rows, name = training_rows()
    time_training(rows, 64, name)
