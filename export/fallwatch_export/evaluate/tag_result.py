"""A tagger's figures, as one object, as text and as tables."""

from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from fallwatch_export.corpus.labels import BY_FILE
from fallwatch_export.corpus.splits import group_of
from fallwatch_export.evaluate.intervals import Interval, share_interval
from fallwatch_export.evaluate.ranking import average_precision, miss_at_ratio, scorable
from fallwatch_export.evaluate.result import Table, aligned, between, percent
from fallwatch_export.evaluate.tagged import TagRun
from fallwatch_export.train.tagging import truth_of

HEADINGS = ["Clips", "Accuracy", "AP", "PMiss"]


class Figures(msgspec.Struct, kw_only=True):
    clips: int
    accuracy: float | None  # the share of labelled clips whose top label is one of theirs
    accuracy_interval: Interval | None
    mean_ap: float | None
    pmiss: float | None  # at a target error ratio of 12.5, averaged over the labels


class TagResult(Figures, kw_only=True):
    task: Literal["tag"] = "tag"
    classes: dict[str, Figures]
    systems: dict[str, Figures]
    groups: dict[str, Figures]
    model: str | None
    recipe: str | None
    split_by_file: bool
    seen_in_training: int
    skipped: int
    unreadable: list[str]
    notes: list[str]


def truth_in(run: TagRun) -> NDArray[np.bool_]:
    return truth_of([each.clip for each in run.tagged], run.labels)


def figures_of(scores: np.ndarray, truth: NDArray[np.bool_], label: int | None = None) -> Figures:
    """Over every label, or for one: its own clips' accuracy, and its ranking of all clips."""
    counted = truth.any(axis=1) if label is None else truth[:, label]
    right = int(truth[np.arange(len(truth)), scores.argmax(axis=1)][counted].sum())
    total = int(counted.sum())
    columns = [(scores[:, i], truth[:, i]) for i in scorable(truth) if label in (None, i)]
    return Figures(
        clips=len(truth) if label is None else total,
        accuracy=right / total if total else None,
        accuracy_interval=share_interval(right, total),
        mean_ap=float(np.mean([average_precision(*c) for c in columns])) if columns else None,
        pmiss=float(np.mean([miss_at_ratio(*c) for c in columns])) if columns else None,
    )


def tag_result(run: TagRun, model: str | None, recipe: str | None, seen: int) -> TagResult:
    scores, truth = run.scores(), truth_in(run)
    groups = np.array([str(group_of(each.clip)) for each in run.tagged])
    by_file = bool(recipe) and any(each.clip.group.startswith(BY_FILE) for each in run.tagged)
    unknown = sum(any(s.label not in each.labels for s in each.clip.spans) for each in run.tagged)
    notes = {
        f"The model was trained on {seen} of these recordings, so these figures flatter it.": seen,
        "Split by file, not by group: training and test share sources, so expect worse"
        " elsewhere.": by_file,
        f"Clips with a label that their model was not trained on: {unknown}.": unknown,
        f"Clips left out for lacking a sense that the model uses: {run.skipped}.": run.skipped,
        f"Clips left out as unreadable: {len(run.unreadable)}.": run.unreadable,
    }
    return TagResult(
        **msgspec.structs.asdict(figures_of(scores, truth)),
        classes={
            label: figures_of(scores, truth, index)
            for index, label in enumerate(run.labels)
            if truth[:, index].any()
        },
        systems={voice: figures_of(run.scores([voice]), truth) for voice in run.voices},
        groups={
            name: figures_of(scores[groups == name], truth[groups == name])
            for name in np.unique(groups).tolist()
        },
        model=model,
        recipe=recipe,
        split_by_file=by_file,
        seen_in_training=seen,
        skipped=run.skipped,
        unreadable=run.unreadable,
        notes=[note for note, applies in notes.items() if applies],
    )


def tables_of(result: TagResult) -> dict[str, Table]:
    parts = {"Class": result.classes, "Group": result.groups, "System": result.systems}
    return {
        title: [[title, *HEADINGS], *([name, *_cells(each)] for name, each in rows.items())]
        for title, rows in parts.items()
    }


def headlines_of(result: TagResult) -> list[tuple[str, str, str]]:
    _, accuracy, mean_ap, pmiss = _cells(result)
    return [
        ("Accuracy", accuracy, f"95% interval {between(result.accuracy_interval)}"),
        ("Mean AP", mean_ap, "not interpolated"),
        ("PMiss", pmiss, "where misses are 12.5 times false alarms"),
    ]


def tag_text(result: TagResult) -> str:
    figures = [[name, value, f"({detail})"] for name, value, detail in headlines_of(result)]
    blocks = [aligned(table, left=[0]) for table in tables_of(result).values()]
    return "\n\n".join([*blocks, aligned(figures, left=[0, 2]), *result.notes])


def _cells(figures: Figures) -> list[str]:
    pmiss = "-" if figures.pmiss is None else f"{figures.pmiss:.3f}"
    return [str(figures.clips), percent(figures.accuracy), percent(figures.mean_ap), pmiss]
