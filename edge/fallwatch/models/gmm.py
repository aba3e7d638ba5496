"""Gaussian mixtures, scored in fixed point. native/api/gmm.h gives the arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fallwatch._native import ffi, lib
from fallwatch.models import kernels
from fallwatch.models.kernels import NATS_PER_Q10, Rows, bounded, padded
from fallwatch.models.tables import Tables

MAX_WIDTH = 4096
MAX_GAUSSIANS = 1 << 20


class Gmms:
    """Some mixture densities over rows of one width. Not for two threads at once."""

    def __init__(self, tables: Tables, width: int | None = None) -> None:
        centre = tables.array("centre", np.float32, (width,))
        starts = kernels.run_starts(tables, "starts", None, lib.FW_MAX_MIXTURES)
        self.width, self.densities, self.gaussians = len(centre), len(starts) - 1, int(starts[-1])
        if not 0 < self.width <= MAX_WIDTH:
            tables.refuse("centre", f"must have 1 to {MAX_WIDTH} dimensions")
        if self.gaussians > MAX_GAUSSIANS:
            tables.refuse("starts", f"has more than {MAX_GAUSSIANS} Gaussians")
        shape = (self.gaussians, self.width)
        means = tables.array("means", np.int16, shape)
        scales = bounded(tables, "scales", np.int16, shape, range(1 << 15))
        peak_range = range(-lib.FW_MAX_PEAK_Q10, lib.FW_MAX_PEAK_Q10 + 1)
        peaks = bounded(tables, "peaks_q10", np.int32, shape[:1], peak_range)

        lanes, pairs = padded(self.gaussians), -(-self.width // 2)
        table = np.zeros((2, lanes, 2 * pairs), np.int16)
        table[:, : self.gaussians, : self.width] = means, scales
        table = table.reshape(2, -1, lib.FW_LANES, pairs, 2).transpose(1, 3, 0, 2, 4)
        self._memory = memory = kernels.Memory()
        self._gmm = ffi.new(
            "struct fw_gmm *",
            {
                "path": kernels.usable_paths()[kernels.path_name()],
                "width": self.width,
                "pairs": pairs,
                "groups": len(table),
                "densities": self.densities,
                "starts": memory.hold(starts),
                "centre": memory.hold(centre),
                "gain": memory.hold(tables.array("gain", np.float32, (self.width,))),
                "table": memory.hold(table),
                "peaks_q10": memory.hold(np.pad(peaks, (0, lanes - self.gaussians))),
                "quantised": memory.zeros(lib.FW_BLOCK_ROWS * 2 * pairs, np.int16),
                "gaussians_q10": memory.zeros(lib.FW_BLOCK_ROWS * lanes),
            },
        )

    def scores(self, rows: Rows) -> NDArray[np.float32]:
        """The log density of each row, in nats: (rows, densities)."""
        scores = np.empty((len(rows), self.densities), np.int32)
        self.score_into(rows, ffi.from_buffer("int32_t[]", scores))
        return np.multiply(scores, NATS_PER_Q10, dtype=np.float32)

    def posteriors(self, rows: Rows) -> NDArray[np.float32]:
        """Each Gaussian's share of its own density: (rows, gaussians)."""
        shares = np.empty((len(rows), self.gaussians), np.float32)
        scores = ffi.new("int32_t[]", len(rows) * self.densities)
        self.score_into(rows, scores, ffi.from_buffer("float[]", shares))
        return shares

    def score_into(self, rows: Rows, scores_q10: Any, posteriors: Any = None) -> None:
        """Writes to C arrays, which must have room for every row."""
        rows = np.ascontiguousarray(rows, np.float32)
        if rows.shape[1:] != (self.width,):
            raise ValueError(f"rows of shape {rows.shape} do not fit a GMM of width {self.width}")
        values = ffi.from_buffer("float[]", rows)
        lib.fw_gmm_score(self._gmm, values, len(rows), scores_q10, posteriors or ffi.NULL)
