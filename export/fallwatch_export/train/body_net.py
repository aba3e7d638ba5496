"""Trains the net that reads a track: convolutions on each glimpse, an LSTM over time."""

import contextlib
import itertools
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
from fallwatch_export.corpus.trails import SKETCH_WIDTH, Trail
from fallwatch_export.train.muon import Muon

log = logging.getLogger(__name__)

WIDTH = 96
MEMORY_WIDTH = 2 * WIDTH  # the LSTM's output and its cell
BATCH_GLIMPSES = 1600
SHORT_TRAIL, LONGEST_TRAIL = 100, 400
CHUNK = 256
# Of the losses: the fall, the stance, and the sketch, which only helps it to learn the other two.
LOSS_WEIGHTS = torch.tensor([3.0, 1.0, 3.0])
GAIN_SPREAD = np.array([0.1, 0.1, 0.2, 0.2, 0.2])  # of each plane, as cameras differ
MIRRORED_FACTS = [*range(6), 7, 6, *range(8, FACTS)]  # left and right margins change places
# Mirroring turns the sign of the first plane and the first fact, which are sideways motion.
PLANE_MIRROR = torch.tensor([-1] + [1] * (PLANES_SHAPE[0] - 1), dtype=torch.int8)[:, None, None]
FACT_MIRROR = torch.eye(FACTS)[MIRRORED_FACTS] * torch.tensor([-1] + [1] * (FACTS - 1))
SKETCH_MIRROR = torch.tensor([-1, 1, 1] * (SKETCH_WIDTH // 3))
# Where the CPU has it, bfloat16 trains the convolutions a third faster; elsewhere, far slower.
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mirrored(planes: Tensor, facts: Tensor) -> tuple[Tensor, Tensor]:
    return planes.flip(3) * PLANE_MIRROR, facts @ FACT_MIRROR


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


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """More gain little on a net this small, and would fight the simulator for its core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_one_thread()
def fit(
    net: Reader,
    sources: Sequence[Iterator[Trail]],
    steps: int,
    rate: float,
    seed: int,
) -> None:
    """Each batch draws equally on every endless source."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    heads = {net.judge.weight, net.sketch.weight}
    matrices = [p for p in net.parameters() if p.ndim == 2 and p not in heads]
    others = [p for p in net.parameters() if all(p is not matrix for matrix in matrices)]
    muon, adam = Muon(matrices, weight_decay=0.05), torch.optim.Adam(others)
    recent = np.zeros(len(LOSS_WEIGHTS))
    for step in range(steps):
        share = BATCH_GLIMPSES / len(sources)
        losses = _losses(net, [trail for each in sources for trail in drawn(each, share)], rng)
        net.zero_grad()
        (LOSS_WEIGHTS @ losses).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1)
        now = adam.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1.5 * (1 - step / steps), 1)
        muon.step(now)
        adam.step()
        recent += losses.detach().numpy()
        if (step + 1) % (every := math.ceil(steps / 10)) == 0:
            text = "step %d of %d: losses %.4f (fall), %.3f (stance), %.4f (sketch)"
            log.info(text, step + 1, steps, *recent / every)
            recent[:] = 0


def drawn(source: Iterator[Trail], glimpses: float) -> Iterator[Trail]:
    """Trails, until they hold this many glimpses to learn from."""
    while glimpses > 0:
        yield (trail := next(source))
        glimpses -= min(len(trail.ticks), LONGEST_TRAIL)


def shuffled(pool: Sequence[Trail], seed: int) -> Iterator[Trail]:
    rng = np.random.default_rng(seed)
    while pool:
        yield from (pool[number] for number in rng.permutation(len(pool)))


def _kept(trail: Trail, rng: np.random.Generator) -> slice:
    """All of a trail or, of a long one, a stretch that does not begin inside a fall."""
    start = int(rng.integers(max(len(trail.ticks) - LONGEST_TRAIL, 0) + 1))
    while start and trail.fallen[start : start + 10].any():
        start -= 1
    return slice(start, start + LONGEST_TRAIL)


def _losses(net: Reader, trails: list[Trail], rng: np.random.Generator) -> Tensor:
    trails = sorted(trails, key=lambda trail: len(trail.ticks))
    kept = [(trail, _kept(trail, rng)) for trail in trails]
    planes, facts, fallen, stances, sketches = (
        torch.from_numpy(np.concatenate([getattr(trail, field)[part] for trail, part in kept]))
        for field in ("planes", "facts", "fallen", "stances", "sketches")
    )
    if rng.random() < 0.5:
        (planes, facts), sketches = mirrored(planes, facts), sketches * SKETCH_MIRROR
    lengths = [len(trail.ticks[part]) for trail, part in kept]
    described = functional.dropout(_described(net, planes, facts, lengths, rng), 0.1)
    # Short trails are many, and are run apart so that they are not padded to the longest.
    alike = itertools.groupby(described.split(lengths), lambda trail: len(trail) > SHORT_TRAIL)
    recalled = [_recalled(net, list(some)) for _, some in alike]
    known = torch.cat([described, torch.cat(recalled)], dim=1)
    logits = net.judge(known)
    fall = functional.binary_cross_entropy_with_logits(
        logits[:, 0], fallen.float(), (fallen >= 0).float()
    )
    allowed = logits[:, 1:].log_softmax(1).masked_fill(~stances, -math.inf)
    sketched = ~sketches[:, 0].isnan()
    sketch = functional.smooth_l1_loss(
        net.sketch(known[sketched]), sketches[sketched].float(), reduction="sum", beta=0.1
    )
    return torch.stack([fall, -allowed.logsumexp(1).mean(), sketch / sketches.numel()])


def _described(
    net: Reader, planes: Tensor, facts: Tensor, lengths: list[int], rng: np.random.Generator
) -> Tensor:
    """In chunks of one size, because the convolutions are compiled afresh for each."""
    spare = -len(planes) % CHUNK
    planes = functional.pad(planes, (0, 0, 0, 0, 0, 0, 0, spare))
    facts = functional.pad(facts, (0, 0, 0, spare))
    gains = np.exp(GAIN_SPREAD * rng.normal(size=(len(lengths) + 1, len(GAIN_SPREAD))))
    gain = torch.from_numpy(gains.repeat([*lengths, spare], axis=0))[..., None, None]
    precision = torch.bfloat16 if HAS_BFLOAT16 else torch.float32
    chunks = zip(
        planes.split(CHUNK), gain.to(precision).split(CHUNK), facts.split(CHUNK), strict=True
    )
    described = []
    with torch.autocast("cpu", enabled=HAS_BFLOAT16):
        for seen, by, known in chunks:
            seen = seen.to(precision).mul_(by).contiguous(memory_format=torch.channels_last)
            described.append(net.describe(seen, known))
    return torch.cat(described)[: sum(lengths)]


def _recalled(net: Reader, trails: list[Tensor]) -> Tensor:
    recalled, _ = net.recall(pad_sequence(trails))
    present = torch.arange(len(recalled)) < torch.tensor([len(each) for each in trails])[:, None]
    return recalled.transpose(0, 1)[present]
