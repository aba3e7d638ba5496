"""The low-level descriptors that are pooled: cepstra, chroma, PLP, pitch, loudness, shape."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fallwatch.capture.signals import SAMPLE_RATE
from fallwatch.features.excerpt import BANDS, HOP, WINDOW, Excerpt, with_deltas
from fallwatch.features.sound_bands import HIGHEST_HZ, Rows, band_centres
from fallwatch.features.sound_cepstra import Plp

BROAD_BANDS, PLP_CEPSTRA, SEMITONES = 16, 6, 12
LOWEST_PITCH_HZ, HIGHEST_PITCH_HZ = 80, 2000
LOWEST_CHROMA_HZ = 200  # below this, one bin spans several semitones
ROLL_OFFS = (0.25, 0.5, 0.75, 0.9)
BINS = round(HIGHEST_HZ * WINDOW / SAMPLE_RATE)
TINY = np.float32(1e-9)
LOW_LEVEL_WIDTH = 140


def low_level(excerpt: Excerpt) -> Rows:
    """A row every 10 ms: the descriptors, then their deltas."""
    frames = sliding_window_view(excerpt.samples, WINDOW)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    transform = np.fft.rfft(frames * np.hanning(WINDOW).astype(np.float32))[:, :BINS]
    spectrum = transform.real**2 + transform.imag**2 + TINY
    shares = spectrum / spectrum.sum(axis=1, keepdims=True)
    broad = excerpt.power.reshape(len(frames), BROAD_BANDS, -1).sum(axis=2)
    centres = band_centres(BANDS).reshape(BROAD_BANDS, -1).mean(axis=1)
    columns = [
        excerpt.cepstra,
        np.log(broad),
        Plp(centres, PLP_CEPSTRA)(broad),
        np.sqrt(shares @ _pitch_classes()),
        *_pitch(shares),
        np.cbrt(excerpt.power).sum(axis=1),  # loudness, by Stevens's power law
        *_waveform(frames),
        *_shape(shares),
        *_flux(shares, excerpt.levels),
    ]
    return with_deltas(np.column_stack(columns).astype(np.float32))


@functools.cache
def _pitch_classes() -> Rows:
    hertz = np.arange(BINS) * SAMPLE_RATE / WINDOW
    classes = np.rint(SEMITONES * np.log2(np.maximum(hertz, 1) / 440)) % SEMITONES
    members = (classes[:, None] == np.arange(SEMITONES)) & (hertz >= LOWEST_CHROMA_HZ)[:, None]
    return members.astype(np.float32)


@functools.cache
def _lags() -> tuple[Rows, Rows]:
    """The periods tried, and the map from a spectrum to its autocorrelation at each."""
    lags = np.arange(SAMPLE_RATE // HIGHEST_PITCH_HZ, SAMPLE_RATE // LOWEST_PITCH_HZ + 1)
    cosines = np.cos(2 * np.pi * np.outer(np.arange(BINS), lags) / WINDOW)
    return lags.astype(np.float32), cosines.astype(np.float32)


def _pitch(shares: Rows) -> list[np.ndarray]:
    """Octaves above the lowest pitch, and voicing. The root keeps one formant from deciding."""
    lags, cosines = _lags()
    magnitudes = np.sqrt(shares)
    likeness = magnitudes @ cosines / magnitudes.sum(axis=1, keepdims=True)
    return [np.log2(lags[-1] / lags[likeness.argmax(axis=1)]), likeness.max(axis=1)]


def _waveform(frames: Rows) -> list[np.ndarray]:
    """The zero-crossing rate and the crest factor."""
    positive = frames > 0
    power = np.einsum("ij,ij->i", frames, frames) / WINDOW
    crest = np.log((np.abs(frames).max(axis=1) ** 2 + TINY) / (power + TINY))
    return [np.count_nonzero(positive[:, 1:] != positive[:, :-1], axis=1) / WINDOW, crest]


def _shape(shares: Rows) -> list[np.ndarray]:
    """The centroid, spread, entropy, flatness and roll-offs of the spectrum."""
    places = np.linspace(0, 1, BINS, dtype=np.float32)
    centroid, logs, below = shares @ places, np.log(shares), shares.cumsum(axis=1)
    return [
        centroid,
        np.sqrt(np.maximum(shares @ places**2 - centroid**2, 0)),
        -np.einsum("ij,ij->i", shares, logs),
        logs.mean(axis=1),
        *(np.log1p((below >= share).argmax(axis=1)) for share in ROLL_OFFS),
    ]


def _flux(shares: Rows, levels: Rows) -> list[np.ndarray]:
    """The change in the spectrum's shape, and the bands' mean rise and fall."""
    magnitudes = np.sqrt(shares)
    change = np.linalg.norm(np.diff(magnitudes, axis=0, prepend=magnitudes[:1]), axis=1)
    steps = np.diff(levels, axis=0, prepend=levels[:1])
    return [change, np.maximum(steps, 0).mean(axis=1), np.minimum(steps, 0).mean(axis=1)]
