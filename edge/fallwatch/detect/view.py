"""Notices that the camera has been moved for good, which leaves the zones in the wrong place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, Picture
from fallwatch.features.filters import blur, shrink

OUTLINE_SIZE = (40, 30)
OUTLINE_SHAPE = (2, *OUTLINE_SIZE[::-1])
LOOK_EVERY_TICKS = 5 * FRAME_RATE
LASTING_LOOKS = 12
LEAST_LIKENESS = 0.4
DRIFT = 0.01  # a look; follows daylight and furniture


class View:
    def __init__(self, usual: bytes | None = None) -> None:
        """`usual` is from an earlier run. Without a whole one, the first picture is taken."""
        self._usual: NDArray[np.float32] | None = None
        if usual is not None and len(usual) == np.prod(OUTLINE_SHAPE):
            self._usual = _unit(np.frombuffer(usual, np.int8).reshape(OUTLINE_SHAPE))
        self._looked_at = -LOOK_EVERY_TICKS
        self._unlike = 0

    @property
    def changed(self) -> bool:
        """Goes back to False if the camera is put back."""
        return self._unlike >= LASTING_LOOKS

    @property
    def usual(self) -> bytes | None:
        if self._usual is None:
            return None
        return (self._usual * (127 / (abs(self._usual).max() + 1e-6))).astype(np.int8).tobytes()

    def push(self, index: int, picture: Picture) -> None:
        if index - self._looked_at < LOOK_EVERY_TICKS:
            return
        self._looked_at = index
        outline = _outline(picture)
        if self._usual is None:
            self._usual = outline
        if np.vdot(outline, self._usual) < LEAST_LIKENESS * np.linalg.norm(self._usual):
            self._unlike += 1
        else:
            self._unlike = 0
            self._usual += DRIFT * (outline - self._usual)


def _outline(picture: Picture) -> NDArray[np.float32]:
    """Where the edges are, whichever side is brighter, so that infrared looks like daylight."""
    small = shrink(picture, *OUTLINE_SIZE)
    edges = np.sqrt(np.abs(np.gradient(np.log(small + 8))))
    edges -= blur(edges.reshape(-1, OUTLINE_SIZE[0]), 9).reshape(edges.shape)
    return _unit(edges)


def _unit(edges: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-6), np.float32)
