"""Whether the microphone works."""

import math

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, Samples
from fallwatch.detect.events import Condition

# No microphone's own noise is this small: the value is stuck, at zero or elsewhere.
STUCK_SPREAD = 5e-7
# Gated codecs and edited files go silent for a while; a dead microphone stays so.
SILENT_TICKS = 5 * FRAME_RATE
CLIPPED_LEVEL = 0.98
CLIPPED_SHARE = 0.2
# Longer than any impact, so that a fall beside the microphone is still heard.
SWAMPED_TICKS = 3 * FRAME_RATE


class SoundHealth:
    """Slow to call a fault, and OK again on the first good tick, which may hold a fall."""

    def __init__(self) -> None:
        self._silent_ticks = SILENT_TICKS
        self._clipped_ticks = 0

    def judge(self, samples: Samples | None) -> Condition:
        if samples is None:
            return Condition.ABSENT
        low, high = float(samples[samples.argmin()]), float(samples[samples.argmax()])
        if not math.isfinite(high - low):
            return Condition.ABSENT
        clipped = max(high, -low) > CLIPPED_LEVEL and (
            np.mean(np.abs(samples) > CLIPPED_LEVEL) > CLIPPED_SHARE
        )
        self._silent_ticks = self._silent_ticks + 1 if high - low < STUCK_SPREAD else 0
        self._clipped_ticks = self._clipped_ticks + 1 if clipped else 0
        if self._silent_ticks >= SILENT_TICKS:
            return Condition.SILENT
        return Condition.SWAMPED if self._clipped_ticks >= SWAMPED_TICKS else Condition.OK
