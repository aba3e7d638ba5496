"""Finds the principal components of descriptors."""

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files
from fallwatch_export.train.projection import principal_axes


def train_pca(rows: Rows, components: int = 64) -> Files:
    """The tables of `Pca`."""
    return {"mean": rows.mean(0), "axes": principal_axes(rows, components)}
