"""The tandem net, on a stream: its posteriors become features for the HMM (thesis 2.2)."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from fallwatch.features.sound_bands import Rows
from fallwatch.models.net import Net
from fallwatch.models.tables import Tables

# Differences between posteriors smaller than this are noise, and would dominate the PCA.
LEAST_LOG_POSTERIOR = -10.0


class Layer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A causal convolution over `taps` rows, `dilation` apart, made once in `stride` rows.

    With `bands`, it also slides across the spectrum; without, it takes in the whole row.
    """

    channels: Annotated[int, Meta(ge=1, le=8192)]
    taps: Annotated[int, Meta(ge=1, le=64)] = 1
    dilation: Annotated[int, Meta(ge=1, le=64)] = 1
    stride: Annotated[int, Meta(ge=1, le=20)] = 1
    bands: Annotated[int, Meta(ge=1, le=128)] | None = None
    band_stride: Annotated[int, Meta(ge=1, le=128)] = 1

    def __post_init__(self) -> None:
        if self.history < 0:
            raise ValueError("the stride is longer than the taps reach")

    @property
    def history(self) -> int:
        """How many rows of its input it keeps from one run to the next."""
        return (self.taps - 1) * self.dilation + 1 - self.stride


class Grid(NamedTuple):
    """How a row is laid out: band after band, each with its channels."""

    bands: int
    channels: int

    @property
    def width(self) -> int:
        return self.bands * self.channels

    def after(self, layer: Layer) -> "Grid":
        spare = self.bands - (layer.bands or self.bands)
        return Grid(max(spare // layer.band_stride + 1, 0), layer.channels)


def stride_of(layers: Sequence[Layer]) -> int:
    return math.prod(layer.stride for layer in layers)


def state_shapes(layers: Sequence[Layer], grid: Grid) -> dict[str, tuple[int, int]]:
    """The net takes each of these, and gives it back for the next run as `next_<name>`."""
    grids = accumulate(layers, Grid.after, initial=grid)
    return {
        f"history{index}": (layer.history, taken.width)
        for index, (layer, taken) in enumerate(zip(layers, grids, strict=False))
        if layer.history
    }


class TandemSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    net: str
    layers: tuple[Layer, ...]  # the hidden ones
    classes: tuple[str, ...]
    delay: Annotated[int, Meta(ge=0, le=1000)]  # output row i is about row i - delay
    append: bool  # the HMM sees the net's input as well

    @property
    def reach(self) -> int:
        """How many input rows back the net can see."""
        return sum(
            layer.history * stride_of(self.layers[:index])
            for index, layer in enumerate(self.layers)
        )


class TandemNet:
    """`count` feature rows in, log posteriors out."""

    def __init__(self, spec: TandemSpec, tables: Tables, grid: Grid, count: int) -> None:
        rows_out, spare = divmod(count, stride_of(spec.layers))
        if spare:
            tables.refuse(spec.net, f"its strides do not divide {count} rows")
        states = state_shapes(spec.layers, grid)
        outputs = {f"next_{name}": shape for name, shape in states.items()}
        self._net = Net(
            tables,
            spec.net,
            {**states, "rows": (count, grid.width)},
            {**outputs, "log_posteriors": (rows_out, len(spec.classes))},
        )
        inputs, results = self._net.inputs, self._net.outputs
        self._rows, self._log_posteriors = inputs["rows"], results["log_posteriors"]
        self._histories = [(inputs[name], results[f"next_{name}"]) for name in states]

    def push(self, rows: Rows) -> Rows:
        self._rows[:] = rows
        self._net.run()
        for held, newest in self._histories:
            held[:] = newest
        return self._log_posteriors.copy()


class TandemFeatures:
    """Decorrelated, normalised log posteriors, after the rows that they are about if `append`."""

    def __init__(self, spec: TandemSpec, tables: Tables, width: int) -> None:
        self._projection = tables.array("projection", np.float32, (len(spec.classes), None))
        self._offset = tables.array("offset", np.float32, (self._projection.shape[1],))
        self._stride = stride_of(spec.layers)
        self._waiting = np.zeros((spec.delay, width), np.float32) if spec.append else None
        self.width = len(self._offset) + width * spec.append

    def push(self, rows: Rows, log_posteriors: Rows) -> Rows:
        tandem = np.maximum(log_posteriors, LEAST_LOG_POSTERIOR) @ self._projection + self._offset
        if self._waiting is None:
            return tandem
        queue = np.concatenate((self._waiting, rows[self._stride - 1 :: self._stride]))
        self._waiting = queue[len(tandem) :]
        return np.concatenate((queue[: len(tandem)], tandem), axis=1)
