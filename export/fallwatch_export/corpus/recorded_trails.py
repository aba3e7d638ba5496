"""Trails from recordings, each played many ways: slower, tilted, part hidden, darker."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, Frame
from fallwatch.detect.events import FALL
from fallwatch.features import scene, tracks
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus import degrade, trails
from fallwatch_export.corpus.cache import cached, file_digest
from fallwatch_export.corpus.degrade import Pictures
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.trails import Trail, trails_of, worth_learning

SOURCE_RATE = 30  # enough to slow a recording to a third
# Slow falls and brisk kneeling are to be told apart by how the body goes down, not how fast.
FALL_SPEEDS, OTHER_SPEEDS = (0.38, 1.3), (0.8, 2.0)
EXCERPT_SECONDS = 30
BEFORE_FALL_SECONDS = 10
# An untimed fall is taken to start and land this long before and after its fastest descent.
AROUND_DESCENT = (-0.7, 0.5)
LYING_DOWN_TICKS = 70
SIDE_MARGINS = [6, 7]  # among the facts
LEAST_DESCENT = 0.12  # of the track's size, for it to be taken as the lying down
Interval = tuple[float, float]


class _Truth(NamedTuple):
    falls: list[Interval]
    lies: bool  # on purpose, on the floor or a bed
    lying_at: float | None


def read_pictures(clip: Clip) -> Pictures:
    """SOURCE_RATE pictures a second, repeated where the recording has fewer."""
    items = read_media(clip.path, ["video"], frame_rate=SOURCE_RATE)
    pictures: list[np.ndarray] = []
    for frame in (item for item in items if isinstance(item, Frame)):
        if pictures and frame.picture.shape != pictures[0].shape:
            break
        held = pictures[-1] if pictures else frame.picture
        pictures += [held] * (round(frame.time * SOURCE_RATE) - len(pictures)) + [frame.picture]
    return np.array(pictures, np.uint8)


def played(source: Pictures, start: float, stop: float, speed: float) -> Pictures:
    """One picture a tick from `start` to `stop` seconds."""
    places = np.arange(start * SOURCE_RATE, stop * SOURCE_RATE, speed * SOURCE_RATE / FRAME_RATE)
    return source[np.minimum(places.round().astype(int), len(source) - 1)]


@cached(degrade, trails, scene, tracks)
def recorded_trails(
    clip: Clip, lying_labels: Collection[str], takes: int, seed: int
) -> list[Trail]:
    """The recording as it is, and `takes` altered excerpts: twice as many if it goes down."""
    rng = np.random.default_rng([seed, int(file_digest(clip.path)[:8], 16)])
    source = read_pictures(clip)
    plain = _followed(source)
    falls = [
        _fastest_descent(plain)
        if span.start is None or span.end is None
        else (span.start, span.end)
        for span in clip.spans
        if span.label == FALL
    ]
    lies = any(span.label in lying_labels for span in clip.spans)
    truth = _Truth(falls, lies, _end_of_descent(plain) if lies else None)
    takes *= 2 if falls or lies else 1
    found = _marked(plain, truth, 0, 1) + _takes(source, truth, takes, rng)
    if not falls:
        # Getting up, played backwards, is one more way of going down under control.
        backwards = source[::-1]
        truth = _Truth([], lies, _end_of_descent(_followed(backwards)) if lies else None)
        found += _takes(backwards, truth, takes // 2, rng)
    return worth_learning(found, rng)


def _followed(source: Pictures) -> list[Trail]:
    return trails_of(dict(enumerate(played(source, 0, len(source) / SOURCE_RATE, 1))))


def _takes(source: Pictures, truth: _Truth, count: int, rng: np.random.Generator) -> list[Trail]:
    speeds = np.log(FALL_SPEEDS if truth.falls else OTHER_SPEEDS)
    found = []
    for take in range(count):
        speed, stride = np.exp(rng.uniform(*speeds)), degrade.random_stride(rng)
        fall = truth.falls[take % len(truth.falls)] if truth.falls else None
        start, stop = _excerpt(len(source) / SOURCE_RATE, fall, rng)
        pictures = _altered(played(source, start, stop, speed * stride), rng)
        found += _marked(trails_of(degrade.at_random(pictures, stride, rng)), truth, start, speed)
    return found


def _excerpt(seconds: float, fall: Interval | None, rng: np.random.Generator) -> Interval:
    """It may run past the recording's end, where the last picture is held."""
    if fall:
        start = max(fall[0] - 0.3 - BEFORE_FALL_SECONDS * rng.random() ** 2, 0)
        return min(start, seconds), max(min(fall[1] + 6, seconds + 2.5), start + 1)
    length = min(seconds, EXCERPT_SECONDS) * rng.uniform(0.6, 1)
    start = rng.uniform(0, seconds - length)
    return start, start + length if start + length < seconds - 2 else seconds + 2.5


def _altered(pictures: Pictures, rng: np.random.Generator) -> Pictures:
    if rng.random() < 0.75:
        zoom, (across, down) = np.exp(rng.uniform(-0.7, 0.2)), rng.normal(0, 6, 2)
        down += rng.uniform(10, 35) if rng.random() < 0.25 else 0  # the floor leaves the picture
        pictures = degrade.reframed(pictures, zoom, rng.normal(0, 7), (across, down))
    if rng.random() < 0.25:
        left = float(rng.choice([0, rng.uniform(0, 0.6)]))
        right = 1 if left == 0 else left + rng.uniform(0.2, 0.5)
        pictures = degrade.hidden(pictures, left, rng.uniform(0.6, 0.85), right)
    return pictures


def _descent(trail: Trail) -> np.ndarray:
    """For each glimpse, how much of the picture is moving down, and how fast."""
    return trail.planes[:, 1].mean(axis=(1, 2)) * trail.squares[:, 2] ** 2


def _fastest_descent(followed: list[Trail]) -> Interval:
    """Model-labelled times for a clip that is only known to hold a fall."""
    peaks = [
        max(zip(np.convolve(_descent(trail), np.ones(3), "same"), trail.ticks, strict=False))
        for trail in followed
    ]
    moment = max(peaks, default=(0, 0))[1] / FRAME_RATE
    return moment + AROUND_DESCENT[0], moment + AROUND_DESCENT[1]


def _end_of_descent(followed: list[Trail]) -> float | None:
    """A model-labelled moment of lying: the first stillness after the longest way down."""
    best, moment = 0.0, None
    for trail in followed:
        descents, (change, _, outline) = _descent(trail), trail.planes[:, 2:].mean(axis=(2, 3)).T
        # The outline tells someone who lies still from someone who has walked out of view.
        still = (change < 2) & (outline > 0.7) & (trail.facts[:, SIDE_MARGINS].max(axis=1) < 0.7)
        for tick, size in zip(trail.ticks[still], trail.squares[still, 2], strict=True):
            descent = descents[trail.during(tick - LYING_DOWN_TICKS, tick)].sum()
            if descent > max(best, LEAST_DESCENT * 127 * size**2):
                best, moment = descent, tick / FRAME_RATE
    return moment


def _lowered(followed: list[Trail], first: float, last: float) -> Trail | None:
    """The trail that went down most between two ticks."""
    descents = [_descent(trail)[trail.during(first, last)].sum() for trail in followed]
    return followed[int(np.argmax(descents))] if max(descents, default=0) > 0 else None


def _marked(followed: list[Trail], truth: _Truth, start: float, speed: float) -> list[Trail]:
    def tick_of(time: float) -> float:
        return (time - start) / speed * FRAME_RATE

    falls = [(tick_of(began), tick_of(landed)) for began, landed in truth.falls]
    first_down = -1 if truth.lies else min(falls, default=[np.inf])[0]
    for trail in followed:
        trail.stances[trail.ticks < first_down, Stance.FLOOR] = False
    for began, landed in falls:
        faller = _lowered(followed, began, landed)
        for trail in followed:
            trail.mark_fall(began, landed, trail is faller)
        if faller:
            faller.mark_stance(faller.during(landed + 3, landed + 20 / speed), Stance.FLOOR)
    down = 0 if truth.lying_at is None else tick_of(truth.lying_at)
    lier = _lowered(followed, down - LYING_DOWN_TICKS / speed, down)
    if lier and down > LYING_DOWN_TICKS / 2:
        lier.mark_stance(lier.during(down, down + 25), Stance.FLOOR, Stance.RESTING)
    return followed
