"""Derives times for clips that are labelled only as a whole. These times are model-labelled."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import SAMPLE_RATE

STEP_SECONDS = 0.02
_STEP = round(STEP_SECONDS * SAMPLE_RATE)
THUD_BELOW_HZ = 400
# An impact takes in any thud within this many dB and seconds of its loudest one.
IMPACT_DB, IMPACT_REACH = 15, 0.5
IMPACT_SHORTEST = 0.5
# A clip is cut around its event, so a thud at its edge counts for only this much.
EDGE_WEIGHT = 0.02
ACTIVE_DB = 30
PAUSE_SECONDS = 0.7


def impact_time(samples: NDArray[np.floating]) -> tuple[float, float]:
    """From the first to the last thud around the loudest one. Voices and clatter are higher."""
    steps = _steps(samples)
    bins = THUD_BELOW_HZ * _STEP // SAMPLE_RATE
    spectrum = np.fft.rfft(steps * np.hanning(_STEP).astype(np.float32))[:, 1:bins]
    power = (np.abs(spectrum) ** 2).sum(axis=1)
    middling = np.maximum(np.hanning(len(power)) ** 2, EDGE_WEIGHT)
    peak = int((np.convolve(power, np.ones(3))[1:-1] * middling).argmax())
    near = np.abs(np.arange(len(power)) - peak) <= IMPACT_REACH / STEP_SECONDS
    thuds = np.flatnonzero(near & (power >= power[near].max() * 10 ** (-IMPACT_DB / 10)))
    start, end = float(thuds[0] * STEP_SECONDS), float((thuds[-1] + 1) * STEP_SECONDS)
    return start, min(max(end, start + IMPACT_SHORTEST), len(samples) / SAMPLE_RATE)


def active_times(samples: NDArray[np.floating]) -> list[tuple[float, float]]:
    """The stretches that are loud, by the clip's own measure, joined over short pauses."""
    level = 10 * np.log10(_steps(samples).var(axis=1) + 1e-20)
    floor, peak = np.percentile(level, 10), level.max()
    loud = np.flatnonzero(level >= max(peak - ACTIVE_DB, min(floor + 6, peak - 12)))
    breaks = np.flatnonzero(np.diff(loud) > PAUSE_SECONDS / STEP_SECONDS) + 1
    return [
        (float(stretch[0] * STEP_SECONDS), float((stretch[-1] + 1) * STEP_SECONDS))
        for stretch in np.split(loud, breaks)
    ]


def runs(values: NDArray) -> list[tuple[int, int]]:
    """The start and end of each stretch of equal values that are not zero."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return [(start, end) for start, end in pairwise(edges) if start < end and values[start]]


def _steps(samples: NDArray[np.floating]) -> NDArray[np.float32]:
    return np.pad(samples.astype(np.float32), (0, -len(samples) % _STEP)).reshape(-1, _STEP)
