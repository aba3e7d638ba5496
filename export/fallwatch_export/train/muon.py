"""The Muon optimiser (Jordan et al. 2024), with its steps scaled to AdamW's size (Liu et al. 2025).

PyTorch's own always works in bfloat16. On a CPU without that, it took a quarter of training.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
ADAMW_RMS = 0.2
NEWTON_SCHULZ_STEPS = 5
LINEAR, CUBIC, QUINTIC = 3.4445, -4.775, 2.0315


class Muon:
    def __init__(self, matrices: Sequence[Tensor], weight_decay: float) -> None:
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self._weight_decay = weight_decay

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in self._momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            update = _orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
            matrix.mul_(1 - rate * self._weight_decay)
            matrix.sub_(update, alpha=rate * ADAMW_RMS * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Brings every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = LINEAR * matrix + (CUBIC * gram + QUINTIC * gram @ gram) @ matrix
    return matrix
