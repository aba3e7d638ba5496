"""What a home does to video that a data set does not: poor light, odd views, lost frames."""

import functools

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fallwatch.features.tracks import LOOK_TICKS

Pictures = NDArray[np.uint8]  # (ticks, height, width)


def reframed(
    pictures: Pictures, zoom: float, degrees: float, shift: tuple[float, float]
) -> Pictures:
    height, width = pictures.shape[1:]
    move = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    move[:, 2] = np.add(move[:, 2], shift)
    moved = [cv2.warpAffine(p, move, (width, height), borderValue=(128,)) for p in pictures]
    return np.array(moved, np.uint8).reshape(pictures.shape)


def hidden(pictures: Pictures, left: float, top: float, right: float) -> Pictures:
    """As if furniture stood from `top` to the bottom edge; fractions of the picture."""
    height, width = pictures.shape[1:]
    place = np.s_[..., round(top * height) :, round(left * width) : round(right * width)]
    covered = pictures.copy()
    covered[place] = pictures[0, ::-1][place]
    return covered


def lit(pictures: Pictures, gain: ArrayLike, noise: float, rng: np.random.Generator) -> Pictures:
    grain = _grain(pictures.shape[1:])
    gains = np.broadcast_to(np.asarray(gain, np.float32), pictures.shape)
    first, seen = int(rng.integers(len(grain))), np.empty(pictures.shape, np.uint8)
    for number, (picture, by) in enumerate(zip(pictures, gains, strict=True)):
        grains = grain[(first + number) % len(grain)]
        seen[number] = cv2.addWeighted(picture * by, 1, grains, noise, 0, dtype=cv2.CV_8U)
    return seen


def dark(pictures: Pictures, rng: np.random.Generator) -> Pictures:
    """A night picture: a quarter of the light, and noise of four grey levels."""
    return lit(pictures, 0.25, 4, rng)


@functools.cache
def _grain(shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((97, *shape), np.float32)


def lamp(pictures: Pictures, tick: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """The gain of each pixel when an uneven light is switched on or off at `tick`."""
    height, width = pictures.shape[1:]
    glow = rng.normal(rng.normal(0, 0.4), 0.3 * rng.random(), (3, 4)).astype(np.float32)
    glow = np.exp(cv2.resize(glow, (width, height), interpolation=cv2.INTER_CUBIC))
    switched = np.clip((np.arange(len(pictures)) - tick + 1) / rng.choice([1, 1, 2, 6]), 0, 1)
    return (1 + switched[:, None, None].astype(np.float32) * (glow - 1)).astype(np.float32)


def bumped(pictures: Pictures, tick: int, rng: np.random.Generator) -> Pictures:
    """The camera is knocked at `tick`, swings, and settles a little to one side."""
    shaken, jolt = pictures.copy(), rng.normal(0, rng.uniform(0.5, 8), 2)
    ticks, stays = rng.integers(1, 7), rng.choice([0, 1])
    for step in range(len(pictures) - tick):
        swing = np.exp(-3 * (step + 1) / ticks)
        across, down = jolt * (stays * (1 - swing) + swing * np.sin(2 * step))
        move = np.array([[1, 0, across], [0, 1, down]])
        size = pictures.shape[:0:-1]
        shaken[tick + step] = cv2.warpAffine(
            pictures[tick + step], move, size, borderMode=cv2.BORDER_REPLICATE
        )
    return shaken


def random_stride(rng: np.random.Generator) -> int:
    """The ticks between the pictures that are looked at: more, if the camera or board is slow."""
    return int(rng.choice([LOOK_TICKS, 3, 4, 5], p=[0.85, 0.06, 0.03, 0.06]))


def at_random(
    pictures: Pictures, stride: int, rng: np.random.Generator
) -> dict[int, NDArray[np.uint8]]:
    """Of pictures `stride` ticks apart, those that get through, by tick."""
    count = len(pictures)
    if rng.random() < 0.07:
        pictures = bumped(pictures, int(rng.integers(count)), rng)
    gain = lamp(pictures, int(rng.integers(count)), rng) if rng.random() < 0.15 else np.float32(1)
    if rng.random() < 0.2:
        pictures = lit(pictures, gain * rng.uniform(0.15, 0.6), 5 * rng.random() ** 1.5, rng)
    else:
        pictures = lit(pictures, gain, 3 * rng.random() ** 2, rng)
    lost = range(0)
    if rng.random() < 0.1:
        lost = range(first := rng.integers(count) + 1, first + rng.integers(3, 35) // stride)
    return {stride * number: pictures[number] for number in range(count) if number not in lost}
