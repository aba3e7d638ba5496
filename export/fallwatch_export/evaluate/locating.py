"""Measures a locator on pictures that it has not seen."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from fallwatch.models.locator import load_locator
from fallwatch_export.corpus.boxes import Picture, read_boxes, with_pixels
from fallwatch_export.corpus.labels import BY_FILE, Clip
from fallwatch_export.corpus.splits import group_of, select
from fallwatch_export.evaluate.box_matching import (
    Outcome,
    ellipsoid,
    missed_at_equal_error,
    overlap,
    ranked,
)
from fallwatch_export.evaluate.folds import count_seen, trained_folds
from fallwatch_export.evaluate.intervals import Interval, share_interval
from fallwatch_export.evaluate.pages import render
from fallwatch_export.evaluate.ranking import average_precision
from fallwatch_export.evaluate.result import aligned, between, percent
from fallwatch_export.recipes.recipe import Recipe
from fallwatch_export.train.locating import train_on_pictures

HEADINGS = ["Group", "Pictures", "Objects", "Found", "False", "EER", "AP", "EER by overlap"]
CURVE_POINTS = 200


class Figures(msgspec.Struct):
    pictures: int
    objects: int
    found: int  # at the model's threshold
    false: int
    equal_error_rate: float | None
    equal_error_interval: Interval | None
    average_precision: float | None
    overlap_equal_error_rate: float | None

    def cells(self) -> list[str]:
        shares = self.equal_error_rate, self.average_precision, self.overlap_equal_error_rate
        counts = self.pictures, self.objects, self.found, self.false
        return [*map(str, counts), *map(percent, shares)]


class LocatingResult(Figures):
    groups: dict[str, Figures]
    curve: list[tuple[float, float]]  # recall and precision, as the threshold falls
    notes: list[str]

    def text(self) -> str:
        figures = [[name, value, f"({detail})"] for name, value, detail in self._headlines()]
        blocks = aligned(self._table(), left=[0]), aligned(figures, left=[0, 2]), *self.notes
        return "\n\n".join(blocks)

    def html(self) -> str:
        values = {"result": self, "groups": self._table(), "headlines": self._headlines()}
        return render("locating_report.html", **values)

    def _table(self) -> list[list[str]]:
        return [HEADINGS, *([name, *each.cells()] for name, each in self.groups.items())]

    def _headlines(self) -> list[tuple[str, str, str]]:
        interval = f"95% interval {between(self.equal_error_interval)}"
        return [
            ("Equal error rate", percent(self.equal_error_rate), interval),
            ("Average precision", percent(self.average_precision), "not interpolated"),
            ("Objects found", f"{self.found} of {self.objects}", f"with {self.false} false boxes"),
        ]


def evaluate_locator(
    label_files: Sequence[str],
    *,
    model: Path | None = None,
    recipe: Recipe | None = None,
    test: Sequence[str] = (),
    keep: Path | None = None,
    allow_training_files: bool = False,
) -> LocatingResult:
    """Tests `model`, or leaves out each group in turn from training `recipe`."""
    pictures = read_boxes(label_files)
    clips = list(dict.fromkeys(picture.clip for picture in pictures))
    tested, notes = select(clips, test), []

    def pictures_in(chosen: Collection[Clip]) -> list[Picture]:
        return [picture for picture in pictures if picture.clip in chosen]

    if recipe:
        runs = trained_folds(
            recipe,
            clips,
            tested,
            keep,
            lambda r, some: train_on_pictures(r, pictures_in(set(some))),
        )
        if any(clip.group.startswith(BY_FILE) for clip in tested):
            notes.append("Split by file, not by group: expect worse in new places.")
    else:
        assert model
        runs = iter([(model, tested)])
        if seen := count_seen(model, tested, allow_training_files):
            notes.append(f"The model was trained on {seen} of these files, so this flatters it.")
    groups: dict[str, list[Outcome]] = {}
    for folder, left_out in runs:
        locator = load_locator(folder)
        threshold = locator.spec.search.threshold
        for picture, grey in with_pixels(pictures_in(set(left_out))):
            outcome = picture.objects, locator.locate(grey, -math.inf)
            groups.setdefault(str(group_of(picture.clip)), []).append(outcome)
    outcomes = [outcome for each in groups.values() for outcome in each]
    return LocatingResult(
        **msgspec.structs.asdict(figures_of(outcomes, threshold)),
        groups={name: figures_of(each, threshold) for name, each in sorted(groups.items())},
        curve=_curve(outcomes),
        notes=notes,
    )


def figures_of(outcomes: Sequence[Outcome], threshold: float) -> Figures:
    objects = sum(len(true) for true, _ in outcomes)
    scores, right = ranked(outcomes, ellipsoid)
    missed = missed_at_equal_error(right, objects)
    missed_by_overlap = missed_at_equal_error(ranked(outcomes, overlap)[1], objects)
    precision = average_precision(scores, right) * int(right.sum()) if right.any() else 0.0
    return Figures(
        pictures=len(outcomes),
        objects=objects,
        found=int(right[scores > threshold].sum()),
        false=int((~right[scores > threshold]).sum()),
        equal_error_rate=missed / objects if objects else None,
        equal_error_interval=share_interval(missed, objects),
        average_precision=precision / objects if objects else None,
        overlap_equal_error_rate=missed_by_overlap / objects if objects else None,
    )


def _curve(outcomes: Sequence[Outcome]) -> list[tuple[float, float]]:
    objects = max(sum(len(true) for true, _ in outcomes), 1)
    found = ranked(outcomes, ellipsoid)[1].cumsum().tolist()
    points = [(hits / objects, hits / boxes) for boxes, hits in enumerate(found, 1)]
    return points[:: len(points) // CURVE_POINTS + 1]
