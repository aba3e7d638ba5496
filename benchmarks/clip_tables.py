"""What the tables of both papers on whole clips share."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from fallwatch_export.corpus.labels import Clip, read_labels
from fallwatch_export.evaluate.result import aligned
from fallwatch_export.evaluate.tag_result import Figures, figures_of, truth_in
from fallwatch_export.evaluate.tagged import TagRun

DATA = Path(os.environ.get("FALLWATCH_DATA", "../shared/data"))


def clips_of(name: str) -> list[Clip]:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    return read_labels([DATA / name / "labels.csv"])


def figures(run: TagRun, voices: Sequence[str] = (), groups: Sequence[str] = ()) -> Figures:
    """Of the mean of these voices, or of the model's own fusion; on some groups, or all."""
    chosen = [not groups or each.clip.group in groups for each in run.tagged]
    return figures_of(run.scores(voices)[chosen], truth_in(run)[chosen])


def show(title: str, rows: dict[str, Figures]) -> None:
    cells = [
        [name, f"{each.pmiss:.3f}", f"{each.accuracy:.1%}", f"{each.mean_ap:.1%}"]
        for name, each in rows.items()
    ]
    print("\n" + aligned([[title, "PMiss", "Accuracy", "Mean AP"], *cells], left=[0]), flush=True)
