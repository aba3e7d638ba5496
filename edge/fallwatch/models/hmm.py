"""Event HMMs over one or more streams of feature rows, joined by a bigram."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from fallwatch._native import ffi, lib
from fallwatch.detect.events import BACKGROUND
from fallwatch.models.decoder import MAX_PUSH_ROWS, Graph, Segment, Viterbi
from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import NATS_PER_Q10, Rows, bounded, run_starts
from fallwatch.models.tables import Tables

MAX_LABELS = 256
MAX_STATES = 4096
MAX_LAG = 2000
MAX_WEIGHT = 4
MAX_PENALTY = 10_000

Weight = Annotated[float, msgspec.Meta(ge=0, le=MAX_WEIGHT)]
Penalty = Annotated[float, msgspec.Meta(ge=-MAX_PENALTY, le=MAX_PENALTY)]
Streams = Mapping[str, Rows | None]


class Decoding(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Settings that can be changed without training again."""

    lag: Annotated[int, msgspec.Meta(ge=1, le=MAX_LAG)] = 100  # rows
    bigram_weight: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 1.0
    insertion_penalty: Penalty = 0.0  # nats, for entering any label but background
    penalties: dict[str, Penalty] = {}  # by label, on top of that
    weights: dict[str, Weight] = {}  # by stream, when all are present; 1 if not given
    lone_weights: dict[str, Weight] = {}  # when another stream is missing; 1 if not given


class HmmSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    labels: tuple[str, ...]
    widths: dict[str, int]  # by stream
    decoding: Decoding


class HmmDecoder:
    """Turns rows into segments, background's among them. Any block size gives the same ones."""

    def __init__(self, spec: HmmSpec, tables: Tables) -> None:
        if not 0 < len(spec.widths) <= lib.FW_MAX_STREAMS:
            tables.refuse("widths", f"must name 1 to {lib.FW_MAX_STREAMS} streams")
        self._gmms = {name: Gmms(tables.under(name), width) for name, width in spec.widths.items()}
        self._stages = [
            (name, gmms, ffi.new("int32_t[]", MAX_PUSH_ROWS * gmms.densities))
            for name, gmms in self._gmms.items()
        ]
        self._scores = ffi.new("int32_t *[]", [scores for *_, scores in self._stages])
        self._used = ffi.new("int32_t[]", len(self._stages))
        self._weights = self._fixed(spec.decoding.weights)
        self._lone_weights = self._fixed(spec.decoding.lone_weights)
        densities = {name: gmms.densities for name, gmms in self._gmms.items()}
        self._viterbi = self._viterbi_over(load_graph(spec, tables, densities), spec.decoding)

    def _viterbi_over(self, graph: Graph, decoding: Decoding) -> Viterbi:
        return Viterbi(graph, decoding.lag)

    def push(self, streams: Streams, weights: Mapping[str, float] | None = None) -> list[Segment]:
        """Takes as many rows of each stream that is present; `weights` replace the model's."""
        counts = [len(rows) for name in self._gmms if (rows := streams.get(name)) is not None]
        if not counts or counts.count(counts[0]) < len(counts):
            raise ValueError(f"{list(self._gmms)} must bring one number of rows, not {counts}")
        if counts[0] > MAX_PUSH_ROWS:
            return self._push_in_pieces(streams, weights, counts[0])
        if weights is not None:
            wanted = self._fixed(weights)
        else:
            wanted = self._weights if len(counts) == len(self._gmms) else self._lone_weights
        for index, (name, gmms, scores) in enumerate(self._stages):
            rows = streams.get(name)
            self._used[index] = 0 if rows is None else wanted[index]
            if rows is not None and wanted[index]:
                gmms.score_into(rows, scores)
        return self._viterbi.push(self._scores, self._used, counts[0])

    def skip(self, rows: int) -> list[Segment]:
        """Lets rows pass with no stream at all, which ends whatever is open."""
        return self._viterbi.finish(rows)

    def finish(self) -> list[Segment]:
        return self._viterbi.finish()

    @property
    def open_segment(self) -> Segment | None:
        """The decided rows of the segment that has not yet ended."""
        return self._viterbi.open_segment

    def _push_in_pieces(
        self, streams: Streams, weights: Mapping[str, float] | None, count: int
    ) -> list[Segment]:
        segments = []
        for start in range(0, count, MAX_PUSH_ROWS):
            rows = slice(start, start + MAX_PUSH_ROWS)
            piece = {name: block[rows] for name, block in streams.items() if block is not None}
            segments += self.push(piece, weights)
        return segments

    def _fixed(self, weights: Mapping[str, float]) -> list[int]:
        limited = (min(max(weights.get(name, 1.0), 0), MAX_WEIGHT) for name in self._gmms)
        return [round(weight * lib.FW_UNIT_WEIGHT) for weight in limited]


class HmmClassifier(HmmDecoder):
    """Scores cut segments: each HMM from its first state to its last, with no bigram."""

    def _viterbi_over(self, graph: Graph, decoding: Decoding) -> Viterbi:
        self._labels = graph.labels
        self._fewest_rows = _rows_to_cross(graph)
        apart = np.full_like(graph.follows_q10, -np.inf)
        return Viterbi(replace(graph, starts_q10=np.zeros(len(apart)), follows_q10=apart), 1)

    def scores(
        self, streams: Streams, weights: Mapping[str, float] | None = None
    ) -> dict[str, float]:
        """Each label's log-likelihood less the best one's, in nats."""
        present = {name: rows for name, rows in streams.items() if rows is not None}
        repeats = -(-self._fewest_rows // min(map(len, present.values())))
        self.push({name: rows.repeat(repeats, 0) for name, rows in present.items()}, weights)
        scores = self._viterbi.end_scores()
        self.finish()
        return {label: s - max(scores) for label, s in zip(self._labels, scores, strict=True)}


def _rows_to_cross(graph: Graph) -> int:
    """The fewest rows in which every HMM can reach its last state."""
    reached, rows = graph.first_states[:-1], 1
    while rows < lib.FW_MAX_OFFSET and not np.isin(graph.first_states[1:] - 1, reached).all():
        reached, rows = graph.arcs[np.isin(graph.arcs[:, 0], reached), 1], rows + 1
    return rows


def load_graph(spec: HmmSpec, tables: Tables, densities: Mapping[str, int]) -> Graph:
    """Checks the tables against each stream's number of densities, and applies the penalties."""
    labels, decoding = spec.labels, spec.decoding
    if not 0 < len(labels) <= MAX_LABELS or len(set(labels)) < len(labels):
        tables.refuse("labels", f"must be 1 to {MAX_LABELS} different names")
    if not 0 < decoding.lag <= MAX_LAG:
        tables.refuse("lag", f"must be 1 to {MAX_LAG} rows")
    first_states = run_starts(tables, "first_states", len(labels), lib.FW_MAX_OFFSET)
    states = int(first_states[-1])
    if states > MAX_STATES:
        tables.refuse("first_states", f"has more than {MAX_STATES} states")
    arcs = bounded(tables, "arcs", np.int32, (None, 2), range(states))
    owners = np.searchsorted(first_states, arcs, "right")
    if (owners[:, 0] != owners[:, 1]).any():
        tables.refuse("arcs", "an arc leaves its HMM")

    def logs(name: str, *shape: int) -> np.ndarray:
        return bounded(tables, name, np.int32, shape, range(-lib.FW_MAX_ARC_Q10, 1)).astype(float)

    penalties = [
        decoding.penalties.get(label, 0) + decoding.insertion_penalty * (label != BACKGROUND)
        for label in labels
    ]
    # The last row is the start of a recording.
    entries = decoding.bigram_weight * logs("bigram_q10", len(labels) + 1, len(labels))
    entries -= np.array(penalties) / NATS_PER_Q10
    follows = logs("exits_q10", len(labels))[:, None] + entries[:-1]
    if BACKGROUND in labels:
        follows[labels.index(BACKGROUND), labels.index(BACKGROUND)] = -np.inf
    return Graph(
        labels=labels,
        first_states=first_states,
        arcs=arcs,
        arcs_q10=logs("arcs_q10", len(arcs)),
        starts_q10=entries[-1],
        follows_q10=follows,
        ties=[
            bounded(tables.under(name), "ties", np.int32, (states,), range(count))
            for name, count in densities.items()
        ],
        densities=list(densities.values()),
    )
