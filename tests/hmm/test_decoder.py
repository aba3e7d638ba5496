import numpy as np
import pytest
from hmmlearn._hmmc import viterbi as hmmlearn_viterbi
from msgspec.structs import replace

from fallwatch.errors import InputError
from fallwatch.models.hmm import HmmClassifier, HmmDecoder
from fallwatch.models.tables import Tables
from fallwatch_export.convert.fixed_point import convert_hmms
from support.hmms import best_path, dense_graph, emissions, exported, random_model, random_streams


def decode(model, streams, block=10_000, weights=None):
    decoder, segments = HmmDecoder(*exported(model)), []
    for start in range(0, len(next(iter(streams.values()))), block):
        rows = {name: whole[start : start + block] for name, whole in streams.items()}
        segments += decoder.push(rows, weights)
    return segments + decoder.finish()


def test_segments_are_those_of_offline_viterbi():
    settings = {"bigram_weight": 2.0, "insertion_penalty": 1.0, "penalties": {"door": 2.0}}
    same = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        model = random_model(random, lag=200, weights={"sound": 0.7, "video": 1.5}, **settings)
        streams = random_streams(random, 150)
        scores = emissions(model.hmms.values(), streams, model.decoding.weights)
        path, wanted, _ = best_path(model, scores)
        starts, within, between, _ = dense_graph(model)
        peer = hmmlearn_viterbi(np.exp(starts), np.exp(np.maximum(within, between)), scores)
        assert path == peer[1].tolist()
        same += [segment[:3] for segment in decode(model, streams)] == wanted
    assert same >= 28  # rounding can tip a near tie


def test_a_score_is_the_ratio_against_backgrounds_best_path():
    random = np.random.default_rng(0)
    model, streams = random_model(random, lag=200), random_streams(random, 150)
    scores = emissions(model.hmms.values(), streams, {})
    path, _, _ = best_path(model, scores)
    within = dense_graph(model)[1]
    alone, totals = np.zeros(3), [0]
    for row in scores[:, :3]:
        alone = (alone[:, None] + within[:3, :3]).max(0) + row
        totals.append(alone.max())
    for start, end, _, score in decode(model, streams):
        states = path[start:end]
        own = scores[range(start, end), states].sum() + within[states[:-1], states[1:]].sum()
        assert score == pytest.approx(own - (totals[end] - totals[start]), abs=0.1)


@pytest.mark.parametrize("lag", [1, 7, 40])
def test_any_block_size_gives_the_same_segments(lag):
    random = np.random.default_rng(lag)
    model, streams = random_model(random, lag=lag), random_streams(random, 500)
    wanted = decode(model, streams)
    assert len(wanted) > 20
    for block in (1, 3, 10, 101):
        assert decode(model, streams, block) == wanted


def test_every_row_is_decided_within_the_lag():
    random = np.random.default_rng(0)
    decoder, streams = (
        HmmDecoder(*exported(random_model(random, lag=16))),
        random_streams(random, 99),
    )
    for row in range(99):
        decoder.push({name: rows[row : row + 1] for name, rows in streams.items()})
        if row >= 15:
            assert decoder.open_segment.end > row + 1 - 16


def test_wild_rows_leave_no_trace_on_what_follows():
    random = np.random.default_rng(0)
    model, calm = random_model(random), random_streams(random, 400)
    wild = {
        name: np.vstack([random.choice([np.nan, 1e30, -np.inf], (50_000, rows.shape[1])), rows])
        for name, rows in calm.items()
    }
    after = [(a - 50_000, b - 50_000, *rest) for a, b, *rest in decode(model, wild) if a > 50_100]
    assert len(after) > 10
    assert after == [tuple(segment) for segment in decode(model, calm) if segment.start > 100]


def test_a_missing_stream_leaves_the_other_at_its_lone_weight():
    random = np.random.default_rng(0)
    model = random_model(random, weights={"sound": 0.3, "video": 0.7}, lone_weights={"video": 2.0})
    streams = random_streams(random, 200)
    for name, weights in (("sound", {"video": 0}), ("video", {"sound": 0, "video": 2})):
        assert decode(model, {name: streams[name]}) == decode(model, streams, weights=weights)


def test_skipping_ends_what_is_open_and_keeps_the_time():
    random = np.random.default_rng(0)
    model, streams = random_model(random), random_streams(random, 60)
    decoder, wanted = HmmDecoder(*exported(model)), decode(model, streams)
    assert decoder.push(streams) + decoder.skip(40) == wanted
    assert decoder.open_segment is None
    later = [(start + 100, end + 100, *rest) for start, end, *rest in wanted]
    assert decoder.push(streams) + decoder.finish() == later


def test_streams_of_different_lengths_are_refused():
    random = np.random.default_rng(0)
    decoder, streams = HmmDecoder(*exported(random_model(random))), random_streams(random, 9)
    for wrong in ({}, {**streams, "video": streams["video"][:4]}):
        with pytest.raises(ValueError, match="one number of rows"):
            decoder.push(wrong)


def test_the_classifier_scores_each_hmm_from_its_first_state_to_its_last():
    random = np.random.default_rng(0)
    model = random_model(random)
    classifier = HmmClassifier(*exported(model))
    for rows in (4, 30, 250):
        streams, wanted = random_streams(random, rows), []
        for hmm in model.hmms.values():
            scores = emissions([hmm], streams, {})
            scores[-1, :-1] = -np.inf
            wanted.append(hmmlearn_viterbi(np.eye(scores.shape[1])[0], hmm.transitions, scores)[0])
        got = list(classifier.scores(streams).values())
        np.testing.assert_allclose(
            got, wanted - np.max(wanted), atol=0.02 * rows**0.5 + 0.002 * rows
        )
    assert min(classifier.scores(random_streams(random, 1)).values()) > -100


def changed(table, index, value):
    table = table.copy()
    table[index] = value
    return table


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("arcs", lambda t: changed(t, (0, 1), 11)),
        ("arcs", lambda t: changed(t, (0, 0), -1)),
        ("arcs", lambda t: changed(t, (0, 1), 5)),
        ("arcs_q10", lambda t: t[:-1]),
        ("arcs_q10", lambda t: changed(t, 0, 2**31 - 1)),
        ("first_states", lambda t: changed(t, 1, 0)),
        ("first_states", lambda t: changed(t, -1, 2**31 - 1)),
        ("first_states", lambda t: t + 1),
        ("bigram_q10", lambda t: t[:-1]),
        ("exits_q10", lambda t: changed(t, 0, -(2**31))),
        ("sound.ties", lambda t: changed(t, 0, 11)),
        ("sound.ties", lambda t: changed(t, 0, -1)),
        ("sound.starts", lambda t: t[::-1]),
        ("sound.starts", lambda t: t[:0]),
        ("sound.means", lambda t: t[:-1]),
        ("sound.means", lambda t: t.astype(np.int32)),
        ("video.scales", lambda t: -t),
        ("video.peaks_q10", lambda t: changed(t, 0, 2**30)),
        ("video.gain", lambda t: changed(t, 0, np.inf)),
        ("video.centre", lambda t: t[:1]),
    ],
)
def test_a_damaged_table_is_refused_by_name(name, damage):
    spec, files = convert_hmms(random_model(np.random.default_rng(0)))
    with pytest.raises(InputError, match=f"^model: {name}: "):
        HmmDecoder(spec, Tables({**files, name: damage(files[name])}))


@pytest.mark.parametrize("fields", [{"labels": ()}, {"labels": ("a",) * 4}, {"widths": {}}])
def test_a_damaged_spec_is_refused(fields):
    spec, tables = exported(random_model(np.random.default_rng(0)))
    with pytest.raises(InputError, match=next(iter(fields))):
        HmmDecoder(replace(spec, **fields), tables)
