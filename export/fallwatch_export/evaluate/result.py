"""The result of `fallwatch evaluate`: the object that --json prints, and its figures in words."""

from collections.abc import Sequence

import msgspec

from fallwatch.detect.events import FALL
from fallwatch.senses import Sense
from fallwatch_export.corpus.labels import BY_FILE
from fallwatch_export.evaluate.intervals import Interval
from fallwatch_export.evaluate.outcomes import Conditions, Run
from fallwatch_export.evaluate.scores import Falls, Scorer, Scores, by_group

Table = list[list[str]]  # the first row is the headings


class GroupScores(Scores):
    group: str
    labels: str | None


class Result(Scores):
    model: str | None
    recipe: str | None
    detects_falls: bool
    only: Sense | None
    tail: float
    split_by_file: bool
    seen_in_training: int
    skipped: int
    unreadable: list[str]
    notes: list[str]
    groups: list[GroupScores]


def result_of(
    run: Run, scorer: Scorer, conditions: Conditions, model: str | None, recipe: str | None
) -> Result:
    groups = by_group(run.outcomes)
    by_file = any(group.name.startswith(BY_FILE) for group in groups)
    return Result(
        **msgspec.structs.asdict(scorer.score(run.outcomes)),
        model=model,
        recipe=recipe,
        detects_falls=FALL in run.claimed,
        only=conditions.only,
        tail=conditions.tail,
        split_by_file=by_file,
        seen_in_training=run.seen_in_training,
        skipped=len(run.skipped),
        unreadable=run.unreadable,
        notes=_notes(run, conditions, by_file and recipe is not None),
        groups=[
            GroupScores(
                **msgspec.structs.asdict(scorer.score(outcomes)),
                group=str(group),
                labels=group.labels or None,
            )
            for group, outcomes in groups.items()
        ],
    )


def _notes(run: Run, conditions: Conditions, split_by_file: bool) -> list[str]:
    notes = {
        f"The model was trained on {run.seen_in_training} of these recordings, so these figures"
        " flatter it.": run.seen_in_training,
        "Split by file, not by group: training and test share rooms and sources, so expect worse"
        " elsewhere.": split_by_file,
        f"Simulated: every clip was extended by {conditions.tail:g} s of a still room. The hours"
        " do not include it.": conditions.tail,
        "The tail is shorter than the countdown, so some incidents had no time to call for help.": (
            conditions.config and conditions.tail < conditions.config.confirm_seconds
        ),
        f"Only {conditions.only} was used.": conditions.only,
        f"Clips left out for having no sense that was in use: {len(run.skipped)}.": run.skipped,
        f"Clips left out as unreadable: {len(run.unreadable)}.": run.unreadable,
    }
    return [note for note, applies in notes.items() if applies]


def headlines(result: Result) -> list[tuple[str, str, str]]:
    """Each main figure's name, value and qualification."""
    falls, lines = result.falls, []
    if falls.labelled:
        value = f"{falls.found} of {falls.labelled}"
        lines.append(("Falls found", value, between(falls.found_interval)))
    if about_falls(result) and falls.clips_without_falls:
        value = f"{falls.clips_flagged} of {falls.clips_without_falls}"
        lines.append(("Other clips flagged", value, between(falls.flagged_interval)))
    if about_falls(result):
        lines += _rate("False falls an hour", falls)
    if falls.delay:
        detail = f"95% within {falls.delay.p95:.1f} s"
        lines.append(("Median delay", f"{falls.delay.median:.1f} s", detail))
    if result.incidents:
        asked, alarms = result.incidents.questions, result.incidents.alarms
        if alarms.labelled:
            detail = f"{between(alarms.found_interval)}; {asked.found} asked about"
            lines.append(("Falls that called for help", _of(alarms.found, alarms.labelled), detail))
        lines += _rate("False questions an hour", asked) + _rate("False calls an hour", alarms)
    if result.aed_acc is not None:
        lines.append(("AED-ACC", percent(result.aed_acc), between(result.aed_acc_interval)))
    if result.event_f is not None:
        lines.append(("Event-based F", percent(result.event_f), "0.2 s collar"))
    return lines


def _rate(name: str, falls: Falls) -> list[tuple[str, str, str]]:
    if not falls.false_per_hour_interval:
        return []
    low, high = falls.false_per_hour_interval
    detail = f"{low:.1f} to {high:.1f}; {falls.false} in {duration(falls.hours)}"
    return [(name, f"{falls.false_per_hour:.1f}", detail)]


def about_falls(result: Result) -> bool:
    """True also for a fall model on recordings with no falls, where none flagged is the result."""
    return bool(result.falls.labelled or result.detects_falls)


def group_table(result: Result) -> Table:
    fall_headings = ["Falls found", "Clips flagged", "False falls", "Delay"] * about_falls(result)
    table = [["Group", "Clips", "Length", *fall_headings, "AED-ACC"]]
    for group in result.groups:
        falls = group.falls
        fall_cells = [
            _of(falls.found, falls.labelled),
            _of(falls.clips_flagged, falls.clips_without_falls),
            str(falls.false),
            f"{falls.delay.median:.1f} s" if falls.delay else "-",
        ] * about_falls(result)
        size = [str(group.clips), duration(group.hours)]
        table.append([group.group, *size, *fall_cells, percent(group.aed_acc)])
    return table


def class_table(result: Result) -> Table:
    table = [["Class", "Labelled", "Emitted", "Precision", "Recall", "AED-ACC", "Event F"]]
    for label, c in result.classes.items():
        shares = map(percent, (c.precision, c.recall, c.aed_acc, c.event_f))
        table.append([label, str(c.labelled), str(c.emitted), *shares])
    return table


def as_text(result: Result) -> str:
    figures = [[name, value, detail and f"({detail})"] for name, value, detail in headlines(result)]
    tables = [table for table in (class_table(result), group_table(result)) if len(table) > 1]
    blocks = [
        *(aligned(table, left=[0]) for table in tables),
        aligned(figures, left=[0, 2]),
        "\n".join(["Ranges are 95% intervals.", *result.notes]),
    ]
    return "\n\n".join(block for block in blocks if block)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def duration(hours: float) -> str:
    if hours >= 1:
        return f"{hours:.1f} h"
    return f"{hours * 60:.1f} min" if hours >= 1 / 60 else f"{hours * 3600:.0f} s"


def _of(count: int, total: int) -> str:
    return f"{count} of {total}" if total else "-"


def between(interval: Interval | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else ""


def aligned(table: Table, left: Sequence[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[i]) if i in left else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        ).rstrip()
        for row in table
    )
