from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from fallwatch.errors import InputError
from fallwatch.models.hmm import Decoding, HmmDecoder
from fallwatch_export.train.baum_welch import batches_of, reestimate
from fallwatch_export.train.bigram import train_bigram
from fallwatch_export.train.forward_backward import forward_backward
from fallwatch_export.train.gmm import Scale
from fallwatch_export.train.hmm import HmmRecipe, Recording, Size, topology, train_hmms
from support.hmms import exported, random_hmm, random_streams

EVENTS = [(50, 80, "rise"), (150, 180, "sink")]


def recording(random, video=True):
    """The two events hold the same rows in opposite orders."""
    sound, picture = random.normal(size=(2, 240, 4)).astype(np.float32)
    for rows in (sound, picture):
        steps = np.repeat([-3, 3, 6], 10)[:, None]
        rows[50:80] += steps
        rows[150:180] += steps[::-1]
    return Recording({"sound": sound, "video": picture if video else None}, EVENTS)


def events_in(model, streams):
    decoder = HmmDecoder(*exported(model))
    return [s[:3] for s in decoder.push(streams) + decoder.finish() if s.label != "background"]


def test_forward_backward_is_the_sum_over_every_path():
    random = np.random.default_rng(0)
    transitions = random_hmm(random, "background", 3).transitions
    scores = random.normal(-500, 2, (11, 3))
    occupancy, counts, likelihood = np.zeros((11, 3)), np.zeros((3, 3)), 0
    for start, end in ((0, 5), (5, 11)):
        paths = [(0, *middle, 2) for middle in product(range(3), repeat=end - start - 2)]
        paths = [path for path in paths if all(transitions[arc] for arc in pairwise(path))]
        logs = [
            scores[range(start, end), path].sum() + np.log(transitions[path[:-1], path[1:]]).sum()
            for path in paths
        ]
        likelihood += logsumexp(logs)
        for path, share in zip(paths, np.exp(logs - logsumexp(logs)), strict=True):
            occupancy[range(start, end), path] += share
            np.add.at(counts, (path[:-1], path[1:]), share)
    got = forward_backward(scores, np.array([0, 5, 11]), transitions)
    for value, wanted in zip(got, (occupancy, counts, likelihood), strict=True):
        np.testing.assert_allclose(value, wanted, atol=1e-6)


def test_baum_welch_raises_the_likelihood_at_every_step():
    random = np.random.default_rng(0)
    examples = [random_streams(random, 60) for _ in range(30)]
    scales = {n: Scale.of(np.vstack([e[n] for e in examples]), 0.001) for n in examples[0]}
    batches, hmm = batches_of(examples, scales, Decoding()), random_hmm(random, "fall", 3)
    likelihoods = []
    for _ in range(8):
        hmm, likelihood = reestimate(hmm, batches, scales)
        likelihoods.append(likelihood)
    assert (np.diff(likelihoods) > 0).all()


def test_events_that_differ_only_in_order_are_told_apart_with_either_stream():
    random = np.random.default_rng(0)
    recordings = [recording(random, video=index % 3 > 0) for index in range(12)]
    model = train_hmms(recordings, HmmRecipe(mixtures=2), seed=0)
    streams = recording(random).streams
    for names in (("sound", "video"), ("sound",), ("video",)):
        assert events_in(model, {name: streams[name] for name in names}) == EVENTS
    again = train_hmms(recordings, HmmRecipe(mixtures=2), seed=0)
    assert (again.hmms["rise"].transitions == model.hmms["rise"].transitions).all()


def test_sizes_follow_the_recipe_as_far_as_the_data_allows():
    random = np.random.default_rng(0)
    recipe = HmmRecipe(mixtures=6, iterations=1, labels={"sink": Size(states=1, mixtures=3)})
    model = train_hmms([recording(random) for _ in range(4)], recipe, seed=0)
    sizes = {
        label: [len(gmm.weights) for gmm in hmm.densities["sound"]]
        for label, hmm in model.hmms.items()
    }
    assert sizes == {"background": [6, 6, 6], "rise": [2, 2, 2], "sink": [3]}
    assert model.hmms["sink"].exit == pytest.approx(1 / 30, rel=0.01)


def test_only_background_may_jump():
    assert (topology("fall", 3) > 0).tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 1]]
    assert (topology("background", 3) > 0).tolist() == [[1, 1, 1], [0, 1, 1], [1, 0, 1]]


def test_spans_fill_the_gaps_and_stay_inside_the_recording():
    segments = [
        (90, 120, "late"),
        (-5, 10, "early"),
        (30, 50, None),
        (40, 60, "a"),
        (200, 210, "b"),
    ]
    assert list(Recording({"x": np.zeros((100, 1))}, segments).spans()) == [
        (0, 10, "early"),
        (10, 30, "background"),
        (40, 60, "a"),
        (60, 90, "background"),
        (90, 100, "late"),
    ]


def test_an_event_of_one_row_and_one_never_seen_on_video_are_learnt():
    random = np.random.default_rng(0)
    blind = recording(random, video=False)
    blind.streams["sound"][200] = 20
    recordings = [Recording(blind.streams, [*EVENTS, (200, 201, "click")]), recording(random)]
    recordings[1].streams["video"][100:120] = np.nan
    model = train_hmms(recordings, HmmRecipe(mixtures=1), seed=0)
    streams = recording(random).streams
    streams["sound"][210:214] = 20
    assert events_in(model, streams) == [*EVENTS, (210, 214, "click")]


def test_a_stream_that_no_recording_has_is_refused():
    with pytest.raises(InputError, match="no recording has any video"):
        train_hmms([recording(np.random.default_rng(0), video=False)], HmmRecipe(), seed=0)


def test_the_bigram_counts_orders_and_rules_none_out():
    bigram = train_bigram([["a", "b", "a"], ["a", "b"]], ["a", "b"])
    np.testing.assert_allclose(bigram, [[1 / 6, 5 / 6], [3 / 4, 1 / 4], [5 / 6, 1 / 6]])
