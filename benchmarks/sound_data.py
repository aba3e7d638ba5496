"""What the measurements of hearing share: the data, its folds, and running a model on sound."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fallwatch.detect.clock import TICK_SAMPLES, Tick
from fallwatch.detect.events import Event
from fallwatch.detect.hearing import Hearing, HearingSpec
from fallwatch.models.tables import Files, Tables
from fallwatch_export.corpus.labels import Clip, deal_by_file, read_labels
from fallwatch_export.corpus.sounds import Recording
from fallwatch_export.evaluate.metrics import Tally, aed_tally

DATA = Path(os.environ.get("FALLWATCH_DATA", "../shared/data"))
SOUND_SETS = ("fall-sounds", "household", "esc50", "office-events")
FOLDS = 4


def folds_of(sets: Sequence[str]) -> dict[Clip, int]:
    """The fold that leaves out each clip. `household` has too few groups, so it goes by file."""
    folds = {}
    for name in sets:
        clips = read_labels([DATA / name / "labels.csv"])
        clips = deal_by_file(clips, FOLDS) if name == "household" else clips
        groups = sorted({clip.group for clip in clips})
        folds |= {clip: groups.index(clip.group) % FOLDS for clip in clips}
    return dict(sorted(folds.items(), key=lambda item: item[0].path))


def set_of(clip: Clip) -> str:
    return clip.source.parent.name


def ticks_in(samples: np.ndarray) -> list[Tick]:
    whole = samples[: len(samples) // TICK_SAMPLES * TICK_SAMPLES].astype(np.float32)
    return [Tick(index, tick, None) for index, tick in enumerate(whole.reshape(-1, TICK_SAMPLES))]


def events_in(spec: HearingSpec, files: Files, samples: np.ndarray) -> list[Event]:
    hearing = Hearing(spec, Tables(files))
    return [event for tick in ticks_in(samples) for event in hearing.step(tick)] + hearing.finish()


def tallies(spec: HearingSpec, files: Files, scenes: Sequence[Recording]) -> dict[str, Tally]:
    """The counts behind AED-ACC, by label."""
    totals = dict.fromkeys(spec.labels, Tally())
    for scene in scenes:
        spans, events = scene.spans(), events_in(spec, files, scene.samples)
        for label in totals:
            totals[label] += aed_tally(spans, events, [label])
    return totals


def aed_acc(counts: Sequence[Tally]) -> float:
    return 100 * (sum(counts, Tally()).f or 0)
