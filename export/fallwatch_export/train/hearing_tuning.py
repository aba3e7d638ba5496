"""Sets thresholds, substitutions and scores on sound that the models were not trained on."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.events import BACKGROUND, FALL, Event
from fallwatch.detect.hearing import HearingSpec
from fallwatch.detect.sound_segments import Piece
from fallwatch.detect.spotting import FallSpotter, Spotting, log_odds
from fallwatch.models.tables import Tables
from fallwatch_export.corpus.sound_examples import Example
from fallwatch_export.evaluate.metrics import Tally, aed_tally, coincide, count_falls
from fallwatch_export.recipes.hearing import SpottingRecipe

changed = msgspec.structs.replace
# Peaks down to this evidence are used to fit the scores.
FAINTEST_PEAK = -4.0
FEWEST_TO_FIT = 3


def with_best_penalty(
    spec: HearingSpec, tables: Tables, held: Sequence[Example], penalties: Sequence[float]
) -> HearingSpec:
    decodings = [changed(spec.hmm.decoding, insertion_penalty=each) for each in penalties]
    options = [changed(spec, hmm=changed(spec.hmm, decoding=each)) for each in decodings]
    return max(options, key=lambda each: _accuracy(each, held, _decode(each, tables, held)))


def with_substitutions(spec: HearingSpec, tables: Tables, held: Sequence[Example]) -> HearingSpec:
    """Allows the SVM to replace each first-pass label for which that alone does good."""
    assert spec.rescoring
    everything = changed(spec, rescoring=changed(spec.rescoring, substitutable=spec.hmm.labels))
    decoded = _decode(everything, tables, held)

    def accuracy(allowed: str | None) -> float:
        undone = [
            [p if p.first_label == allowed else p._replace(label=p.first_label) for p in pieces]
            for pieces in decoded
        ]
        return _accuracy(spec, held, undone)

    first_pass = accuracy(None)
    helpful = tuple(label for label in spec.hmm.labels if accuracy(label) > first_pass)
    return changed(spec, rescoring=changed(spec.rescoring, substitutable=helpful))


def with_calibration(spec: HearingSpec, tables: Tables, held: Sequence[Example]) -> HearingSpec:
    """Makes a score the chance that the event is right."""
    outcomes: dict[str | None, list[tuple[float, bool]]] = defaultdict(list)
    for example, pieces in zip(held, _decode(spec, tables, held), strict=True):
        for piece, event in _told(spec, example, pieces):
            alike = [span for span in example.spans if span.label == event.label]
            label = piece.label if piece.label == piece.first_label else None
            outcomes[label].append((piece.strength, bool(coincide(alike, [event]).any())))
    substituted = [right for _, right in outcomes[None]]
    return changed(
        spec,
        calibration={
            label: _fit(outcomes[label]) for label in spec.hmm.labels if label != BACKGROUND
        },
        substituted_score=(sum(substituted) + 1) / (len(substituted) + 2),
    )


def fit_spotting(recipe: SpottingRecipe, spec: HearingSpec, held: Sequence[Example]) -> Spotting:
    assert spec.tandem
    peaks, fall_column = [], spec.tandem.classes.index(FALL)
    for example in held:
        assert example.log_posteriors is not None
        spotter = FallSpotter(Spotting(fall=100, possible_fall=FAINTEST_PEAK), spec.lag_seconds)
        events = []
        for tick, row in enumerate(example.log_posteriors[:, fall_column].tolist(), 1):
            events += spotter.push(log_odds(row), tick / FRAME_RATE)
        falls = count_falls(example.spans, [replace(event, label=FALL) for event in events])
        peaks += [(log_odds(math.log(event.score)), True) for _, event in falls.found]
        peaks += [(log_odds(math.log(event.score)), False) for event in falls.false]
    slope, intercept = _fit(peaks)
    if slope < 0.1:  # too few falls or too few mistakes: the net's own odds are all there is
        slope, intercept = 1.0, 0.0
    fall, possible = (
        float(np.clip((log_odds(math.log(chance)) - intercept) / slope, -10, 10))
        for chance in (recipe.fall, recipe.possible_fall)
    )
    return Spotting(fall, possible, slope, intercept)


def _fit(outcomes: Sequence[tuple[float, bool]]) -> tuple[float, float]:
    """Platt's scaling; with too few of either outcome, just the odds of being right."""
    right = sum(outcome for _, outcome in outcomes)
    wrong = len(outcomes) - right
    if min(right, wrong) < FEWEST_TO_FIT:
        return 0.0, math.log((right + 1) / (wrong + 1))
    values, truth = np.array(outcomes).T
    fitted = LogisticRegression().fit(values[:, None], truth)
    return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])


def _decode(spec: HearingSpec, tables: Tables, held: Sequence[Example]) -> list[list[Piece]]:
    decoded = []
    for example in held:
        segmenter = spec.segmenter(tables)
        decoded.append(segmenter.push(example.rows, example.log_posteriors) + segmenter.skip())
    return decoded


def _told(
    spec: HearingSpec, example: Example, pieces: Sequence[Piece]
) -> list[tuple[Piece, Event]]:
    told = ((piece, spec.event_of(piece, example.seconds, example.seconds)) for piece in pieces)
    return [(piece, event) for piece, event in told if event]


def _accuracy(spec: HearingSpec, held: Sequence[Example], decoded: Sequence[list[Piece]]) -> float:
    total = Tally()
    for example, pieces in zip(held, decoded, strict=True):
        events = [event for _, event in _told(spec, example, pieces)]
        total += aed_tally(example.spans, events, spec.hmm.labels)
    return total.f or 0.0
