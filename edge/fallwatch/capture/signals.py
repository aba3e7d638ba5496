"""What every source delivers, whatever the device or file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
FRAME_RATE = 10
PICTURE_PIXELS = 160 * 120

Samples = NDArray[np.float32]
Picture = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Block:
    """Mono sound at SAMPLE_RATE, full scale 1. `time` is that of its first sample."""

    time: float
    samples: Samples


@dataclass(frozen=True, slots=True)
class Frame:
    """An upright grey picture of `picture_size`."""

    time: float
    picture: Picture


def picture_size(width: float, height: float) -> tuple[int, int]:
    """The (width, height) to analyse a source at: its own shape, about PICTURE_PIXELS in area."""
    aspect = min(max(width / height, 1 / 3), 3)
    fitted_width = (PICTURE_PIXELS * aspect) ** 0.5
    return 8 * round(fitted_width / 8), 8 * round(fitted_width / aspect / 8)
