"""A stack of causal convolutions as a graph that takes a few rows, for either format to write."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.sound_bands import Rows
from fallwatch.models.tandem import Grid, Layer


@dataclass(frozen=True)
class Int8:
    """Input = step * (code - zero); weight = weight_steps[output] * code."""

    step: float
    zero: int
    weights: NDArray[np.int8]
    weight_steps: NDArray[np.float32]
    bias: NDArray[np.int32]
    output_step: float
    output_zero: int


@dataclass(frozen=True)
class Convolution:
    layer: Layer
    grid: Grid  # of its input
    weights: Rows  # one row an output channel; inputs by tap (oldest first), band and channel
    bias: NDArray[np.float32]
    rectified: bool
    residual: bool
    int8: Int8 | None = None

    def patches(self, count: int) -> tuple[int, NDArray[np.int32]]:
        """Cut the history and `count` new rows into cells of this length; these make each patch."""
        layer, bands = self.layer, self.layer.bands or self.grid.bands
        cell = math.gcd(self.grid.bands, bands, layer.band_stride if layer.bands else 0)
        start, place, tap, band = np.ix_(
            np.arange(0, count, layer.stride),
            np.arange(self.grid.after(layer).bands) * layer.band_stride,
            np.arange(layer.taps) * layer.dilation,
            np.arange(0, bands, cell),
        )
        cells = ((start + tap) * self.grid.bands + place + band) // cell
        return cell * self.grid.channels, cells.astype(np.int32).ravel()

    def product(self, rows: Rows) -> Rows:
        """Over a whole recording, before any residual."""
        cell, chosen = self.patches(len(rows))
        cells = np.pad(rows, ((self.layer.history, 0), (0, 0))).reshape(-1, cell)
        made = cells[chosen].reshape(-1, self.weights.shape[1]) @ self.weights.T + self.bias
        made = made.reshape(len(rows) // self.layer.stride, -1)
        return np.maximum(made, 0) if self.rectified else made


class Value(NamedTuple):
    name: str
    shape: tuple[int, int]


class Graph(Protocol):
    """Each operation makes the matrix `out`."""

    def take(self, out: Value) -> None: ...
    def give(self, value: Value) -> None: ...
    def join(self, out: Value, first: Value, second: Value) -> None: ...
    def gather(self, out: Value, source: Value, rows: NDArray[np.int32]) -> None: ...
    def reshape(self, out: Value, source: Value) -> None: ...
    def multiply(self, out: Value, source: Value, by: Convolution) -> None: ...
    def add(self, out: Value, first: Value, second: Value) -> None: ...
    def log_softmax(self, out: Value, source: Value) -> None: ...


def lay_out(graph: Graph, convolutions: Sequence[Convolution], count: int) -> None:
    """The inputs and outputs are those that `TandemNet` expects, for `count` rows a run."""

    def with_width(value: Value, width: int) -> Value:
        if value.shape[1] == width:
            return value
        out = Value(f"{value.name}_by{width}", (math.prod(value.shape) // width, width))
        graph.reshape(out, value)
        return out

    graph.take(rows := Value("rows", (count, convolutions[0].grid.width)))
    for index, convolution in enumerate(convolutions):
        layer, width, span = convolution.layer, convolution.grid.width, rows
        if layer.history:
            graph.take(held := Value(f"history{index}", (layer.history, width)))
            graph.join(span := Value(f"span{index}", (layer.history + count, width)), held, rows)
            newest = np.arange(count, count + layer.history, dtype=np.int32)
            graph.gather(kept := Value(f"next_{held.name}", held.shape), span, newest)
            graph.give(kept)
        cell, chosen = convolution.patches(count)
        if not np.array_equal(chosen, np.arange(math.prod(span.shape) // cell)):
            cells = with_width(span, cell)
            graph.gather(span := Value(f"patches{index}", (len(chosen), cell)), cells, chosen)
        patches = with_width(span, convolution.weights.shape[1])
        made = Value(f"made{index}", (patches.shape[0], layer.channels))
        graph.multiply(made, patches, convolution)
        made = with_width(made, convolution.grid.after(layer).width)
        if convolution.residual:
            graph.add(total := Value(f"sum{index}", made.shape), rows, made)
            made = total
        rows, count = made, count // layer.stride
    graph.log_softmax(out := Value("log_posteriors", rows.shape), rows)
    graph.give(out)


def quantise(convolutions: Sequence[Convolution], examples: Sequence[Rows]) -> list[Convolution]:
    """Gives each matrix product 8-bit weights, inputs and outputs, ranged to suit `examples`."""
    quantised = []
    for each in convolutions:
        products = [each.product(rows) for rows in examples]
        step, zero = _range(examples)
        steps = np.maximum(np.abs(each.weights).max(axis=1), 1e-6) / 127
        int8 = Int8(
            step,
            zero,
            np.rint(each.weights / steps[:, None]).astype(np.int8),
            steps.astype(np.float32),
            np.rint(np.clip(each.bias / (step * steps), -(2**30), 2**30)).astype(np.int32),
            *_range(products),
        )
        quantised.append(replace(each, int8=int8))
        if each.residual:
            products = [rows + made for rows, made in zip(examples, products, strict=True)]
        examples = products
    return quantised


def _range(examples: Sequence[Rows]) -> tuple[float, int]:
    """The step and zero that cover zero and all but the rarest values."""
    low, high = np.quantile(np.concatenate(examples), (1e-5, 1 - 1e-5))
    low, high = min(low, 0), max(high, 1e-6)
    step = float(high - low) / 255
    return step, round(-128 - float(low) / step)
