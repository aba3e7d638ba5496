"""Where a model goes wrong: what it confuses, what a stricter threshold costs, its worst errors."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fallwatch.detect.events import FALL, Event
from fallwatch_export.corpus.labels import Span
from fallwatch_export.evaluate.metrics import Tally, aed_tally, coincide, count_falls
from fallwatch_export.evaluate.scores import Outcome, Scorer, score_falls

NOTHING = ""
THRESHOLDS = 30


def confusions(outcomes: Sequence[Outcome], scorer: Scorer) -> Counter[tuple[str, str]]:
    """Counts of (labelled, emitted), paired by AED-ACC's rule; NOTHING where one is lacking.

    A label that the model does not know appears only where it drew an event.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for outcome in outcomes:
        spans, classes = outcome.clip.spans, scorer.classes(outcome.clip)
        events = [event for event in outcome.events if event.label in classes]
        hits = coincide(spans, events)
        same = np.equal.outer(_labels(spans), _labels(events)) & hits
        found = same.any(axis=1)
        explained = found.copy()
        for column in np.flatnonzero(~same.any(axis=0)):
            under = sorted(np.flatnonzero(hits[:, column]), key=lambda row: explained[row])[:1]
            explained[under] = True
            counts[spans[under[0]].label if under else NOTHING, events[column].label] += 1
        for row, span in enumerate(spans):
            if found[row] or (span.label in classes and not explained[row]):
                counts[span.label, span.label if found[row] else NOTHING] += 1
    return counts


def _labels(items: Sequence[Span] | Sequence[Event]) -> np.ndarray:
    return np.array([item.label for item in items], dtype=str)


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    false_per_hour: float
    missed_share: float


def trade_off(outcomes: Sequence[Outcome], scorer: Scorer, falls: bool) -> list[OperatingPoint]:
    """From the model's own threshold upwards, for falls or for every scored class together."""
    scores = [
        event.score
        for outcome in outcomes
        for event in outcome.events
        if (event.label == FALL if falls else event.label in scorer.classes(outcome.clip))
    ]
    if not scores:
        return []
    points = []
    for threshold in np.unique(np.quantile(scores, np.linspace(0, 1, THRESHOLDS), method="lower")):
        kept = [
            replace(o, events=tuple(e for e in o.events if e.score >= threshold)) for o in outcomes
        ]
        if falls:
            counted = score_falls(kept)
            labelled, found, false, hours = (
                counted.labelled,
                counted.found,
                counted.false,
                counted.hours,
            )
        else:
            tally = sum(
                (aed_tally(o.clip.spans, o.events, scorer.classes(o.clip)) for o in kept), Tally()
            )
            labelled, found, false = tally.labelled, tally.found, tally.emitted - tally.correct
            hours = sum(outcome.seconds for outcome in outcomes) / 3600
        if labelled and hours:
            points.append(OperatingPoint(float(threshold), false / hours, 1 - found / labelled))
    return points


@dataclass(frozen=True)
class Mistake:
    outcome: Outcome
    subject: Span | Event  # a span that was missed, or an event that was false


def worst_mistakes(outcomes: Sequence[Outcome], scorer: Scorer, count: int) -> list[Mistake]:
    """Misses and false events in turn: falls first, and the surest false events first."""
    mistakes = [Mistake(o, subject) for o in outcomes for subject in _errors(o, scorer)]
    ranked: list[Mistake] = []
    for falls in (True, False):
        kind = [m for m in mistakes if (m.subject.label == FALL) == falls]
        missed = [m for m in kind if isinstance(m.subject, Span)]
        false = [m for m in kind if isinstance(m.subject, Event)]
        false.sort(key=lambda m: -getattr(m.subject, "score", 0))
        ranked += [m for pair in itertools.zip_longest(missed, false) for m in pair if m]
    return ranked[:count]


def _errors(outcome: Outcome, scorer: Scorer) -> Iterator[Span | Event]:
    falls = count_falls(outcome.clip.spans, outcome.events)
    yield from falls.missed
    yield from falls.false
    for label in sorted(scorer.classes(outcome.clip) - {FALL}):
        spans = [span for span in outcome.clip.spans if span.label == label]
        events = [event for event in outcome.events if event.label == label]
        if spans or events:
            hits = coincide(spans, events)
            yield from (spans[i] for i in np.flatnonzero(~hits.any(axis=1)))
            yield from (events[i] for i in np.flatnonzero(~hits.any(axis=0)))
