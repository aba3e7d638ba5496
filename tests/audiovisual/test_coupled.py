"""The product HMM against brute force over the two chains of the coupled one."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from fallwatch.models.hmm import Decoding, HmmClassifier
from fallwatch_export.convert.fixed_point import convert_hmms
from fallwatch_export.train.coupled import couple, product_of
from fallwatch_export.train.forward_backward import forward_backward
from fallwatch_export.train.hmm import HmmRecipe, HmmSet, Recording, train_hmms
from support.hmms import emissions, exported, log_densities, random_hmm, random_streams

STATES, ROWS = 3, 6
WEIGHTS = {"sound": 0.4, "video": 0.6}


def coupled_step(sound, video, before, after):
    """P(both chains' next states | both of their present states)."""

    def free(to):
        moves = sound.transitions[before[0], to[0]] * video.transitions[before[1], to[1]]
        return moves * (abs(to[0] - to[1]) <= 1)

    stays = 1 - (sound.exit + video.exit) / 2 if before == (STATES - 1,) * 2 else 1
    return stays * free(after) / sum(map(free, product(range(STATES), repeat=2)))


def every_pair_of_paths(sound, video, streams):
    heard = log_densities(sound.densities["sound"], streams["sound"]) * WEIGHTS["sound"]
    seen = log_densities(video.densities["video"], streams["video"]) * WEIGHTS["video"]
    pairs = list(product(range(STATES), repeat=2))
    steps = {move: coupled_step(sound, video, *move) for move in product(pairs, pairs)}
    chains = [(0, *middle, STATES - 1) for middle in product(range(STATES), repeat=ROWS - 2)]
    for one, other in product(chains, chains):
        chance = np.prod([steps[move] for move in pairwise(zip(one, other, strict=True))])
        if chance:
            yield np.log(chance) + heard[range(ROWS), one].sum() + seen[range(ROWS), other].sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_product_hmm_is_the_coupled_one(seed):
    random = np.random.default_rng(seed)
    streams, hmms, best = random_streams(random, ROWS), {}, []
    for label in ("background", "fall", "steps"):
        sound, video = (random_hmm(random, label, STATES) for _ in range(2))
        hmms[label] = hmm = product_of(sound, video)
        paths = list(every_pair_of_paths(sound, video, streams))
        scores = emissions([hmm], streams, WEIGHTS)
        total = forward_backward(scores, np.array([0, ROWS]), hmm.transitions)[2]
        assert total == pytest.approx(logsumexp(paths), abs=1e-9)
        best.append(max(paths))
    model = HmmSet(hmms, np.full((4, 3), 1 / 3), Decoding(weights=WEIGHTS))
    on_the_kernels = list(HmmClassifier(*exported(model)).scores(streams).values())
    np.testing.assert_allclose(on_the_kernels, best - np.max(best), atol=0.03)


def test_each_tied_density_is_stored_once():
    hmm = random_hmm(np.random.default_rng(0), "fall", 4)
    _, files = convert_hmms(HmmSet({"fall": product_of(hmm, hmm)}, np.ones((2, 1)), Decoding()))
    assert files["sound.ties"].tolist() == [0, 0, 1, 1, 1, 2, 2, 2, 3, 3]
    assert files["video.ties"].tolist() == [0, 1, 0, 1, 2, 1, 2, 3, 2, 3]
    assert len(files["sound.starts"]) == len(files["video.starts"]) == 4 + 1


@pytest.mark.parametrize("start", ["multi-stream", "single streams"])
def test_baum_welch_learns_that_video_runs_ahead(start):
    random = np.random.default_rng(0)
    recordings = []
    for _ in range(20):
        sound, video = random.normal(size=(2, 30, 2)).astype(np.float32)
        sound[20:] += 5
        video[10:] += 5
        recordings.append(Recording({"sound": sound, "video": video}, [(0, 30, "fall")]))
    recipe = HmmRecipe(states=2, mixtures=1, iterations=6)
    if start == "multi-stream":
        starts = [train_hmms(recordings, recipe, 0)] * 2
    else:
        starts = [
            train_hmms([Recording({s: r.streams[s]}, r.segments) for r in recordings], recipe, 0)
            for s in ("sound", "video")
        ]
    hmm = couple(*starts, recordings, recipe).hmms["fall"]
    # The states are (sound, video) = (0, 0), (0, 1), (1, 0), (1, 1).
    np.testing.assert_allclose(hmm.transitions[:2], [[0.9, 0.1, 0, 0], [0, 0.9, 0, 0.1]], atol=0.01)
    for gmms in hmm.densities.values():
        np.testing.assert_allclose([gmm.means.mean() for gmm in gmms], [0, 5], atol=0.2)
