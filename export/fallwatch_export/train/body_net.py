"""The net that reads a track: convolutions on each glimpse, an LSTM over time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch.features.tracks import FACTS
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus.trails import SKETCH_WIDTH

WIDTH = 128
MEMORY_WIDTH = 4 * WIDTH  # the LSTM's output and its cell, for a glimpse and for its mirror image
MIRRORED_FACTS = [*range(6), 7, 6, *range(8, FACTS)]  # left and right margins change places
# Mirroring turns the sign of the first plane and the first fact, which are sideways motion.
PLANE_MIRROR = torch.tensor([-1] + [1] * (PLANES_SHAPE[0] - 1), dtype=torch.int8)[:, None, None]
FACT_MIRROR = torch.eye(FACTS)[MIRRORED_FACTS] * torch.tensor([-1] + [1] * (FACTS - 1))


def mirrored(planes: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
    return planes.flip(3) * PLANE_MIRROR, facts @ FACT_MIRROR


class Convolution(nn.Module):
    """Keeps its filters as a matrix, which the optimiser then whitens as a whole."""

    def __init__(
        self, inputs: int, outputs: int, side: int, stride: int = 1, pad: int = 0, gain: float = 1
    ) -> None:
        super().__init__()
        taps = side * side * inputs
        self.filters = nn.Parameter(torch.randn(outputs, taps) * (2 / taps) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.shape = outputs, side, side, inputs
        self.stride, self.pad, self.gain = stride, pad, gain

    def forward(self, planes: Tensor) -> Tensor:
        filters = (self.gain * self.filters).view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(planes, filters, self.bias, self.stride, self.pad).relu_()


class Reader(nn.Module):
    def __init__(self, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.look = nn.Sequential(
            Convolution(PLANES_SHAPE[0], 48, side=4, stride=4, gain=1 / 32),
            Convolution(48, 32, side=1),
            Convolution(32, 48, side=3, stride=2, pad=1),
            Convolution(48, 64, side=3),
        )
        self.seen = nn.Linear(64 * 2 * 2, WIDTH)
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
        """One glimpse, as the board runs it: the mean of reading it and its mirror image.

        The two err differently, by as much as two nets do.
        """
        both = zip((planes, facts), mirrored(planes, facts), strict=True)
        described = self.describe(*map(torch.cat, both))
        recalled, after = self.recall(described[None], memory.view(2, 1, 2, WIDTH).unbind())
        logits = self.judge(torch.cat([described, recalled[0]], dim=1))
        return logits.mean(dim=0, keepdim=True), torch.cat(after).view(memory.shape)

    def follow(self, planes: Tensor, facts: Tensor) -> Tensor:
        """A whole trail's logits, read one way round."""
        described = self.describe(planes, facts)
        return self.judge(torch.cat([described, self.recall(described)[0]], dim=1))
