"""The sensor's two senses. Apart from the signals, so that naming one does not load NumPy."""

from typing import Literal

Sense = Literal["sound", "video"]
SENSES: tuple[Sense, ...] = ("sound", "video")
