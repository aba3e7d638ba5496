"""The net that reads a track: convolutions on each glimpse, an LSTM over time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch.features.tracks import FACTS
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus.trails import SKETCH_WIDTH

WIDTH = 96
MEMORY_WIDTH = 2 * WIDTH  # the LSTM's output and its cell


class Convolution(nn.Module):
    """Keeps its filters as a matrix, which is what the Muon optimiser works on."""

    def __init__(self, inputs: int, outputs: int, stride: int, gain: float = 1) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.randn(outputs, 9 * inputs) * (2 / (9 * inputs)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.shape, self.stride, self.gain = (outputs, 3, 3, inputs), stride, gain

    def forward(self, planes: Tensor) -> Tensor:
        filters = (self.gain * self.filters).view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(planes, filters, self.bias, self.stride, 1).relu_()


class Reader(nn.Module):
    def __init__(self, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.look = nn.Sequential(
            Convolution(PLANES_SHAPE[0], 16, 2, gain=1 / 32),
            Convolution(16, 32, 2),
            Convolution(32, 48, 2),
            Convolution(48, 32, 1),
        )
        self.seen = nn.Linear(32 * 4 * 4, WIDTH)
        self.known = nn.Linear(FACTS, WIDTH)
        self.settle = nn.LayerNorm(WIDTH)
        self.recall = nn.LSTM(WIDTH, WIDTH)
        self.judge = nn.Linear(2 * WIDTH, 1 + len(Stance))
        self.sketch = nn.Linear(2 * WIDTH, SKETCH_WIDTH)
        with torch.no_grad():
            # Cells that start slow to learn and to forget can span a whole descent.
            spans = torch.linspace(0, 2.5, WIDTH)
            self.recall.get_parameter("bias_hh_l0")[: 2 * WIDTH] = torch.cat([-spans, spans])
            self.judge.bias[0] = -3

    def describe(self, planes: Tensor, facts: Tensor) -> Tensor:
        seen = self.seen(self.look(planes).permute(0, 2, 3, 1).flatten(1))
        return self.settle(seen.float() + self.known(facts)).relu()

    def forward(self, planes: Tensor, facts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One glimpse, as the board runs it."""
        before = memory[..., :WIDTH], memory[..., WIDTH:]
        described = self.describe(planes, facts)
        recalled, after = self.recall(described[None], before)
        return self.judge(torch.cat([described, recalled[0]], dim=1)), torch.cat(after, dim=-1)

    def follow(self, planes: Tensor, facts: Tensor) -> Tensor:
        """A whole trail's logits."""
        described = self.describe(planes, facts)
        return self.judge(torch.cat([described, self.recall(described)[0]], dim=1))
