"""Priority sampling (Duffield, Lund and Thorup 2007): a few rows that stand for a whole sum."""

import torch
from torch import Tensor


def priority_sample(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Which rows are drawn, and those rows scaled so that each one's expected value is kept.

    Long rows are sure to be drawn, and are left as they are.
    """
    lengths = rows.norm(dim=1).clamp(min=torch.finfo(rows.dtype).tiny)
    priorities, order = (lengths / (1 - torch.rand(len(rows)))).sort(descending=True)
    drawn, bar = order[:count], priorities[count] if count < len(rows) else 0
    return drawn, rows[drawn] * (bar / lengths[drawn]).clamp(min=1)[:, None]
