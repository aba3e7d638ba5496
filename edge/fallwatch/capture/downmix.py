"""Several channels to one, without losing the sound to a dead or inverted channel."""

import numpy as np

from fallwatch.capture.signals import Samples

# What earlier blocks count for after each new one: about 2 s of memory with blocks of 100 ms.
MEMORY = 0.95
DEAD_POWER_RATIO = 1e-5
# A channel is turned over below minus this correlation and back above it, so it cannot flutter.
DECISIVE_CORRELATION = 0.5


class Downmix:
    """The mean of the live channels, with any that mirrors the first turned over."""

    def __init__(self, channels: int) -> None:
        self._covariance = np.zeros((channels, channels))
        self._signs = np.ones(channels)
        self._weights: Samples | None = None

    def push(self, block: Samples) -> Samples:
        """From (samples, channels) to (samples,)."""
        if block.shape[1] == 1 or not len(block):
            return block[:, 0]
        weights = self._weigh(np.array(block.T, dtype=np.float64, order="C"))
        before, self._weights = self._weights, weights
        if before is None or np.array_equal(before, weights):
            return block @ weights
        # Fading between the two mixes keeps the change from being heard as a knock.
        fade = np.linspace(0, 1, len(block), dtype=np.float32)
        return block @ before * (1 - fade) + block @ weights * fade

    def _weigh(self, channels: np.ndarray) -> Samples:
        channels -= channels.mean(axis=1, keepdims=True)
        self._covariance = MEMORY * self._covariance + channels @ channels.T
        power = self._covariance.diagonal()
        live = power >= DEAD_POWER_RATIO * power.max()
        first = live.argmax()
        agreement = self._covariance[first] * self._signs[first]
        decisive = np.abs(agreement) > DECISIVE_CORRELATION * np.sqrt(power * power[first])
        self._signs[decisive] = np.sign(agreement[decisive])
        return (self._signs * live / live.sum()).astype(np.float32)
