"""The way into the C kernels: which path runs, their units, and memory that they may point at."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fallwatch._native import ffi, lib
from fallwatch.errors import InputError
from fallwatch.models.tables import Tables

PATH_VARIABLE = "FALLWATCH_KERNELS"
NATS_PER_Q10 = math.log(2) / 1024
CACHE_LINE = 64

Rows = NDArray[np.float32]


def usable_paths() -> dict[str, Any]:
    """The paths that this CPU can run, by name, slowest first."""
    paths: dict[str, Any] = {}
    while path := lib.fw_path_at(len(paths)):
        paths[ffi.string(lib.fw_path_name(path)).decode()] = path
    return paths


def path_name() -> str:
    """The fastest path, unless FALLWATCH_KERNELS names another."""
    names = list(usable_paths())
    name = os.environ.get(PATH_VARIABLE) or names[-1]
    if name not in names:
        raise InputError(f"{PATH_VARIABLE}: this CPU runs {', '.join(names)}, not {name!r}")
    return name


def padded(count: int) -> int:
    return -(-count // lib.FW_LANES) * lib.FW_LANES


def bounded(
    tables: Tables, name: str, dtype: type[np.integer], shape: tuple[int | None, ...], within: range
) -> NDArray[Any]:
    """A table of integers that all lie `within`."""
    table = tables.array(name, dtype, shape)
    if table.size and (int(table.min()) not in within or int(table.max()) not in within):
        tables.refuse(name, f"holds a value outside {within.start} to {within.stop - 1}")
    return table


def run_starts(tables: Tables, name: str, runs: int | None, longest: int) -> NDArray[np.int32]:
    """A table that cuts 0..total into runs: each one's start, then the total."""
    starts = tables.array(name, np.int32, (None if runs is None else runs + 1,))
    lengths = np.diff(starts.astype(np.int64))
    if len(starts) < 2 or starts[0] != 0 or lengths.min() < 1 or lengths.max() > longest:
        tables.refuse(name, f"must rise from 0 in steps of 1 to {longest}")
    return starts


class Memory:
    """Owns the arrays that a C struct points at; they live as long as it does."""

    def __init__(self) -> None:
        self._arrays: list[NDArray[Any]] = []

    def hold(self, array: NDArray[Any]) -> Any:
        """A pointer to an aligned copy."""
        spare = np.empty(array.nbytes + CACHE_LINE, np.uint8)
        skip = -spare.ctypes.data % CACHE_LINE
        copy = spare[skip : skip + array.nbytes].view(array.dtype).reshape(array.shape)
        copy[...] = array
        self._arrays.append(copy)
        element = "float" if array.dtype == np.float32 else f"{array.dtype}_t"
        return ffi.cast(f"{element} *", copy.ctypes.data)

    def zeros(self, count: int, dtype: DTypeLike = np.int32) -> Any:
        return self.hold(np.zeros(count, dtype))
