"""Exports the net that reads a track, and checks the result as the board will run it."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch

from fallwatch.features.scene import PLANES_SHAPE, Blob
from fallwatch.features.tracks import FACTS, Glimpse, Track
from fallwatch.models.body_net import NET_FILE, BodyNet
from fallwatch.models.tables import Files, Tables
from fallwatch_export.corpus.trails import Trail
from fallwatch_export.train.body_net import MEMORY_WIDTH, Reader, mirrored

TOLERANCE = 0.01  # in log odds


def exported(net: Reader, example: Trail) -> Files:
    blank = torch.zeros(1, *PLANES_SHAPE), torch.zeros(1, FACTS), torch.zeros(1, 1, MEMORY_WIDTH)
    inputs, outputs = ["planes", "facts", "memory"], ["logits", "next_memory"]
    # The tracer warns of a fixed batch of one, which is what the board has.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, NET_FILE)
        torch.onnx.export(net, blank, path, input_names=inputs, output_names=outputs, dynamo=False)
        files: Files = {NET_FILE: path.read_bytes()}
    error = abs(_board_odds(files, example) - _trained_odds(net, example)).max()
    if not error <= TOLERANCE:
        raise RuntimeError(f"the exported net is {error:.3g} away from the trained one")
    return files


def _board_odds(files: Files, trail: Trail) -> np.ndarray:
    net, track = BodyNet(Tables(files), MEMORY_WIDTH), Track.round(Blob(0, 0, 1, 1, 1), 0)
    memory, odds = net.blank_memory(), np.zeros(len(trail.ticks))
    for look, (planes, facts) in enumerate(zip(trail.planes, trail.facts, strict=True)):
        odds[look], _ = net.read(Glimpse(track, planes, facts), memory)
    return odds


@torch.no_grad()
def _trained_odds(net: Reader, trail: Trail) -> np.ndarray:
    seen = torch.tensor(trail.planes).float(), torch.tensor(trail.facts)
    return (net.follow(*seen) + net.follow(*mirrored(*seen)))[:, 0].numpy() / 2
