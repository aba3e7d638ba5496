"""Trains the net that reads a track: convolutions on each glimpse, an LSTM over time."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch.features.tracks import FACTS
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus.trails import Trail

log = logging.getLogger(__name__)

WIDTH = 112
MEMORY_WIDTH = 2 * WIDTH  # the LSTM's output and its cell
BATCH_GLIMPSES = 1600
LONGEST_TRAIL = 320
CHUNK = 256
FALL_WEIGHT = 3.0
GAIN_SPREAD = np.array([0.1, 0.1, 0.2, 0.2, 0.2])  # of each plane, as cameras differ
MIRRORED_FACTS = [0, 1, 2, 3, 4, 5, 7, 6, 8, 9, 10, 11]  # left and right margins change places
# Mirroring turns the sign of the first plane and the first fact, which are sideways motion.
PLANE_MIRROR = torch.tensor([-1] + [1] * (PLANES_SHAPE[0] - 1), dtype=torch.int8)[:, None, None]
FACT_MIRROR = torch.eye(FACTS)[MIRRORED_FACTS] * torch.tensor([-1] + [1] * (FACTS - 1))


def mirrored(planes: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
    return planes.flip(3) * PLANE_MIRROR, facts @ FACT_MIRROR


class Convolution(nn.Module):
    """Keeps its filters as a matrix, which is what the Muon optimiser works on."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.randn(outputs, 9 * inputs) * (2 / (9 * inputs)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.shape, self.stride = (outputs, 3, 3, inputs), stride

    def forward(self, planes: Tensor) -> Tensor:
        filters = self.filters.view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(planes, filters, self.bias, self.stride, 1).relu_()


class Reader(nn.Module):
    def __init__(self, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.look = nn.Sequential(
            Convolution(PLANES_SHAPE[0], 16, 2),
            Convolution(16, 32, 2),
            Convolution(32, 32, 1),
            Convolution(32, 48, 2),
        )
        self.seen = nn.Linear(48 * 3 * 3, WIDTH)
        self.known = nn.Linear(FACTS, WIDTH)
        self.settle = nn.LayerNorm(WIDTH)
        self.recall = nn.LSTM(WIDTH, WIDTH)
        self.judge = nn.Linear(WIDTH, 1 + len(Stance))
        with torch.no_grad():
            # Cells that start slow to learn and to forget can span a whole descent.
            spans = torch.linspace(0, 3, WIDTH)
            self.recall.get_parameter("bias_hh_l0")[: 2 * WIDTH] = torch.cat([-spans, spans])
            self.judge.bias[0] = -3

    def describe(self, planes: Tensor, facts: Tensor) -> Tensor:
        seen = self.seen(self.look(planes / 32).permute(0, 2, 3, 1).flatten(1))
        return self.settle(seen + self.known(facts)).relu()

    def forward(self, planes: Tensor, facts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One glimpse, as the board runs it."""
        before = memory[..., :WIDTH], memory[..., WIDTH:]
        recalled, after = self.recall(self.describe(planes, facts)[None], before)
        return self.judge(recalled[0]), torch.cat(after, dim=-1)


def fit(
    net: Reader,
    pools: Sequence[Sequence[Trail]],
    steps: int,
    rate: float,
    seed: int,
) -> None:
    """Each batch draws equally on every pool of trails."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    matrices = [p for name, p in net.named_parameters() if p.ndim == 2 and "judge" not in name]
    others = [p for p in net.parameters() if all(p is not matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    ]
    draws = [_shares(pool, BATCH_GLIMPSES // len(pools), rng) for pool in pools]
    recent = np.zeros(2)
    for step in range(steps):
        losses = _losses(net, [trail for draw in draws for trail in next(draw)], rng)
        net.zero_grad()
        (FALL_WEIGHT * losses[0] + losses[1]).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(
                (step + 1) / 50, 1.5 * (1 - step / steps), 1
            )
            optimiser.step()
        recent += losses.detach().numpy()
        if (step + 1) % (every := math.ceil(steps / 10)) == 0:
            log.info(
                "step %d of %d: fall loss %.4f, stance loss %.3f", step + 1, steps, *recent / every
            )
            recent[:] = 0


def _shares(
    pool: Sequence[Trail], glimpses: int, rng: np.random.Generator
) -> Iterator[list[Trail]]:
    share, count = [], 0
    while True:
        for number in rng.permutation(len(pool)):
            share.append(pool[number])
            count += min(len(pool[number].ticks), LONGEST_TRAIL)
            if count >= glimpses:
                yield share
                share, count = [], 0


def _kept(trail: Trail, rng: np.random.Generator) -> slice:
    """All of a trail or, of a long one, a stretch that does not begin inside a fall."""
    start = int(rng.integers(max(len(trail.ticks) - LONGEST_TRAIL, 0) + 1))
    while start and trail.fallen[start : start + 20].any():
        start -= 1
    return slice(start, start + LONGEST_TRAIL)


def _losses(net: Reader, trails: list[Trail], rng: np.random.Generator) -> Tensor:
    kept = [(trail, _kept(trail, rng)) for trail in trails]
    planes, facts, fallen, stances = (
        torch.from_numpy(np.concatenate([getattr(trail, field)[part] for trail, part in kept]))
        for field in ("planes", "facts", "fallen", "stances")
    )
    if rng.random() < 0.5:
        planes, facts = mirrored(planes, facts)
    lengths = [len(trail.ticks[part]) for trail, part in kept]
    # One size of chunk, because the convolutions are compiled afresh for each.
    spare = -len(planes) % CHUNK
    planes = functional.pad(planes, (0, 0, 0, 0, 0, 0, 0, spare))
    planes = planes.contiguous(memory_format=torch.channels_last)
    gains = np.exp(GAIN_SPREAD * rng.normal(size=(len(trails) + 1, len(GAIN_SPREAD))))
    gain = torch.from_numpy(gains.repeat([*lengths, spare], axis=0)).float()[..., None, None]
    facts = functional.pad(facts, (0, 0, 0, spare))
    chunks = zip(planes.split(CHUNK), gain.split(CHUNK), facts.split(CHUNK), strict=True)
    described = torch.cat(
        [net.describe(seen.float().mul_(by), known) for seen, by, known in chunks]
    )
    described = functional.dropout(described[: sum(lengths)], 0.1)
    recalled, _ = net.recall(pad_sequence(list(described.split(lengths))))
    present = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    logits = net.judge(recalled.transpose(0, 1)[present])
    fall = functional.binary_cross_entropy_with_logits(
        logits[:, 0], fallen.float(), (fallen >= 0).float()
    )
    allowed = logits[:, 1:].log_softmax(1).masked_fill(~stances, -math.inf)
    return torch.stack([fall, -allowed.logsumexp(1).mean()])
