"""Small HMMs for tests, and float64 references that share no code with the kernels."""

from itertools import pairwise

import numpy as np
from scipy.special import logsumexp

from fallwatch.models.hmm import Decoding
from fallwatch.models.tables import Tables
from fallwatch_export.convert.fixed_point import convert_hmms
from fallwatch_export.train.baum_welch import Hmm
from fallwatch_export.train.gmm import Gmm
from fallwatch_export.train.hmm import HmmSet, topology

WIDTHS = {"sound": 5, "video": 2}


def random_gmm(random, mixtures, width):
    return Gmm(
        random.dirichlet(np.full(mixtures, 5.0)),
        random.normal(size=(mixtures, width)),
        random.uniform(0.3, 2, (mixtures, width)),
    )


def random_hmm(random, label, states, widths=WIDTHS):
    transitions = topology(label, states) * random.uniform(0.3, 1, (states, states))
    transitions += np.eye(states)
    transitions /= transitions.sum(1, keepdims=True)
    transitions[-1] *= random.uniform(0.6, 0.9)
    return Hmm(
        transitions,
        {name: [random_gmm(random, 2, w) for _ in range(states)] for name, w in widths.items()},
        {name: np.arange(states) for name in widths},
    )


def random_model(random, **decoding):
    sizes = {"background": 3, "door": 1, "fall": 3, "steps": 4}
    hmms = {label: random_hmm(random, label, states) for label, states in sizes.items()}
    return HmmSet(hmms, random.dirichlet(np.ones(4), 5), Decoding(**decoding))


def random_streams(random, rows):
    """Rows that linger, as features do."""
    return {
        name: random.normal(size=(rows, width)).repeat(4, 0)[:rows].astype(np.float32)
        + random.normal(0, 0.3, (rows, width)).astype(np.float32)
        for name, width in WIDTHS.items()
    }


def exported(model):
    spec, files = convert_hmms(model)
    return spec, Tables(files)


def log_densities(gmms, rows):
    """(rows, GMMs)"""
    rows = rows.astype(np.float64)
    columns = []
    for gmm in gmms:
        distances = ((rows[:, None] - gmm.means) ** 2 / gmm.variances).sum(2)
        terms = np.log(gmm.weights) - (distances + np.log(2 * np.pi * gmm.variances).sum(1)) / 2
        columns.append(logsumexp(terms, 1))
    return np.stack(columns, 1)


def emissions(hmms, streams, weights):
    """(rows, the states of all `hmms`)"""
    return sum(
        weights.get(name, 1)
        * np.hstack([log_densities(h.densities[name], rows)[:, h.ties[name]] for h in hmms])
        for name, rows in streams.items()
    )


def dense_graph(model):
    """The log start vector, the arcs within HMMs and between them, and each state's label."""
    labels, hmms, decoding = list(model.hmms), list(model.hmms.values()), model.decoding
    bounds = np.cumsum([0, *(len(hmm.transitions) for hmm in hmms)])
    within, between = np.full((2, bounds[-1], bounds[-1]), -np.inf)
    starts = np.full(bounds[-1], -np.inf)
    penalties = [
        decoding.penalties.get(label, 0) + decoding.insertion_penalty * (label != "background")
        for label in labels
    ]
    entries = decoding.bigram_weight * np.log(model.bigram) - penalties
    starts[bounds[:-1]] = entries[-1]
    for index, (hmm, (first, end)) in enumerate(zip(hmms, pairwise(bounds), strict=True)):
        with np.errstate(divide="ignore"):
            within[first:end, first:end] = np.log(hmm.transitions)
        between[end - 1, bounds[:-1]] = np.log(hmm.exit) + entries[index]
        if labels[index] == "background":
            between[end - 1, first] = -np.inf
    return starts, within, between, np.repeat(labels, np.diff(bounds))


def best_path(model, scores):
    """Offline Viterbi: the states, the (start, end, label) segments, and every state's score."""
    starts, within, between, label_of = dense_graph(model)
    arcs = np.maximum(within, between)
    trellis, sources = [starts + scores[0]], []
    for row in scores[1:]:
        ways = trellis[-1][:, None] + arcs
        sources.append(ways.argmax(0))
        trellis.append(ways.max(0) + row)
    path = [trellis[-1].argmax()]
    for source in reversed(sources):
        path.append(source[path[-1]])
    path.reverse()
    cuts = [row for row, arc in enumerate(pairwise(path), 1) if between[arc] > within[arc]]
    segments = [(a, b, label_of[path[a]]) for a, b in pairwise([0, *cuts, len(path)])]
    return path, segments, np.array(trellis)
