"""From a stream's features to the few that its GMMs model: a linear map, or a tandem net."""

import numpy as np

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Tables
from fallwatch.models.tandem import Grid, TandemFeatures, TandemNet, TandemSpec


class Reduction:
    """Takes each row by itself. A row of NaN, which is a missing one, stays so."""

    def __init__(self, tables: Tables, width: int, tandem: TandemSpec | None = None) -> None:
        self._net = None
        if tandem:
            if tandem.reach or tandem.append:
                tables.refuse(tandem.net, "must take one row at a time, and append nothing")
            self._net = TandemNet(tandem, tables, Grid(1, width), 1)
            self._features = TandemFeatures(tandem, tables, width)
            self.width = self._features.width
        else:
            self._axes = tables.array("projection", np.float32, (width, None))
            self.width = self._axes.shape[1]

    def of(self, rows: Rows) -> Rows:
        if not self._net:
            return rows @ self._axes
        reduced = np.full((len(rows), self.width), np.nan, np.float32)
        for index in np.flatnonzero(~np.isnan(rows[:, 0])):
            row = rows[index : index + 1]
            reduced[index] = self._features.push(row, self._net.push(row))
        return reduced
