"""Chooses stream weights and thresholds on clips that their model was not trained on."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fallwatch.detect.audiovisual import AudiovisualSpec, EventFinder, Sensed
from fallwatch.detect.events import Event
from fallwatch.models.tables import Files, Tables
from fallwatch_export.corpus.labels import Span
from fallwatch_export.corpus.two_streams import Take
from fallwatch_export.evaluate.metrics import coincide
from fallwatch_export.train.gmm import Floats

log = logging.getLogger(__name__)

COARSE_STEPS = 4
REFINEMENTS = 3
BLOCK_SECONDS = 4
THRESHOLDS_TRIED = 200
# F is judged as if scores could be off by this share, so that a lucky narrow peak does not win.
SCORE_DOUBT = 0.25


@dataclass(frozen=True)
class Trial:
    """A model, and reduced clips that it has not seen."""

    spec: AudiovisualSpec
    files: Files
    takes: Sequence[Take]


def tuned(
    spec: AudiovisualSpec, trials: Sequence[Trial], total: float, false_cost: float
) -> AudiovisualSpec:
    """The weights add up to `total`. A sense that is alone has it all, and its own threshold."""

    def judged(weights: dict[str, float]) -> tuple[float, float]:
        return best_threshold(_outcomes(trials, weights, total), false_cost)

    def shared(share: float) -> dict[str, float]:
        return {"sound": total * share, "video": total * (1 - share)}

    thresholds: dict[Sensed, float] = {}
    for sense in spec.senses:
        f, thresholds[sense] = judged({sense: total})
        log.info("%s alone: F %.3f on held-out training clips", sense, f)
    weights = {}
    if len(spec.senses) > 1:
        share = coarse_to_fine(lambda share: judged(shared(share))[0])
        weights = shared(share)
        f, thresholds["both"] = judged(weights)
        log.info("sound gets %.2f of the weight: F %.3f on held-out training clips", share, f)
    return replace(_weighted(spec, weights, total), thresholds=thresholds)


def coarse_to_fine(merit: Callable[[float], float]) -> float:
    """The best value from 0 to 1: a grid, then ever closer neighbours of the best so far."""
    step = 1 / COARSE_STEPS
    merits = {index * step: merit(index * step) for index in range(COARSE_STEPS + 1)}
    for _ in range(REFINEMENTS):
        best, step = max(merits, key=merits.__getitem__), step / 2
        merits |= {value: merit(value) for value in (best - step, best + step) if 0 < value < 1}
    return max(merits, key=merits.__getitem__)


def best_threshold(
    outcomes: Iterable[tuple[Sequence[Span], Sequence[Event]]], false_cost: float
) -> tuple[float, float]:
    """The highest F over clips' labels and events, and the threshold on scores that gives it.

    A false event counts `false_cost` times.
    """
    found, false = [], []
    for spans, events in outcomes:
        alike = np.array([[span.label == event.label for event in events] for span in spans], bool)
        hits = coincide(spans, events) & alike.reshape(len(spans), len(events))
        scores = np.array([event.score for event in events])
        found += (hits * scores).max(1, initial=0).tolist()
        false += scores[~hits.any(0)].tolist()
    top = max([*found, 1])
    thresholds = np.geomspace(top / 1000, top, THRESHOLDS_TRIED)
    right, wrong = (_passing(np.array(scores), thresholds) for scores in (found, false))
    f = 2 * right / np.maximum(len(found) + right + false_cost * wrong, 1)
    return float(f.max()), float(thresholds[f.argmax()])


def _passing(scores: Floats, thresholds: Floats) -> Floats:
    odds = (scores[scores > 0, None] / thresholds) ** (1 / SCORE_DOUBT)
    return (odds / (1 + odds)).sum(0)


def _outcomes(
    trials: Sequence[Trial], weights: dict[str, float], total: float
) -> list[tuple[Sequence[Span], Sequence[Event]]]:
    """Decodes the clips that have every stream named in `weights`, with those streams only."""
    outcomes: list[tuple[Sequence[Span], Sequence[Event]]] = []
    for trial in trials:
        finder = EventFinder(_weighted(trial.spec, weights, total), Tables(trial.files))
        for take in trial.takes:
            if all(map(take.has, weights)):
                events = events_in(take, finder, list(weights))
                spans = [span for span in take.clip.spans if span.label in trial.spec.labels]
                outcomes.append((spans, events))
    return outcomes


def events_in(take: Take, finder: EventFinder, senses: Sequence[str]) -> list[Event]:
    """Of a reduced take, with no threshold."""
    runs = take.steady_runs(list(senses), BLOCK_SECONDS * take.rows_per_second)
    return [event for run in runs for event in finder.push(*run)] + finder.finish()


def _weighted(spec: AudiovisualSpec, weights: dict[str, float], total: float) -> AudiovisualSpec:
    lone: dict[str, float] = dict.fromkeys(spec.senses, total)
    decoding = replace(spec.hmm.decoding, weights=lone | weights, lone_weights=lone)
    return replace(spec, hmm=replace(spec.hmm, decoding=decoding))
