"""A causal net that labels every row, trained on cross-entropy."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from fallwatch.detect.spotting import SMOOTHING_TICKS
from fallwatch.features.sound_bands import Rows
from fallwatch.models.tandem import Grid, Layer, stride_of
from fallwatch_export.convert.streaming_net import Convolution

IGNORED = -100
BATCH_ROWS = 12_000
PIECE_ROWS = 1_500
PEAK_RATE = 5e-3
WEIGHT_DECAY = 0.1
# The loss on peaks: ticks in which a fall must show, ticks around it that are not judged, and
# ticks of other sound that count as one chance of a false alarm.
PEAK_TICKS, MARGIN_TICKS, BLOCK_TICKS = 7, 6, 15
FALSE_ALARM_COST = 2.0
PEAK_WEIGHT = 4.0


class _Block(nn.Module):
    """Works on (batch, channel, row, band)."""

    def __init__(self, layer: Layer, grid: Grid, hidden: bool, dropout: float = 0) -> None:
        super().__init__()
        self.layer, self.grid = layer, grid
        self.convolution = nn.Conv2d(
            grid.channels,
            layer.channels,
            (layer.taps, layer.bands or grid.bands),
            (layer.stride, layer.band_stride),
            dilation=(layer.dilation, 1),
            bias=not hidden,
        )
        self.norm = nn.BatchNorm2d(layer.channels) if hidden else None
        self.dropout = nn.Dropout2d(0 if layer.bands else dropout)
        self.residual = hidden and layer.stride == 1 and grid.after(layer) == grid

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        padded = functional.pad(rows, (0, 0, self.layer.history, 0)) if self.layer.history else rows
        made = self.convolution(padded)
        if self.norm:
            made = self.dropout(self.norm(made).relu_())
        return rows + made if self.residual else made

    def folded(self) -> Convolution:
        merged = self.convolution
        if self.norm:
            merged = nn.utils.fuse_conv_bn_eval(merged, self.norm)
        assert merged.bias is not None
        weights = merged.weight.detach().permute(0, 2, 3, 1).reshape(self.layer.channels, -1)
        bias = merged.bias.detach().numpy()
        return Convolution(
            self.layer, self.grid, weights.numpy(), bias, bool(self.norm), self.residual
        )


class FrameNet(nn.Module):
    """Learns in rounds, over which the learning rate rises and falls once."""

    def __init__(
        self, layers: Sequence[Layer], grid: Grid, classes: int, seed: int, dropout: float = 0
    ) -> None:
        super().__init__()
        torch.manual_seed(seed)
        *grids, last = accumulate(layers, Grid.after, initial=grid)
        self.blocks = [_Block(*each, True, dropout) for each in zip(layers, grids, strict=True)]
        self.blocks.append(_Block(Layer(classes), last, hidden=False))
        self.stack = nn.Sequential(*self.blocks)
        self.grid, self.stride = grid, stride_of(layers)
        self._optimiser = torch.optim.AdamW(
            self.parameters(), weight_decay=WEIGHT_DECAY, fused=True
        )
        self._dropout = dropout
        self._rng = np.random.default_rng(seed)
        self.eval()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """(batch, row, feature) to (batch, class, row)."""
        return self.stack(rows.unflatten(2, self.grid).permute(0, 3, 1, 2))[..., 0]

    def learn(
        self,
        rows: Sequence[Rows],
        targets: Sequence[NDArray[np.int64]],
        epochs: int,
        progress: tuple[float, float] = (0, 1),
        spotted: int | None = None,
    ) -> float:
        """Gives the last epoch's loss. `progress` is the part of all training that this round is.

        The class `spotted` is also judged by its peaks, as the board will judge it.
        """
        inputs, wanted = self._pieces(rows, targets)
        batches = min(max(inputs.shape[0] * inputs.shape[1] // BATCH_ROWS, 1), len(inputs))
        shares = iter(np.linspace(*progress, epochs * batches + 2)[1:])
        halves = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # elsewhere it is slower
        self.train()
        for _ in range(epochs):
            losses = []
            for batch in np.array_split(self._rng.permutation(len(inputs)), batches):
                rate = PEAK_RATE * np.interp(next(shares), (0, 0.05, 0.4, 1), (0, 1, 1, 0))
                self._optimiser.param_groups[0]["lr"] = float(rate)
                with torch.autocast("cpu", enabled=halves):
                    logits = self(self._masked(inputs[batch]))
                logits = logits.float()
                loss = functional.cross_entropy(logits, wanted[batch], ignore_index=IGNORED)
                if spotted is not None:
                    loss = loss + PEAK_WEIGHT * _peak_loss(logits, wanted[batch], spotted)
                self._optimiser.zero_grad()
                loss.backward()
                self._optimiser.step()
                losses.append(loss.item())
        self.eval()
        return float(np.mean(losses))

    def _masked(self, rows: torch.Tensor) -> torch.Tensor:
        """Blanks a run of bands in half the pieces, so that no few bands decide."""
        if not self._dropout:
            return rows
        bands = torch.arange(self.grid.bands).repeat_interleave(self.grid.channels)
        centres, reaches = torch.rand(2, len(rows), 1, 1) * self.grid.bands
        return rows * ((bands - centres).abs() > (2 * reaches - self.grid.bands) * self._dropout)

    def _pieces(
        self, rows: Sequence[Rows], targets: Sequence[NDArray[np.int64]]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Cuts recordings of any length to one length, so that they can be batched."""
        length = min(int(np.median([len(each) for each in targets])), PIECE_ROWS // self.stride)
        cuts = [
            (recording, start, end)
            for recording, each in enumerate(targets)
            for start, end in pairwise([*range(0, len(each), length), len(each)])
        ]
        inputs = np.zeros((len(cuts), length * self.stride, self.grid.width), np.float32)
        wanted = np.full((len(cuts), length), IGNORED)
        for piece, (recording, start, end) in enumerate(cuts):
            part = rows[recording][start * self.stride : end * self.stride]
            inputs[piece, : len(part)] = part
            wanted[piece, : end - start] = targets[recording][start:end]
        return torch.from_numpy(inputs), torch.from_numpy(wanted)

    @torch.no_grad()
    def log_posteriors(self, rows: Rows) -> Rows:
        return self(torch.from_numpy(rows)[None])[0].T.log_softmax(dim=1).contiguous().numpy()

    def convolutions(self) -> list[Convolution]:
        return [block.folded() for block in self.blocks]


def _peak_loss(logits: torch.Tensor, wanted: torch.Tensor, spotted: int) -> torch.Tensor:
    """Each fall should peak high, whatever its exact time, and nothing else should."""
    rest = torch.cat([logits[:, :spotted], logits[:, spotted + 1 :]], dim=1).logsumexp(dim=1)
    odds = functional.pad((logits[:, spotted] - rest)[:, None], (2, SMOOTHING_TICKS - 3), value=-10)
    odds = functional.avg_pool1d(odds, SMOOTHING_TICKS, 1)
    falling = (wanted == spotted).float()[:, None]
    near = functional.max_pool1d(falling, 2 * MARGIN_TICKS + 1, 1, MARGIN_TICKS)
    false = functional.max_pool1d(odds - 100 * near, BLOCK_TICKS, ceil_mode=True)
    ahead = functional.max_pool1d(
        functional.pad(odds, (0, PEAK_TICKS - 1), value=-10), PEAK_TICKS, 1
    )
    true = ahead[..., 1:][falling[..., 1:] > falling[..., :-1]]
    costs = FALSE_ALARM_COST * functional.softplus(false).sum() + functional.softplus(-true).sum()
    return costs / false.numel()
