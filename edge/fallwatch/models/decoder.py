"""Online Viterbi over HMMs joined end to start. native/api/viterbi.h gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.detect.events import BACKGROUND
from fallwatch.models import kernels
from fallwatch.models.kernels import NATS_PER_Q10, padded

MAX_PUSH_ROWS = 100


class Segment(NamedTuple):
    """Rows from `start` up to `end`.

    `score` is a log-likelihood ratio in nats over those rows: the label's HMM against
    background's best path (against the best of all paths in a model without background).
    """

    start: int
    end: int
    label: str
    score: float


@dataclass(frozen=True)
class Graph:
    """Checked tables. Each HMM is entered at its first state and left from its last.

    Log probabilities are in Q10; -inf is impossible.
    """

    labels: tuple[str, ...]
    first_states: NDArray[np.int32]  # one a label, then the number of states
    arcs: NDArray[np.int32]  # (from, to), inside one HMM
    arcs_q10: NDArray[np.float64]
    starts_q10: NDArray[np.float64]  # one a label
    follows_q10: NDArray[np.float64]  # (label left, label entered)
    ties: Sequence[NDArray[np.int32]]  # for each stream, each state's density
    densities: Sequence[int]  # for each stream


class Viterbi:
    """Decides each row at most `lag` rows after it came. Not for two threads at once."""

    def __init__(self, graph: Graph, lag: int) -> None:
        self._labels = graph.labels
        self._last_states = graph.first_states[1:] - 1
        self._memory = memory = kernels.Memory()
        lanes, margin = padded(int(graph.first_states[-1])), lib.FW_MAX_OFFSET
        self._decided = ffi.new("struct fw_segment[]", lag + MAX_PUSH_ROWS)
        self._viterbi = ffi.new(
            "struct fw_viterbi *",
            {
                "path": kernels.usable_paths()[kernels.path_name()],
                "graph": _laid_out(graph, memory),
                "lag": lag,
                "scores_q10": memory.zeros(lanes + 2 * margin) + margin,
                "rival_scores_q10": memory.zeros(lanes + 2 * margin) + margin,
                "best_q10": memory.zeros(lanes),
                "choices": memory.zeros(lag * lanes),
                "emissions_q10": memory.zeros(lag * lanes),
                "rival_gains_q10": memory.zeros(lag),
                "trail": memory.zeros(lag),
                "decided": self._decided,
            },
        )

    def push(self, scores_q10: Any, weights: Any, count: int) -> list[Segment]:
        """Takes each stream's C array of scores, for up to MAX_PUSH_ROWS rows, and its weight."""
        if count > MAX_PUSH_ROWS:
            raise ValueError(f"{count} rows are more than {MAX_PUSH_ROWS}")
        decided = lib.fw_viterbi_push(self._viterbi, scores_q10, weights, count)
        return self._segments(decided) if decided else []

    def finish(self, skipped_rows: int = 0) -> list[Segment]:
        """Decides every row. The next push starts a new path, `skipped_rows` later."""
        segments = self._segments(lib.fw_viterbi_finish(self._viterbi))
        self._viterbi.open.start = self._viterbi.open.end = self._viterbi.open.end + skipped_rows
        return segments

    @property
    def open_segment(self) -> Segment | None:
        """The decided rows of the segment that has not yet ended."""
        segment = self._segment(self._viterbi.open)
        return segment if segment.end > segment.start else None

    def end_scores(self) -> list[float]:
        """For each label, how far the best path to its last state lies below the best, in nats."""
        return [self._viterbi.scores_q10[state] * NATS_PER_Q10 for state in self._last_states]

    def _segments(self, count: int) -> list[Segment]:
        return [self._segment(self._decided[index]) for index in range(count)]

    def _segment(self, found: Any) -> Segment:
        label = self._labels[found.label]
        return Segment(found.start, found.end, label, found.ratio_q10 * NATS_PER_Q10)


def _laid_out(graph: Graph, memory: kernels.Memory) -> dict[str, Any]:
    firsts, states = graph.first_states[:-1], int(graph.first_states[-1])
    sizes, lanes = np.diff(graph.first_states), padded(states)
    sources, targets = graph.arcs.T
    offsets, diagonal_of = np.unique(targets - sources, return_inverse=True)
    arcs = np.full((len(offsets) + len(firsts), lanes), -np.inf)
    arcs[diagonal_of, targets] = graph.arcs_q10
    arcs[len(offsets) :, firsts] = graph.follows_q10
    starts = np.full(lanes, -np.inf)
    starts[firsts] = graph.starts_q10
    first_rival, rivals = 0, 0
    if BACKGROUND in graph.labels:
        background = graph.labels.index(BACKGROUND)
        first_rival, rivals = firsts[background], sizes[background]
    return {
        "states": states,
        "padded": lanes,
        "labels": len(firsts),
        "diagonals": len(offsets),
        "streams": len(graph.ties),
        "first_rival": first_rival,
        "rivals": rivals,
        "densities": memory.hold(np.array(graph.densities, np.int32)),
        "ties": memory.hold(np.pad(np.array(graph.ties), ((0, 0), (0, lanes - states)))),
        "label_of": memory.hold(np.repeat(np.arange(len(firsts), dtype=np.int32), sizes)),
        "last_states": memory.hold(graph.first_states[1:] - 1),
        "offsets": memory.hold(offsets),
        "starts_q10": memory.hold(_saturated(starts)),
        "arcs_q10": memory.hold(_saturated(arcs)),
    }


def _saturated(logs_q10: NDArray[np.float64]) -> NDArray[np.int32]:
    limited = logs_q10.clip(-lib.FW_MAX_ARC_Q10, lib.FW_MAX_ARC_Q10).round()
    return np.where(logs_q10 > -np.inf, limited, lib.FW_IMPOSSIBLE_Q10).astype(np.int32)
