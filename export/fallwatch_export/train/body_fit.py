"""Trains the net that reads a track."""

import contextlib
import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from fallwatch_export.corpus.trails import Trail
from fallwatch_export.train.body_batches import Batch, batch_of, drawn
from fallwatch_export.train.body_net import Reader

log = logging.getLogger(__name__)

# Each has a thread. The result is the same on any number of cores.
BATCHES_A_STEP = 2
BATCH_GLIMPSES = 750
STEP_GLIMPSES = BATCHES_A_STEP * BATCH_GLIMPSES
SHORT_TRAIL = 100
CHUNK, SMALLEST_CHUNK = 128, 16
DROPOUT = 0.1
# Of the losses: the fall, the stance, and the sketch, which only helps it to learn the other two.
LOSS_WEIGHTS = torch.tensor([3.0, 1.0, 3.0])
# Where the CPU has it, bfloat16 trains the convolutions a third faster; elsewhere, far slower.
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextlib.contextmanager
def _unthreaded_operations() -> Iterator[None]:
    """They are too small to share out, and their threads would wait on the simulator's core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_unthreaded_operations()
def fit(
    net: Reader,
    sources: Sequence[Iterator[Trail]],
    steps: int,
    rate: float,
    seed: int,
) -> None:
    """Each batch draws equally on every endless source."""
    rng = np.random.default_rng(seed)
    weights = list(net.parameters())
    matrices, others = ([each for each in weights if each.ndim == axes] for axes in (2, 1))
    groups = [{"params": matrices, "weight_decay": 0.07}, {"params": others, "weight_decay": 0}]
    optimiser = SOAP(groups, betas=(0.9, 0.99), precondition_frequency=20)
    share, recent = BATCH_GLIMPSES / len(sources), np.zeros(len(LOSS_WEIGHTS))
    with ThreadPoolExecutor(BATCHES_A_STEP, initializer=partial(torch.set_num_threads, 1)) as pool:
        for step in range(steps):
            draws = (
                [trail for source in sources for trail in drawn(source, share)]
                for _ in range(BATCHES_A_STEP)
            )
            lessons = pool.map(partial(_lesson, net), draws, rng.spawn(BATCHES_A_STEP))
            losses, *gradients = (torch.stack(each).mean(0) for each in zip(*lessons, strict=True))
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient
            nn.utils.clip_grad_norm_(weights, 1)
            for group in optimiser.param_groups:
                group["lr"] = rate * min((step + 1) / 50, 1.5 * (1 - step / steps), 1)
            optimiser.step()
            recent += losses.numpy()
            if (step + 1) % (every := math.ceil(steps / 10)) == 0:
                text = "step %d of %d: losses %.4f (fall), %.3f (stance), %.4f (sketch)"
                log.info(text, step + 1, steps, *recent / every)
                recent[:] = 0


def _lesson(net: Reader, trails: list[Trail], rng: np.random.Generator) -> list[Tensor]:
    """The losses, and then the gradient of each of the net's weights."""
    batch = batch_of(trails, rng)
    described = _described(net, batch)
    # PyTorch's dropout has one generator, which the threads would reach in any order.
    kept = torch.from_numpy(rng.random(described.shape, np.float32) >= DROPOUT)
    losses = _losses(net, batch, described * kept / (1 - DROPOUT))
    return [losses.detach(), *torch.autograd.grad(LOSS_WEIGHTS @ losses, list(net.parameters()))]


def _losses(net: Reader, batch: Batch, described: Tensor) -> Tensor:
    lengths, *_, fallen, stances, sketches = batch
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


def _described(net: Reader, batch: Batch) -> Tensor:
    """In chunks of a few sizes, because the convolutions are compiled afresh for each."""
    glimpses = torch.arange(len(batch.planes))
    chunks = functional.pad(glimpses, (0, -len(glimpses) % SMALLEST_CHUNK)).split(CHUNK)
    with torch.autocast("cpu", enabled=HAS_BFLOAT16):
        described = [net.describe(batch.seen(chunk), batch.facts[chunk]) for chunk in chunks]
    return torch.cat(described)[: len(glimpses)]


def _recalled(net: Reader, trails: list[Tensor]) -> Tensor:
    recalled, _ = net.recall(pad_sequence(trails))
    present = torch.arange(len(recalled)) < torch.tensor([len(each) for each in trails])[:, None]
    return recalled.transpose(0, 1)[present]
