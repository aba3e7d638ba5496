"""One HTML page, with nothing to fetch and no script."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fallwatch.axes import axis_ticks
from fallwatch.detect.events import FALL, Event
from fallwatch_export.corpus.labels import Span
from fallwatch_export.corpus.splits import group_of
from fallwatch_export.evaluate.mistakes import (
    NOTHING,
    Mistake,
    confusions,
    trade_off,
    worst_mistakes,
)
from fallwatch_export.evaluate.pages import render
from fallwatch_export.evaluate.result import Result, class_table, duration, group_table, headlines
from fallwatch_export.evaluate.scores import Outcome, Scorer

TIMELINES = 12
TIMELINE_SECONDS = 30
UNKNOWN_LABELS_SHOWN = 10
LETTER_PERCENT = 0.9  # of a timeline's width, to keep the names in a lane apart


def render_report(result: Result, outcomes: Sequence[Outcome], scorer: Scorer) -> str:
    points = trade_off(outcomes, scorer, falls=result.falls.labelled > 0)
    return render(
        "report.html",
        result=result,
        length=duration(result.hours),
        headlines=headlines(result),
        groups=group_table(result),
        classes=class_table(result),
        matrix=_matrix(confusions(outcomes, scorer), list(result.classes)),
        points=points,
        rate_ticks=axis_ticks(0, max([point.false_per_hour for point in points] + [1]), cover=True),
        timelines=[_timeline(mistake) for mistake in worst_mistakes(outcomes, scorer, TIMELINES)],
    )


def _matrix(counts: Counter[tuple[str, str]], classes: list[str]) -> dict[str, Any]:
    unknown: Counter[str] = Counter()
    for (labelled, _), count in counts.items():
        if labelled not in (*classes, NOTHING):
            unknown[labelled] += count
    shown = [label for label, _ in unknown.most_common(UNKNOWN_LABELS_SHOWN)]
    rows = {label: [label] for label in [*classes, *shown]}
    rows |= {"(other labels)": list(unknown.keys() - shown), "(no label)": [NOTHING]}
    columns = [*classes, NOTHING]
    cells = {
        name: [sum(counts[label, column] for label in labels) for column in columns]
        for name, labels in rows.items()
    }
    return {"columns": columns, "rows": {name: row for name, row in cells.items() if any(row)}}


@dataclass(frozen=True)
class _Bar:
    """Places are percentages of the timeline's width."""

    text: str
    left: float
    width: float
    emitted: float | None
    wrong: bool


def _timeline(mistake: Mistake) -> dict[str, Any]:
    outcome, subject = mistake.outcome, mistake.subject
    length = max([outcome.seconds, 0.1] + [event.emitted for event in outcome.events])
    focus = subject.emitted if isinstance(subject, Event) else subject.start or 0.0
    start = max(min(focus - TIMELINE_SECONDS / 2, length - TIMELINE_SECONDS), 0)
    end = min(start + TIMELINE_SECONDS, length)

    def place(time: float) -> float:
        return 100 * (min(max(time, start), end) - start) / (end - start)

    def bars(items: Sequence[Span] | Sequence[Event]) -> list[list[_Bar]]:
        shown = []
        for item in items:
            first, last = item.start or 0.0, outcome.seconds if item.end is None else item.end
            if item is subject or (first <= end and last >= start):
                event = item if isinstance(item, Event) else None
                text = f"{item.label} {event.score:.2f}" if event else item.label
                emitted = place(event.emitted) if event and event.label == FALL else None
                width = place(last) - place(first)
                shown.append(_Bar(text, place(first), width, emitted, item is subject))
        return _lanes(shown)

    return {
        "title": f"{'False' if isinstance(subject, Event) else 'Missed'} {subject.label}",
        "file": outcome.clip.path.name,
        "group": str(group_of(outcome.clip)),
        "tracks": {"labelled": bars(outcome.clip.spans), "emitted": bars(outcome.events)},
        "ticks": [(place(time), time) for time in axis_ticks(start, end)],
    }


def _lanes(bars: list[_Bar]) -> list[list[_Bar]]:
    lanes: list[list[_Bar]] = [[]]
    for bar in sorted(bars, key=lambda bar: bar.left):
        lane = next((lane for lane in lanes if not lane or _reach(lane[-1]) < bar.left), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append(bar)
    return lanes


def _reach(bar: _Bar) -> float:
    return max(bar.left + max(bar.width, LETTER_PERCENT * len(bar.text)), bar.emitted or 0)
