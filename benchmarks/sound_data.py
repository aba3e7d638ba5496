"""What the measurements of hearing share: the data, its folds, and running a model on sound."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from msgspec.structs import replace

from fallwatch.detect.clock import TICK_SAMPLES, Tick
from fallwatch.detect.events import FALL, POSSIBLE_FALL, Event
from fallwatch.detect.fusion import WAIT_SECONDS
from fallwatch.detect.hearing import Hearing, HearingSpec, grid_of
from fallwatch.models.bundle import Bundle, load_bundle
from fallwatch.models.tables import Files, Tables
from fallwatch.models.tandem import Layer
from fallwatch_export.convert.streaming_net import Convolution
from fallwatch_export.corpus.labels import Clip, deal_by_file, read_labels
from fallwatch_export.corpus.sound_examples import examples_of
from fallwatch_export.corpus.sounds import Recording
from fallwatch_export.evaluate.metrics import Tally, aed_tally
from fallwatch_export.train.tandem import net_file

DATA = Path(os.environ.get("FALLWATCH_DATA", "../shared/data"))
SOUND_SETS = ("fall-sounds", "household", "esc50", "office-events")
FOLDS = 4
THRESHOLDS = (0.5, 0.7, 0.9, 0.95, 0.98, 0.99, 0.995)


def folds_of(sets: Sequence[str]) -> dict[Clip, int]:
    """The fold that leaves out each clip. `household` has too few groups, so it goes by file."""
    folds = {}
    for name in sets:
        clips = read_labels([DATA / name / "labels.csv"])
        clips = deal_by_file(clips, FOLDS) if name == "household" else clips
        groups = sorted({clip.group for clip in clips})
        folds |= {clip: groups.index(clip.group) % FOLDS for clip in clips}
    return dict(sorted(folds.items(), key=lambda item: item[0].path))


def fold_bundles(folder: Path) -> dict[int, Bundle]:
    """Those that sound_falls.py left in `folder`."""
    return {int(path.name[-1]) - 1: load_bundle(path) for path in sorted(folder.glob("fold?"))}


def at_threshold(events: Sequence[Event], threshold: float | None) -> list[Event]:
    """As if `spotting.fall` were `threshold`; None leaves it as it was."""
    if threshold is None:
        return list(events)
    moved = []
    for event in events:
        if event.label == FALL and event.score < threshold:
            event = dataclasses.replace(event, label=POSSIBLE_FALL)
        elif event.label == POSSIBLE_FALL and event.score >= threshold:
            # A fall is not held back for the camera, as a possible one is.
            event = dataclasses.replace(event, label=FALL, emitted=event.emitted - WAIT_SECONDS)
        moved.append(event)
    return sorted(moved, key=lambda event: event.emitted)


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


def in_int8(
    spec: HearingSpec, files: Files, training: Sequence[Recording]
) -> Iterator[tuple[str, HearingSpec, Files]]:
    """The same model with its float net read back and exported in each int8 format."""
    graph = onnx.load_from_string(files["tandem.net.onnx"]).graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    products = [node.input[1:] for node in graph.node if node.op_type == "Gemm"]
    layers = [*spec.tandem.layers, Layer(len(spec.tandem.classes))]
    grid, convolutions = grid_of(spec.sound, spec.columns), []
    for index, (layer, (weights, bias)) in enumerate(zip(layers, products, strict=True)):
        residual = any(f"sum{index}" in node.output for node in graph.node)
        hidden = index < len(spec.tandem.layers)
        convolutions.append(
            Convolution(layer, grid, arrays[weights].T, arrays[bias], hidden, residual)
        )
        grid = grid.after(layer)
    samples = [example.rows for example in examples_of(training, spec.sound, spec.columns)]
    for form in ("onnx-int8", "tflite-int8"):
        name, content = net_file(convolutions, form, samples, spec.batch_rows)
        changed = replace(spec, tandem=replace(spec.tandem, net=name))
        yield form, changed, files | {f"tandem.{name}": content}


def aed_acc(counts: Sequence[Tally]) -> float:
    return 100 * (sum(counts, Tally()).f or 0)
