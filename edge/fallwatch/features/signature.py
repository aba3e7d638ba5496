"""The shape of a bang in time and pitch, at any loudness. No sound can be made from it again."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import SAMPLE_RATE, Samples
from fallwatch.features.sound_bands import Bands

WINDOW, HOP, BANDS = 512, 160, 40
THUD_BANDS = 12  # the lowest: the peak is sought in these, where talk is weak
# Frames from the peak: the edges of the spans that the spectrum is averaged over.
EDGES = np.array([-30, -12, -3, 3, 9, 18, 32, 55])
RANGE = 1e-5  # of power under the peak; what is fainter counts as nothing
LEAST_RISE, BACKGROUND_QUANTILE = 2.0, 0.25  # in the cube root of power: 9 dB
SHAPE_WIDTH = (len(EDGES) - 1) * BANDS


def bang_shape(samples: Samples, start: float, end: float) -> NDArray[np.float32] | None:
    """Of the loudest thud between these seconds of the samples. None if nothing stands out."""
    power = Bands(WINDOW, HOP, BANDS).push(samples)
    first, last = (max(round(time * SAMPLE_RATE / HOP), 0) for time in (start, end))
    thuds = np.cbrt(power[:, :THUD_BANDS]).sum(axis=1)
    sought = thuds[first : last + 1]
    if not len(sought) or not sought.max() > LEAST_RISE * np.quantile(thuds, BACKGROUND_QUANTILE):
        return None
    padded = np.pad(power, ((-EDGES[0], EDGES[-1]), (0, 0)))
    around = padded[first + int(sought.argmax()) :][: EDGES[-1] - EDGES[0]]
    spans = np.add.reduceat(around, EDGES[:-1] - EDGES[0]) / np.diff(EDGES)[:, None]
    return np.log(spans / spans.max() + RANGE).astype(np.float32).ravel()
