"""Trains the tandem net and the transform of its posteriors, and exports them (thesis 2.2)."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.events import FALL
from fallwatch.errors import InputError
from fallwatch.features.sound_bands import Rows
from fallwatch.models.tables import Files, Tables
from fallwatch.models.tandem import LEAST_LOG_POSTERIOR, Grid, TandemFeatures, TandemNet, TandemSpec
from fallwatch_export.convert.onnx_net import to_onnx
from fallwatch_export.convert.streaming_net import Convolution, quantise
from fallwatch_export.convert.tflite_net import to_tflite
from fallwatch_export.corpus.sound_examples import Example
from fallwatch_export.corpus.sounds import Recording
from fallwatch_export.recipes.hearing import NetFormat, SpottingRecipe, TandemRecipe
from fallwatch_export.train.frame_net import FrameNet

log = logging.getLogger(__name__)

HARD_NEGATIVE_POSTERIOR = 0.04
CHECKED_EXAMPLES, CHECKED_TICKS = 16, 150
# The mean total variation between the exported net's posteriors and the trained net's.
TOLERANCES = {"onnx": 1e-3, "onnx-int8": 0.05, "tflite-int8": 0.05}

Mixer = Callable[[int, Mapping[Recording, float]], list[Example]]


def train_net(
    recipe: TandemRecipe,
    spotting: SpottingRecipe | None,
    grid: Grid,
    classes: Sequence[str],
    first: list[Example],
    mix: Mixer,
    seed: int,
) -> FrameNet:
    """Learns from `first`, then from what `mix` gives for each later round."""
    net = FrameNet(recipe.layers, grid, len(classes), seed, recipe.dropout)
    emphasis: dict[Recording, float] = {}
    for number in range(recipe.rounds):
        examples = mix(number, emphasis) if number else first
        if spotting and 0 < number < recipe.rounds - 1:
            hard = _taken_for_falls(net, examples, classes.index(FALL), recipe.delay)
            emphasis |= dict.fromkeys(hard, spotting.hard_negatives)
        loss = net.learn(
            [example.rows for example in examples],
            [example.targets(classes, net.stride, recipe.delay) for example in examples],
            recipe.epochs,
            (number / recipe.rounds, (number + 1) / recipe.rounds),
            classes.index(FALL) if spotting else None,
        )
        log.info("net: round %d of %d, loss %.3f", number + 1, recipe.rounds, loss)
    return net


def _taken_for_falls(
    net: FrameNet, examples: Sequence[Example], fall: int, delay: int
) -> list[Recording]:
    hard = []
    for example in examples:
        posteriors = np.exp(net.log_posteriors(example.rows)[delay:, fall])
        for start, end, take in example.placed:
            peak = posteriors[round(start * FRAME_RATE) : round(end * FRAME_RATE)].max(initial=0)
            if peak > HARD_NEGATIVE_POSTERIOR and all(mark.label != FALL for mark in take.marks):
                hard.append(take)
    return hard


def net_file(
    convolutions: Sequence[Convolution], form: NetFormat, samples: Sequence[Rows], count: int
) -> tuple[str, bytes]:
    """The file's name and content. `samples` set the ranges of int8."""
    if form == "onnx":
        return "net.onnx", to_onnx(convolutions, count)
    if form == "onnx-int8":
        return "net.onnx", to_onnx(quantise(convolutions, samples), count)
    return "net.tflite", to_tflite(quantise(convolutions, samples), count)


def export_net(
    net: FrameNet, spec: TandemSpec, form: NetFormat, examples: Sequence[Example], count: int
) -> tuple[TandemSpec, Files]:
    """Checks the result, run on `count` rows at a time as on the board, against the trained net."""
    spread = examples[:: max(len(examples) // CHECKED_EXAMPLES, 1)]
    samples = [example.rows[: CHECKED_TICKS * example.rate // FRAME_RATE] for example in spread]
    name, content = net_file(net.convolutions(), form, samples, count)
    spec, files = msgspec.structs.replace(spec, net=name), {name: content}
    gaps = []
    for rows in samples:
        exported = TandemNet(spec, Tables(files), net.grid, count)
        batches = np.pad(rows, ((0, -len(rows) % count), (0, 0))).reshape(-1, count, net.grid.width)
        trained = net.log_posteriors(rows)
        streamed = np.concatenate([exported.push(batch) for batch in batches])[: len(trained)]
        difference = np.exp(streamed) - np.exp(trained)
        gaps.append(np.abs(difference).sum(axis=1).mean() / 2)
    gap = float(np.mean(gaps))
    log.info("net: as %s, its posteriors move by %.4f", form, gap)
    if not gap <= TOLERANCES[form]:
        raise InputError(f"recipe: hearing.tandem.format: {form} moves the posteriors by {gap:.3f}")
    return spec, dict(files)


def fit_transform(log_posteriors: Rows) -> Files:
    """PCA, scaled to mean 0 and variance 1 over the training sound."""
    floored = np.maximum(log_posteriors, LEAST_LOG_POSTERIOR).astype(np.float64)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(floored.T)))
    projection = (axes / np.sqrt(np.maximum(variances, 1e-4)))[:, ::-1]
    offset = -floored.mean(axis=0) @ projection
    return {"projection": projection.astype(np.float32), "offset": offset.astype(np.float32)}


def with_tandem(
    example: Example, log_posteriors: Rows, spec: TandemSpec, tables: Tables
) -> Example:
    """The example as the HMM gets it."""
    rows = TandemFeatures(spec, tables, example.rows.shape[1]).push(example.rows, log_posteriors)
    rate = example.rate * len(rows) // len(example.rows)
    lag = example.lag + spec.delay / rate
    return replace(example, rows=rows, rate=rate, lag=lag, log_posteriors=log_posteriors)
