"""A tandem net for a stream of the audiovisual part: it tells the phases of each event apart."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files
from fallwatch.models.tandem import Grid, TandemSpec
from fallwatch_export.convert.onnx_net import to_onnx
from fallwatch_export.train.frame_net import FrameNet
from fallwatch_export.train.tandem import fit_transform

EPOCHS = 150
PIECE_ROWS = 8


def train_phase_net(spec: TandemSpec, rows: Rows, phases: NDArray[np.int64], seed: int) -> Files:
    """The tables of `Reduction`."""
    net = FrameNet(spec.layers, Grid(1, rows.shape[1]), len(spec.classes), seed)
    order = np.random.default_rng(seed).permutation(len(rows))
    pieces = np.array_split(order, -(-len(rows) // PIECE_ROWS))
    net.learn([rows[piece] for piece in pieces], [phases[piece] for piece in pieces], EPOCHS)
    return {spec.net: to_onnx(net.convolutions(), 1), **fit_transform(net.log_posteriors(rows))}
