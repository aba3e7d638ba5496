"""Some seconds of a clip's sound, and the frame-level descriptors of Rawat et al. (3.1 to 3.3)."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fallwatch.capture.signals import SAMPLE_RATE, Samples
from fallwatch.features.sound_bands import Bands, Rows
from fallwatch.features.sound_cepstra import DELTA_REACH, Deltas, cosine_basis

WINDOW, HOP = 512, 160
FRAMES_PER_SECOND = SAMPLE_RATE // HOP
BANDS, CEPSTRA = 64, 20
EXCERPT_SAMPLES = 10 * SAMPLE_RATE
SHORTEST_SAMPLES = SAMPLE_RATE // 4
# Shares of the peak, in amplitude and in power. Below them lie padding and a codec's own noise.
SILENCE, POWER_FLOOR = 1e-4, 1e-8


class Excerpt:
    """Scaled to its own peak and without silent ends, so that gain and padding have no effect."""

    def __init__(self, samples: Samples) -> None:
        size = np.abs(samples)
        peak = size.max(initial=0)
        heard = np.flatnonzero(size > SILENCE * peak)
        samples = samples[heard[0] : heard[-1] + 1] / peak if len(heard) else samples[:0]
        self.samples = np.pad(samples, (WINDOW - HOP, max(SHORTEST_SAMPLES - len(samples), HOP)))

    @functools.cached_property
    def power(self) -> Rows:
        """In mel bands; the largest is 1."""
        power = Bands(WINDOW, HOP, BANDS).push(self.samples[WINDOW - HOP :])
        return power / power.max(initial=1e-20) + np.float32(POWER_FLOOR)

    @functools.cached_property
    def levels(self) -> Rows:
        return np.log(self.power)

    @functools.cached_property
    def cepstra(self) -> Rows:
        return self.levels @ cosine_basis(BANDS, CEPSTRA)

    def mfcc(self, stack: int) -> Rows:
        rows = with_deltas(self.cepstra)
        return (
            sliding_window_view(rows, stack, axis=0).swapaxes(1, 2).reshape(-1, stack * 2 * CEPSTRA)
        )


def excerpts_of(blocks: Iterable[Samples]) -> Iterator[Excerpt]:
    """The last one takes up to half as much again, so that none is a mere scrap."""
    held: list[Samples] = []
    length = 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while 2 * length > 3 * EXCERPT_SAMPLES:
            samples = np.concatenate(held)
            yield Excerpt(samples[:EXCERPT_SAMPLES])
            held, length = [samples[EXCERPT_SAMPLES:]], length - EXCERPT_SAMPLES
    if held:
        yield Excerpt(np.concatenate(held))


def with_deltas(rows: Rows) -> Rows:
    extended = np.concatenate((rows, np.repeat(rows[-1:], DELTA_REACH, axis=0)))
    return Deltas(rows.shape[1]).push(extended)[DELTA_REACH:]
