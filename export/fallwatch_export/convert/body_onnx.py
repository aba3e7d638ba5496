"""Exports the net that reads a track, and checks the result as the board will run it."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch.features.tracks import FACTS, Glimpse, Track
from fallwatch.models.body_net import NET_FILE, BodyNet
from fallwatch.models.tables import Files, Tables
from fallwatch_export.corpus.trails import Trail
from fallwatch_export.train.body_net import MEMORY_WIDTH, Reader, mirrored

TOLERANCE = 0.01  # in log odds
BOTH_MEMORIES = 2 * MEMORY_WIDTH


class BothWays(nn.Module):
    """Reads each glimpse and its mirror image, and takes the mean: their errors partly cancel."""

    def __init__(self, net: Reader) -> None:
        super().__init__()
        self.net = net

    def forward(self, planes: Tensor, facts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        pairs = zip((planes, facts), mirrored(planes, facts), strict=True)
        logits, memory = self.net(*map(torch.cat, pairs), memory.view(1, 2, MEMORY_WIDTH))
        return logits.mean(0, keepdim=True), memory.view(1, 1, BOTH_MEMORIES)


def exported(reader: Reader, example: Trail) -> Files:
    net = BothWays(reader)
    blank = torch.zeros(1, *PLANES_SHAPE), torch.zeros(1, FACTS), torch.zeros(1, 1, BOTH_MEMORIES)
    inputs, outputs = ["planes", "facts", "memory"], ["logits", "next_memory"]
    # The tracer warns of a fixed batch of one, which is what the board has.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, NET_FILE)
        torch.onnx.export(net, blank, path, input_names=inputs, output_names=outputs, dynamo=False)
        files: Files = {NET_FILE: path.read_bytes()}
    error = abs(_board_odds(files, example) - _trained_odds(reader, example)).max()
    if not error <= TOLERANCE:
        raise RuntimeError(f"the exported net is {error:.3g} away from the trained one")
    return files


def _board_odds(files: Files, trail: Trail) -> np.ndarray:
    net, track = BodyNet(Tables(files), BOTH_MEMORIES), Track(0, 0, 1, 1, 0)
    memory, odds = net.blank_memory(), np.zeros(len(trail.ticks))
    for look, (planes, facts) in enumerate(zip(trail.planes, trail.facts, strict=True)):
        odds[look], _, memory = net.read(Glimpse(track, planes, facts), memory)
    return odds


@torch.no_grad()
def _trained_odds(net: Reader, trail: Trail) -> np.ndarray:
    seen = torch.tensor(trail.planes).float(), torch.tensor(trail.facts)
    ways = [net.judge(net.recall(net.describe(*way))[0]) for way in (seen, mirrored(*seen))]
    return torch.stack(ways).mean(0)[:, 0].numpy()
