"""A codebook's nearest words. native/api/words.h gives the arithmetic."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.models import kernels
from fallwatch.models.kernels import Rows

GROUP = lib.FW_WORD_GROUP
FEWEST_PROBES = 16
# A row more than this many times as far from the centre as any word is drawn in.
HEADROOM = 3


class Codebook:
    """Searches the nearest `share` of its groups of words. Not for two threads at once.

    With a share under 1, each run of GROUP words must be neighbours, as training leaves them.
    """

    def __init__(self, words: Rows, share: float = 1.0) -> None:
        self.size, self.width = words.shape
        if not words.size:
            raise ValueError("a codebook needs a word")
        centre = words.mean(axis=0, dtype=np.float64).astype(np.float32)
        offsets = words.astype(np.float64) - centre
        longest = max(math.sqrt(np.einsum("ij,ij->i", offsets, offsets).max()), 1e-20)
        gain = lib.FW_LONGEST_WORD / (HEADROOM * longest)
        offsets *= gain
        means = np.array([offsets[i : i + GROUP].mean(axis=0) for i in range(0, self.size, GROUP)])
        self._pairs = -(-self.width // 2)
        self._memory = memory = kernels.Memory()
        self._words = ffi.new(
            "struct fw_words *",
            {
                "path": kernels.usable_paths()[kernels.path_name()],
                "words": self._points(offsets),
                "means": self._points(means),
                "probes": max(math.ceil(share * len(means)), FEWEST_PROBES),
                "width": self.width,
                "pairs": self._pairs,
                "gain": gain,
                "centre": memory.hold(centre),
                "exact": memory.hold(np.asarray(words, np.float32)),
                "quantised": memory.zeros(lib.FW_WORD_ROWS * 2 * self._pairs, np.int16),
                "mean_scores": memory.zeros(lib.FW_WORD_ROWS * _lanes(len(means))),
            },
        )

    def nearest(self, rows: Rows, count: int = 1) -> NDArray[np.int32]:
        """Each row's nearest words, the nearest first: (rows, count), or every word if fewer."""
        rows = np.ascontiguousarray(rows, np.float32)
        if rows.shape[1:] != (self.width,) or not 0 < count <= lib.FW_MOST_NEAREST:
            raise ValueError(f"cannot find {count} words of {self.width} for rows of {rows.shape}")
        found = np.empty((len(rows), min(count, self.size)), np.int32)
        values, out = ffi.from_buffer("float[]", rows), ffi.from_buffer("int32_t[]", found)
        lib.fw_nearest_words(self._words, values, len(rows), found.shape[1], out)
        return found

    def _points(self, scaled: NDArray[np.float64]) -> dict[str, Any]:
        rounded, count = np.rint(scaled), len(scaled)
        table = np.zeros((_lanes(count), 2 * self._pairs), np.int16)
        table[:count, : self.width] = rounded
        biases = np.full(len(table), np.iinfo(np.int32).min, np.int32)
        biases[:count] = -np.einsum("ij,ij->i", rounded, rounded) / 2
        grouped = table.reshape(-1, GROUP, self._pairs, 2).swapaxes(1, 2)
        hold = self._memory.hold
        return {"count": count, "table": hold(grouped), "biases": hold(biases)}


def _lanes(count: int) -> int:
    return -(-count // GROUP) * GROUP
