"""Trains the net that reads a track."""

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

from fallwatch_export.corpus.trails import Trail
from fallwatch_export.train.body_batches import Batch, batch_of, drawn
from fallwatch_export.train.body_net import Reader
from fallwatch_export.train.muon import Muon

log = logging.getLogger(__name__)

BATCH_GLIMPSES = 1600
SHORT_TRAIL = 100
CHUNK = 128
# Of the losses: the fall, the stance, and the sketch, which only helps it to learn the other two.
LOSS_WEIGHTS = torch.tensor([3.0, 1.0, 3.0])
# Where the CPU has it, bfloat16 trains the convolutions a third faster; elsewhere, far slower.
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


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
        batch = batch_of([trail for each in sources for trail in drawn(each, share)], rng)
        losses = _losses(net, batch)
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


def _losses(net: Reader, batch: Batch) -> Tensor:
    lengths, *_, fallen, stances, sketches = batch
    described = functional.dropout(_described(net, batch), 0.1)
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
    """In chunks of one size, because the convolutions are compiled afresh for each."""
    glimpses = torch.arange(len(batch.planes))
    chunks = functional.pad(glimpses, (0, -len(glimpses) % CHUNK)).split(CHUNK)
    with torch.autocast("cpu", enabled=HAS_BFLOAT16):
        described = [net.describe(batch.seen(chunk), batch.facts[chunk]) for chunk in chunks]
    return torch.cat(described)[: len(glimpses)]


def _recalled(net: Reader, trails: list[Tensor]) -> Tensor:
    recalled, _ = net.recall(pad_sequence(trails))
    present = torch.arange(len(recalled)) < torch.tensor([len(each) for each in trails])[:, None]
    return recalled.transpose(0, 1)[present]
