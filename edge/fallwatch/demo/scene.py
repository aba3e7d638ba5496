"""A simulated fall in a simulated room. It shows the plumbing; it says nothing about accuracy."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame, Samples, picture_size
from fallwatch.demo import figure

SECONDS = 12
# Drawn at twice the size that is analysed, for smooth edges.
WIDTH, HEIGHT = 320, 240
BODY_PIXELS = 125
STOPS_AT_PIXEL = np.array([150, 205])
SKIRTING_ROW = 128
SENSOR_NOISE = 1.2
GREYS = {"shirt": 205, "trousers": 48, "skin": 175, "dark": 28}
CLOTH_PIXELS = 96

Image = NDArray[np.float32]


def scene() -> Iterator[Block | Frame]:
    """Someone walks in, topples with a thud, and lies still."""
    random = np.random.default_rng(0)
    room, weave, sound = _room(random), _texture(random, CLOTH_PIXELS, CLOTH_PIXELS), _sound(random)
    for tick, samples in enumerate(np.split(sound, SECONDS * FRAME_RATE)):
        time = tick / FRAME_RATE
        image = room.copy()
        for limb in figure.limbs_at(time):
            _paint(image, limb, GREYS[limb.cloth] + 11 * weave)
        small = cv2.resize(image, picture_size(WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        noisy = small + random.normal(0, SENSOR_NOISE, small.shape)
        yield Block(time, samples)
        yield Frame(time, noisy.round().clip(0, 255).astype(np.uint8))


def _texture(random: np.random.Generator, width: int, height: int, grain: float = 1.5) -> Image:
    noise = cv2.GaussianBlur(random.standard_normal((height, width), np.float32), (0, 0), grain)
    return (noise / noise.std()).astype(np.float32)


def _room(random: np.random.Generator) -> Image:
    room = np.full((HEIGHT, WIDTH), 150, np.float32)
    room[SKIRTING_ROW:] = 112
    for x in range(-WIDTH, 2 * WIDTH, 42):  # floorboards, in perspective
        cv2.line(room, (WIDTH // 4 + x // 2, SKIRTING_ROW), (x, HEIGHT), (92,), 1)
    furniture = [
        (0, SKIRTING_ROW - 5, WIDTH, SKIRTING_ROW, 190),
        (18, 28, 62, SKIRTING_ROW, 96),  # a door
        (108, 22, 178, 76, 70),  # a window
        (112, 26, 141, 72, 222),
        (145, 26, 174, 72, 222),
        (226, 88, 304, 142, 72),  # a sideboard
        (232, 96, 262, 134, 90),
        (268, 96, 298, 134, 90),
        (244, 34, 284, 62, 104),  # a picture
    ]
    for left, top, right, bottom, grey in furniture:
        room[top:bottom, left:right] = grey
    return room + 4 * _texture(random, WIDTH, HEIGHT) + 5 * _texture(random, WIDTH, HEIGHT, 14)


def _paint(image: Image, limb: figure.Limb, cloth: Image) -> None:
    """The cloth is fixed to the limb, so that its weave moves with it as optical flow expects."""
    start, end = (
        STOPS_AT_PIXEL + BODY_PIXELS * point * [1, -1] for point in (limb.start, limb.end)
    )
    middle, length = CLOTH_PIXELS // 2, round(math.dist(start, end))
    shape = np.zeros(cloth.shape, np.float32)
    cv2.line(shape, (20, middle), (20 + length, middle), (1,), round(limb.thickness * BODY_PIXELS))
    across, down = end - start
    pose = cv2.getRotationMatrix2D((20, middle), -math.degrees(math.atan2(down, across)), 1)
    pose[:, 2] += start - (20, middle)
    cover = cv2.warpAffine(shape, pose, (WIDTH, HEIGHT))
    image += cover * (cv2.warpAffine(cloth, pose, (WIDTH, HEIGHT)) - image)


def _sound(random: np.random.Generator) -> Samples:
    length = SECONDS * SAMPLE_RATE
    sound = 0.002 * _rumble(random, length, 500) + 0.0004 * random.standard_normal(length)
    steps = np.arange(figure.ENTERS_AT + 0.3, figure.STOPS_AT, 0.5 / figure.STRIDES_PER_SECOND)
    # (when, how loud, how fast it dies away, how dull): footsteps, then knees, trunk and an arm.
    knocks = [(time, 0.02, 0.04, 400) for time in steps]
    knocks += [(figure.LANDS_AT - 0.15, 0.08, 0.05, 350), (figure.LANDS_AT, 0.22, 0.13, 220)]
    knocks += [(figure.LANDS_AT + 0.14, 0.06, 0.06, 700)]
    for time, level, decay, hertz in knocks:
        envelope = np.exp(-np.arange(SAMPLE_RATE) / (decay * SAMPLE_RATE))
        first = round(time * SAMPLE_RATE)
        sound[first : first + SAMPLE_RATE] += level * envelope * _rumble(random, SAMPLE_RATE, hertz)
    return sound.clip(-1, 1).astype(np.float32)


def _rumble(random: np.random.Generator, length: int, hertz: float) -> NDArray[np.float64]:
    """Noise of unit power that falls away above `hertz`."""
    gain = 1 / (1 + (np.fft.rfftfreq(length, 1 / SAMPLE_RATE) / hertz) ** 1.5)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(length)) * gain, length)
    return noise / noise.std()
