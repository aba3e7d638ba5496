"""Adds up what happened on each clip. docs/training.md explains every key."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from fallwatch.detect.events import BACKGROUND, FALL, GOT_UP, ON_FLOOR, POSSIBLE_FALL, Event
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.splits import Group, group_of
from fallwatch_export.evaluate.alarms import Raised
from fallwatch_export.evaluate.intervals import (
    Interval,
    bootstrap_interval,
    rate_interval,
    share_interval,
)
from fallwatch_export.evaluate.metrics import (
    Tally,
    aed_tally,
    count_falls,
    event_tally,
    seconds_clear_of_falls,
)

# These describe the room's state. No label file is expected to have them.
NOT_CLASSES = frozenset({BACKGROUND, GOT_UP, ON_FLOOR, POSSIBLE_FALL})


@dataclass(frozen=True)
class Outcome:
    """What a model emitted for a clip of `seconds`, tail not counted."""

    clip: Clip
    seconds: float
    events: tuple[Event, ...]
    raised: tuple[Raised, ...] = ()


class Delay(msgspec.Struct):
    median: float
    p95: float
    longest: float


class Falls(msgspec.Struct):
    labelled: int
    found: int
    found_interval: Interval | None
    clips_without_falls: int
    clips_flagged: int
    flagged_interval: Interval | None
    false: int
    hours: float
    false_per_hour: float | None
    false_per_hour_interval: Interval | None
    delay: Delay | None


class Incidents(msgspec.Struct):
    questions: Falls
    alarms: Falls
    long_lies_after_falls: int


class ClassScore(msgspec.Struct):
    labelled: int
    found: int
    emitted: int
    correct: int
    precision: float | None
    recall: float | None
    aed_acc: float | None
    event_f: float | None


class Scores(msgspec.Struct):
    clips: int
    hours: float
    falls: Falls
    incidents: Incidents | None
    aed_acc: float | None
    aed_acc_interval: Interval | None
    event_f: float | None
    classes: dict[str, ClassScore]
    unscored: dict[str, int]


class Scorer:
    """Scores the classes that both the model and the labels know.

    Labels say nothing about a class that they never use: a step in a clip labelled only for
    falls is neither right nor wrong. Label files in one folder are taken to use the same classes.
    """

    def __init__(
        self, claimed: Collection[str], clips: Iterable[Clip], incidents: bool = False
    ) -> None:
        self._incidents = incidents
        classes = set(claimed) - NOT_CLASSES
        self._classes: dict[Path, set[str]] = defaultdict(lambda: classes & {FALL})
        for clip in clips:
            self._classes[clip.source.parent] |= classes & {span.label for span in clip.spans}

    def classes(self, clip: Clip) -> set[str]:
        return self._classes[clip.source.parent]

    def score(self, outcomes: Sequence[Outcome]) -> Scores:
        aed: dict[str, Tally] = defaultdict(Tally)
        timed: dict[str, Tally] = defaultdict(Tally)
        unscored: Counter[str] = Counter()
        by_clip = []
        for outcome in outcomes:
            spans, events, classes = outcome.clip.spans, outcome.events, self.classes(outcome.clip)
            unscored.update(event.label for event in events if event.label not in classes)
            by_clip.append(astuple(aed_tally(spans, events, classes)))
            for label in classes & {*(s.label for s in spans), *(e.label for e in events)}:
                aed[label] += aed_tally(spans, events, [label])
                timed[label] += event_tally(spans, events, [label])
        # With no times to match, event-based F would count only mistakes.
        timed = {
            label: tally
            for label, tally in timed.items()
            if tally.labelled or not aed[label].labelled
        }
        timed_total = sum(timed.values(), Tally())
        return Scores(
            clips=len(outcomes),
            hours=sum(outcome.seconds for outcome in outcomes) / 3600,
            falls=score_falls(outcomes),
            incidents=score_incidents(outcomes) if self._incidents else None,
            aed_acc=sum(aed.values(), Tally()).f,
            aed_acc_interval=bootstrap_interval(np.array(by_clip), lambda sums: Tally(*sums).f),
            event_f=timed_total.f if timed_total.labelled else None,
            classes={label: _class_score(aed[label], timed.get(label)) for label in sorted(aed)},
            unscored=dict(sorted(unscored.items())),
        )


def score_falls(outcomes: Sequence[Outcome]) -> Falls:
    counts = [count_falls(outcome.clip.spans, outcome.events) for outcome in outcomes]
    found = sum(len(count.found) for count in counts)
    labelled = found + sum(len(count.missed) for count in counts)
    without = [count for count in counts if not count.found and not count.missed]
    flagged = sum(bool(count.false) for count in without)
    false = sum(len(count.false) for count in counts)
    hours = sum(seconds_clear_of_falls(o.clip.spans, o.seconds) for o in outcomes) / 3600
    delays = [delay for count in counts for delay in count.delays]
    return Falls(
        labelled=labelled,
        found=found,
        found_interval=share_interval(found, labelled),
        clips_without_falls=len(without),
        clips_flagged=flagged,
        flagged_interval=share_interval(flagged, len(without)),
        false=false,
        hours=hours,
        false_per_hour=false / hours if hours else None,
        false_per_hour_interval=rate_interval(false, hours),
        delay=Delay(*np.quantile(delays, [0.5, 0.95, 1]).tolist()) if delays else None,
    )


def score_incidents(outcomes: Sequence[Outcome]) -> Incidents:
    """Counts incidents as falls are counted, by the moment at which they opened."""
    questions, alarms, long_lies = [], [], 0
    for outcome in outcomes:
        starts = [span.start or 0 for span in outcome.clip.spans if span.label == FALL]
        first_fall = min(starts, default=np.inf)
        # Noticing someone who has fallen is not false, and is too late to be a fall found.
        counted = [r for r in outcome.raised if not r.long_lie or r.opened < first_fall]
        long_lies += len(outcome.raised) - len(counted)
        questions.append(_as_falls(outcome, counted))
        alarms.append(_as_falls(outcome, [raised for raised in counted if raised.alarmed]))
    return Incidents(score_falls(questions), score_falls(alarms), long_lies)


def _as_falls(outcome: Outcome, raised: Sequence[Raised]) -> Outcome:
    events = (Event(r.opened, r.opened, FALL, 1.0, r.opened, ()) for r in raised)
    return replace(outcome, events=tuple(events))


def by_group(outcomes: Iterable[Outcome]) -> dict[Group, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[group_of(outcome.clip)].append(outcome)
    return dict(sorted(groups.items()))


def _class_score(aed: Tally, timed: Tally | None) -> ClassScore:
    event_f = timed.f if timed else None
    return ClassScore(
        aed.labelled, aed.found, aed.emitted, aed.correct, aed.precision, aed.recall, aed.f, event_f
    )
