"""One label's HMM, and its re-estimation from that label's examples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.hmm import Decoding
from fallwatch.models.kernels import Rows
from fallwatch_export.train.gmm import CHUNK_ROWS, EmStep, Floats, Gmm, Scale

# Added to the count of every transition that the topology allows, so that none dies out.
PRIOR_COUNT = 0.1

# The rows of one labelled segment, by stream. A missing row is NaN.
Example = Mapping[str, Rows]


@dataclass(frozen=True)
class Hmm:
    """Entered at its first state; left from its last, with what that row of `transitions` lacks."""

    transitions: Floats
    densities: dict[str, list[Gmm]]  # by stream
    ties: dict[str, NDArray[np.intp]]  # by stream: each state's density

    @property
    def exit(self) -> float:
        return 1 - float(self.transitions[-1].sum())


@dataclass(frozen=True)
class Batch:
    """Whole examples, end to end."""

    bounds: NDArray[np.int64]
    expanded: dict[str, Rows]  # by stream; a missing row is all zeros, so it counts for nothing
    weights: dict[str, Rows]  # by stream, one a row


def batches_of(
    examples: Sequence[Example], scales: Mapping[str, Scale], decoding: Decoding
) -> list[Batch]:
    return [_batch(run, scales, decoding) for run in _runs(examples)]


def length_of(example: Example) -> int:
    return len(next(iter(example.values())))


def _runs(examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
    start = rows = 0
    for end, example in enumerate(examples, 1):
        rows += length_of(example)
        if rows >= CHUNK_ROWS or end == len(examples):
            yield examples[start:end]
            start, rows = end, 0


def _batch(examples: Sequence[Example], scales: Mapping[str, Scale], decoding: Decoding) -> Batch:
    expanded, present = {}, {}
    for name, scale in scales.items():
        rows = np.concatenate([example[name] for example in examples])
        present[name] = np.isfinite(rows).all(1)
        expanded[name] = scale.expand(rows)
        expanded[name][~present[name]] = 0
    together = np.all(list(present.values()), 0)
    weights = {
        name: np.where(together, decoding.weights.get(name, 1), decoding.lone_weights.get(name, 1))
        for name in scales
    }
    return Batch(
        np.cumsum([0, *map(length_of, examples)]),
        expanded,
        {name: (weights[name] * present[name]).astype(np.float32) for name in scales},
    )


def reestimate(
    hmm: Hmm, batches: Sequence[Batch], scales: Mapping[str, Scale], evenly: bool = False
) -> tuple[Hmm, float]:
    """One step of Baum-Welch, and the log-likelihood before it.

    `evenly` deals each example's rows out to the states in order instead, as a start.
    """
    # numba takes over a second to import, which reading a recipe should not cost.
    from fallwatch_export.train.forward_backward import forward_backward

    states = len(hmm.transitions)
    steps = {name: EmStep(gmms, scales[name]) for name, gmms in hmm.densities.items()}
    owners = {
        name: np.eye(len(gmms), dtype=np.float32)[:, hmm.ties[name]]
        for name, gmms in hmm.densities.items()
    }
    counts, likelihood, examples = PRIOR_COUNT * (hmm.transitions > 0), 0.0, 0
    for batch in batches:
        emissions = np.zeros((batch.bounds[-1], states))
        for name, step in steps.items():
            emissions += (step.score(batch.expanded[name]) * batch.weights[name])[hmm.ties[name]].T
        if evenly:
            emissions = _even_emissions(batch.bounds, states)
        occupancy, taken, fit = forward_backward(emissions, batch.bounds, hmm.transitions)
        for name, step in steps.items():
            step.gather(owners[name] @ occupancy.T)
        counts += taken
        likelihood += fit
        examples += len(batch.bounds) - 1
    leaving = counts.sum(1, keepdims=True)
    leaving[-1] += examples
    densities = {name: step.update() for name, step in steps.items()}
    updated = replace(hmm, transitions=counts / leaving, densities=densities)
    return updated, likelihood + examples * np.log(hmm.exit)


def _even_emissions(bounds: NDArray[np.int64], states: int) -> Floats:
    dealt = np.concatenate([np.arange(rows) * states // rows for rows in np.diff(bounds)])
    return np.where(dealt[:, None] == np.arange(states), 0, -np.inf)
