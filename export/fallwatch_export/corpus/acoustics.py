"""Simulated rooms, microphones and their faults."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fallwatch.capture.signals import SAMPLE_RATE, Samples

RESPONSE_SAMPLES = 16_384
_HERTZ = np.maximum(np.fft.rfftfreq(RESPONSE_SAMPLES, 1 / SAMPLE_RATE), 1)
_OCTAVES = np.log2(_HERTZ / 1000)
GATE_SAMPLES = 320


def room_response(rng: np.random.Generator) -> NDArray[np.float64]:
    """The direct sound, then decaying noise whose treble dies first (Polack's model)."""
    seconds = np.arange(RESPONSE_SAMPLES) / SAMPLE_RATE
    reverberation = np.exp(rng.uniform(np.log(0.15), np.log(0.9)))
    noise = rng.standard_normal(RESPONSE_SAMPLES)
    bass = np.fft.irfft(np.fft.rfft(noise) / (1 + (_HERTZ / 1500) ** 2))
    tail = sum(
        band * 10 ** (-3 * seconds / (reverberation * share))
        for band, share in ((bass, 1.0), (noise - bass, rng.uniform(0.5, 1)))
    ) * (seconds > rng.uniform(0.002, 0.01))
    response = tail / np.linalg.norm(tail)
    response[0] = 10 ** (rng.uniform(-10, 8) / 20)
    return response / np.linalg.norm(response)


def microphone_response(rng: np.random.Generator, colour_db: float) -> NDArray[np.float64]:
    """A tilt and ripples of about `colour_db`, a loss of bass, and sometimes of treble."""
    knots = np.arange(-5, 4)
    ripple = rng.normal(0, colour_db / 2, len(knots)) + rng.normal(0, colour_db / 4) * knots
    gain = 10 ** (np.interp(_OCTAVES, knots, ripple) / 20)
    gain /= np.sqrt(1 + (np.exp(rng.uniform(np.log(20), np.log(250))) / _HERTZ) ** 4)
    if rng.random() < 0.35:
        gain /= np.sqrt(1 + (_HERTZ / rng.uniform(3400, 7500)) ** 60)
    # Minimum phase, as a real one has: nothing sounds before its cause.
    cepstrum = np.fft.irfft(np.log(np.maximum(gain, 1e-5)))
    cepstrum[1 : RESPONSE_SAMPLES // 2] *= 2
    cepstrum[RESPONSE_SAMPLES // 2 + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))


def in_series(first: NDArray[np.floating], second: NDArray[np.floating]) -> Samples:
    """`first` through the response `second`, cut to the length of `first`."""
    size = fft.next_fast_len(len(first) + len(second), real=True)
    spectra = [fft.rfft(signal.astype(np.float32, copy=False), size) for signal in (first, second)]
    return fft.irfft(spectra[0] * spectra[1], size)[: len(first)]


def room_tone(rng: np.random.Generator, length: int) -> Samples:
    """Noise of power 1, between white and brown, sometimes with a hum."""
    size = fft.next_fast_len(length, real=True)
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE).astype(np.float32)
    gain = (1 + hertz / rng.uniform(50, 500)) ** -rng.uniform(0, 1.3) * (hertz > 20)
    if rng.random() < 0.3:
        gain[round(rng.uniform(50, 400) * size / SAMPLE_RATE)] *= rng.uniform(10, 60)
    tone = fft.irfft(fft.rfft(rng.standard_normal(size, np.float32)) * gain, size)[:length]
    return (tone / tone.std()).astype(np.float32)


def with_a_fault(rng: np.random.Generator, samples: Samples) -> Samples:
    """Overloaded, levelled by an automatic gain, or gated to digital silence."""
    fault = rng.integers(3)
    if fault == 0:
        limit = np.abs(samples).max() * rng.uniform(0.1, 0.6)
        return np.clip(samples, -limit, limit)
    steps = samples[: len(samples) // GATE_SAMPLES * GATE_SAMPLES].reshape(-1, GATE_SAMPLES)
    held = np.lib.stride_tricks.sliding_window_view(
        np.pad(steps.var(axis=1), (8, 0), "edge"), 9
    ).max(axis=1)
    if fault == 1:
        gains = (held / held.max() + 1e-3) ** -rng.uniform(0.1, 0.3)
    else:
        gains = np.where(held > np.percentile(held, 5) * rng.uniform(1.5, 3), 1.0, 0.0)
    centres = (np.arange(len(gains)) + 0.5) * GATE_SAMPLES
    return samples * np.interp(np.arange(len(samples)), centres, gains).astype(np.float32)
