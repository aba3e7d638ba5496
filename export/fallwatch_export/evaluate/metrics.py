"""Matches one recording's events to its labels. Add the results up over recordings."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from fallwatch.detect.events import FALL, Event
from fallwatch_export.corpus.labels import Span

FALL_GRACE_SECONDS = 3.0
# DCASE's tolerances: the collar at both ends, or at the end a share of the event's length.
COLLAR_SECONDS = 0.2
END_SHARE = 0.5
ROUNDING = 1e-9


@dataclass(frozen=True)
class Tally:
    """`found` of the `labelled` events were detected; `correct` of the `emitted` were right."""

    labelled: int = 0
    found: int = 0
    emitted: int = 0
    correct: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.labelled + other.labelled,
            self.found + other.found,
            self.emitted + other.emitted,
            self.correct + other.correct,
        )

    @property
    def precision(self) -> float | None:
        return self.correct / self.emitted if self.emitted else None

    @property
    def recall(self) -> float | None:
        return self.found / self.labelled if self.labelled else None

    @property
    def f(self) -> float | None:
        """None only if there was nothing to find and nothing was emitted."""
        if not (self.labelled or self.emitted):
            return None
        precision, recall = self.precision or 0.0, self.recall or 0.0
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def aed_tally(spans: Sequence[Span], events: Sequence[Event], labels: Collection[str]) -> Tally:
    """Counts for AED-ACC, which is their `f`: the centre of either must lie within the other."""
    total = Tally()
    for label_spans, label_events in _by_label(spans, events, labels):
        hits = coincide(label_spans, label_events)
        found, correct = int(hits.any(axis=1).sum()), int(hits.any(axis=0).sum())
        total += Tally(len(label_spans), found, len(label_events), correct)
    return total


def event_tally(spans: Sequence[Span], events: Sequence[Event], labels: Collection[str]) -> Tally:
    """Counts for the event-based F of DCASE, one to one. A class with no times is left out."""
    total = Tally()
    for label_spans, label_events in _by_label(spans, events, labels):
        if any(span.start is None for span in label_spans):
            continue
        (start, end), (event_start, event_end) = _bounds(label_spans), _bounds(label_events)
        end_collar = np.maximum(COLLAR_SECONDS, END_SHARE * (end - start))
        close = np.abs(start[:, None] - event_start) <= COLLAR_SECONDS
        close &= np.abs(end[:, None] - event_end) <= end_collar[:, None]
        pairs = int((maximum_bipartite_matching(csr_array(close)) >= 0).sum()) if close.any() else 0
        total += Tally(len(label_spans), pairs, len(label_events), pairs)
    return total


def coincide(spans: Sequence[Span], events: Sequence[Event]) -> np.ndarray:
    """AED-ACC's test, labels aside, for each span (rows) and event. No times means anywhere."""
    start, end = _bounds(spans)[:, :, None]
    event_start, event_end = _bounds(events)
    centre, event_centre = (start + end) / 2, (event_start + event_end) / 2
    return ((start <= event_centre) & (event_centre <= end)) | (
        (event_start <= centre) & (centre <= event_end)
    )


@dataclass(frozen=True)
class FallCount:
    found: tuple[tuple[Span, Event], ...]
    missed: tuple[Span, ...]
    false: tuple[Event, ...]

    @property
    def delays(self) -> list[float]:
        """From the label's end to the emission, for the falls that have times."""
        return [event.emitted - span.end for span, event in self.found if span.end is not None]


def count_falls(spans: Sequence[Span], events: Sequence[Event]) -> FallCount:
    """A fall is found by the first `fall` emitted in its window. Every other `fall` is false."""
    # Serving the window that closes first finds as many falls as any pairing can.
    waiting = sorted((s for s in spans if s.label == FALL), key=lambda s: fall_window(s)[::-1])
    found, false = [], []
    for event in sorted((e for e in events if e.label == FALL), key=lambda e: e.emitted):
        for span in waiting:
            opens, closes = fall_window(span)
            if opens - ROUNDING <= event.emitted <= closes + ROUNDING:
                found.append((span, event))
                waiting.remove(span)
                break
        else:
            false.append(event)
    return FallCount(tuple(found), tuple(waiting), tuple(false))


def fall_window(span: Span) -> tuple[float, float]:
    if span.start is None or span.end is None:
        return 0.0, math.inf
    return span.start, span.end + FALL_GRACE_SECONDS


def seconds_clear_of_falls(spans: Sequence[Span], seconds: float) -> float:
    """How much of a recording lies outside every fall's window: the time behind a false rate."""
    clear, reached = 0.0, 0.0
    for opens, closes in sorted(fall_window(span) for span in spans if span.label == FALL):
        clear += max(min(opens, seconds) - reached, 0)
        reached = max(reached, closes)
    return clear + max(seconds - reached, 0)


def _by_label(
    spans: Sequence[Span], events: Sequence[Event], labels: Collection[str]
) -> list[tuple[list[Span], list[Event]]]:
    present = ({span.label for span in spans} | {event.label for event in events}) & set(labels)
    return [
        ([s for s in spans if s.label == label], [e for e in events if e.label == label])
        for label in present
    ]


def _bounds(items: Sequence[Span] | Sequence[Event]) -> np.ndarray:
    times = [(0, math.inf) if item.start is None else (item.start, item.end) for item in items]
    return np.array(times, dtype=float).reshape(-1, 2).T
