"""A tagger's report: one HTML page, with nothing to fetch and no script."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fallwatch_export.evaluate.pages import render
from fallwatch_export.evaluate.ranking import TARGET_ERROR_RATIO, det_curve, scorable
from fallwatch_export.evaluate.result import Table
from fallwatch_export.evaluate.tag_result import TagResult, headlines_of, tables_of, truth_in
from fallwatch_export.evaluate.tagged import TagRun

DET_TICKS = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
DET_POINTS, WORST_SHOWN, MOST_CONFUSED_LABELS = 80, 15, 100


def tag_report(result: TagResult, run: TagRun) -> str:
    scores, truth = run.scores(), truth_in(run)
    curves = {"fused": scores} | {voice: run.scores([voice]) for voice in run.voices}
    return render(
        "tag_report.html",
        result=result,
        headlines=headlines_of(result),
        tables=tables_of(result),
        det=det_chart(curves, truth),
        matrix=_confusion(run.labels, scores, truth),
        worst=_worst(run, scores, truth),
        picture=run.picture,
    )


def det_chart(curves: Mapping[str, np.ndarray], truth: NDArray[np.bool_]) -> dict[str, Any]:
    """Misses averaged over the labels at each rate of false alarms, placed from 0 to 1."""
    low, high = ndtri(DET_TICKS[0]), ndtri(DET_TICKS[-1])

    def place(chances: Any) -> list[float]:
        return (
            (ndtri(np.clip(chances, DET_TICKS[0], DET_TICKS[-1])) - low) / (high - low)
        ).tolist()

    rates, lines = np.geomspace(DET_TICKS[0], DET_TICKS[-1], DET_POINTS), {}
    for name, scores in curves.items():
        missed = [np.interp(rates, *det_curve(scores[:, i], truth[:, i])) for i in scorable(truth)]
        if missed:
            lines[name] = list(zip(place(rates), place(np.mean(missed, axis=0)), strict=True))
    near = rates[rates * TARGET_ERROR_RATIO <= DET_TICKS[-1]]
    return {
        "lines": lines,
        "ratio": list(zip(place(near), place(near * TARGET_ERROR_RATIO), strict=True)),
        "ticks": list(zip(place(DET_TICKS), DET_TICKS, strict=True)),
    }


def _confusion(labels: list[str], scores: np.ndarray, truth: np.ndarray) -> dict[str, Any] | None:
    if len(labels) > MOST_CONFUSED_LABELS:
        return None
    chosen = scores.argmax(axis=1)
    rows = {
        label: np.bincount(chosen[held], minlength=len(labels)).tolist()
        for label, held in zip(labels, truth.T, strict=True)
        if held.any()
    }
    return {"columns": labels, "rows": rows}


def _worst(run: TagRun, scores: np.ndarray, truth: np.ndarray) -> Table:
    table = [["File", "Labelled", "Tagged", "Score"]]
    for index in np.argsort(-scores.max(axis=1)):
        clip, top = run.tagged[index].clip, scores[index].argmax()
        if not truth[index, top] and len(table) <= WORST_SHOWN:
            labelled = ", ".join(sorted({span.label for span in clip.spans}))
            table.append(
                [clip.path.name, labelled, run.labels[top], f"{np.exp(scores[index, top]):.2f}"]
            )
    return table
