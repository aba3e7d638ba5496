"""Made-up sounds that a small model can tell apart."""

import numpy as np

RATE = 16_000


def hiss(seconds, rng, level=0.002):
    return rng.normal(0, level, round(seconds * RATE)).astype("f4")


def thud(rng):
    time = np.arange(RATE // 2) / RATE
    rumble = np.convolve(rng.normal(size=len(time)), np.hanning(rng.integers(60, 120)), "same")
    return (0.4 * rumble / np.abs(rumble).max() * np.exp(-time * rng.uniform(4, 7))).astype("f4")


def whistle(rng, seconds=0.8):
    time = np.arange(round(seconds * RATE)) / RATE
    return (0.1 * np.sin(2 * np.pi * rng.uniform(1800, 2200) * time)).astype("f4")


def rustle(rng):
    return np.diff(hiss(0.7, rng, 0.05))


def over(background, *timed_sounds):
    mixed = background.copy()
    for start, sound in timed_sounds:
        mixed[round(start * RATE) :][: len(sound)] += sound
    return mixed
