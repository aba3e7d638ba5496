"""Online Viterbi in blocks of 100 ms beside hmmlearn's, on the event graphs."""

import os
from unittest import mock

import numpy as np
from fallwatch._native import ffi, lib
from hmmlearn._hmmc import viterbi as hmmlearn_viterbi
from hmmlearn.base import BaseHMM

from fallwatch.detect.events import BACKGROUND
from fallwatch.models.decoder import Graph, Viterbi
from fallwatch.models.hmm import Decoding, load_graph
from fallwatch.models.kernels import NATS_PER_Q10, PATH_VARIABLE, usable_paths
from fallwatch.models.tables import Tables
from fallwatch_export.convert.fixed_point import convert_hmms
from fallwatch_export.train.baum_welch import Hmm
from fallwatch_export.train.coupled import product_of
from fallwatch_export.train.gmm import Gmm
from fallwatch_export.train.hmm import HmmSet, topology
from timing import best_times

ROWS, BLOCK_ROWS, EVENT_ROWS = 6000, 10, 60
KERNEL = "its private C function"
# Name: labels, states of each, and whether it is a product of two chains.
GRAPHS = {
    "a fall and background": (2, 3, False),
    "the same, coupled": (2, 4, True),
    "ten single-state sounds (thesis 2.6)": (10, 1, False),
    "the sensor's sounds (home-hearing)": (11, 3, False),
    "fourteen events (thesis 2.5)": (14, 3, False),
    "twelve coupled events (thesis 4.3)": (12, 4, True),
}


class Scored(BaseHMM):
    """hmmlearn's public interface, over rows that are already log-likelihoods."""

    def _compute_log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        return rows


def graph_of(labels: int, states: int, coupled: bool) -> Graph:
    hmms, streams = {}, ("sound", "video") if coupled else ("sound",)
    densities = {
        name: [Gmm(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))] * states for name in streams
    }
    for label in (BACKGROUND, *map(str, range(1, labels))):
        hmm = Hmm(topology(label, states), densities, dict.fromkeys(streams, np.arange(states)))
        hmms[label] = product_of(hmm, hmm) if coupled else hmm
    spec, files = convert_hmms(HmmSet(hmms, np.full((labels + 1, labels), 1 / labels), Decoding()))
    return load_graph(spec, Tables(files), dict.fromkeys(streams, labels * states))


def dense(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    states, firsts = graph.first_states[-1], graph.first_states[:-1]
    starts, arcs = np.full(states, -np.inf), np.full((states, states), -np.inf)
    starts[firsts] = graph.starts_q10
    arcs[np.ix_(graph.first_states[1:] - 1, firsts)] = graph.follows_q10
    np.maximum.at(arcs, tuple(graph.arcs.T), graph.arcs_q10)
    return np.exp(starts * NATS_PER_Q10), np.exp(arcs * NATS_PER_Q10)


def time_graph(name: str, labels: int, states: int, coupled: bool) -> None:
    graph, random = graph_of(labels, states, coupled), np.random.default_rng(0)
    # Each event in turn passes through its states, with background between them.
    events = random.integers(labels, size=ROWS // EVENT_ROWS)
    events[::2] = 0
    density_at = (
        events.repeat(EVENT_ROWS) * states + np.arange(ROWS) % EVENT_ROWS * states // EVENT_ROWS
    )
    streams = random.integers(-4000, 0, (len(graph.ties), ROWS, labels * states), np.int32)
    streams[:, range(ROWS), density_at] += 8000
    emissions = sum(s[:, ties] for s, ties in zip(streams, graph.ties, strict=True)) * NATS_PER_Q10
    emissions = np.ascontiguousarray(emissions)
    starts, arcs = dense(graph)
    pieces = np.split(emissions, ROWS // BLOCK_ROWS)
    blocks = [
        ffi.new("int32_t *[]", [ffi.from_buffer("int32_t[]", stream[row:]) for stream in streams])
        for row in range(0, ROWS, BLOCK_ROWS)
    ]
    weights = ffi.new("int32_t[]", [lib.FW_UNIT_WEIGHT] * len(streams))

    peer = Scored(len(starts))
    peer.startprob_, peer.transmat_ = starts / starts.sum(), arcs / arcs.sum(1, keepdims=True)
    work = {
        "hmmlearn's decode": lambda: [peer.decode(piece) for piece in pieces],
        KERNEL: lambda: [hmmlearn_viterbi(starts, arcs, piece) for piece in pieces],
        "the same, all at once": lambda: hmmlearn_viterbi(starts, arcs, emissions),
    }
    for path in usable_paths():
        with mock.patch.dict(os.environ, {PATH_VARIABLE: path}):
            push = Viterbi(graph, Decoding().lag).push
        work[path] = lambda push=push: [push(block, weights, BLOCK_ROWS) for block in blocks]
    work["our call, with no rows"] = lambda: [push(block, weights, 0) for block in blocks]
    times = best_times(work)
    print(f"\nViterbi, {name}: {len(starts)} states")
    for key, seconds in times.items():
        print(f"  {key:24}{seconds / ROWS * 1e6:8.3f} us a row {times[KERNEL] / seconds:7.2f}x")


if __name__ == "__main__":
    for name, shape in GRAPHS.items():
        time_graph(name, *shape)
