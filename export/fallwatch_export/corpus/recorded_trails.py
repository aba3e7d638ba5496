"""Trails from recordings, each played many ways: slower, tilted, part hidden, darker."""

from collections.abc import Collection

import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, Frame
from fallwatch.features import scene, tracks
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus import degrade, trails
from fallwatch_export.corpus.cache import cached, file_digest
from fallwatch_export.corpus.degrade import Pictures
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.trails import Trail, trails_of, worth_learning

SOURCE_RATE = 30  # enough to slow a recording to a third
EXCERPT_SECONDS = 30
BEFORE_FALL_SECONDS = 10
# An untimed fall is taken to start and land this long before and after its fastest descent.
AROUND_DESCENT = (-0.7, 0.5)
Interval = tuple[float, float]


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
    clip: Clip, fall_labels: Collection[str], lying_labels: Collection[str], takes: int, seed: int
) -> list[Trail]:
    """The recording as it is, and `takes` altered excerpts of it."""
    rng = np.random.default_rng([seed, int(file_digest(clip.path)[:8], 16)])
    source = read_pictures(clip)
    seconds = len(source) / SOURCE_RATE
    plain = trails_of(dict(enumerate(played(source, 0, seconds, 1))))
    falls = [
        _fastest_descent(plain) if span.start is None or span.end is None else (span.start, span.end)
        for span in clip.spans
        if span.label in fall_labels
    ]
    lies = any(span.label in lying_labels for span in clip.spans)
    found = _marked(plain, falls, lies, 0, 1)
    for take in range(takes * (2 if falls else 1)):
        # Lying down on purpose, sped up, would be a fall.
        speed = np.exp(rng.uniform(np.log(0.45 if falls else 0.6), np.log(1.1 if lies else 1.35)))
        start, stop = _excerpt(seconds, falls[take % len(falls)] if falls else None, rng)
        pictures = _altered(played(source, start, stop, speed), rng)
        found += _marked(trails_of(degrade.at_random(pictures, rng)), falls, lies, start, speed)
    return worth_learning(found, rng)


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
        pictures = degrade.reframed(pictures, zoom, rng.normal(0, 7), (across, down))
    if rng.random() < 0.25:
        left = rng.choice([0, rng.uniform(0, 0.6)])
        right = 1 if left == 0 else left + rng.uniform(0.2, 0.5)
        pictures = degrade.hidden(pictures, left, rng.uniform(0.6, 0.85), right)
    return pictures


def _descent(trail: Trail) -> np.ndarray:
    """For each glimpse, how much of the picture is moving down, and how fast."""
    return trail.planes[:, 1].mean(axis=(1, 2)) * trail.squares[:, 2] ** 2


def _fastest_descent(followed: list[Trail]) -> Interval:
    """Model-labelled times for a clip that is only known to hold a fall."""
    peaks = [
        max(zip(np.convolve(_descent(trail), np.ones(5), "same"), trail.ticks, strict=False))
        for trail in followed
    ]
    moment = max(peaks, default=(0, 0))[1] / FRAME_RATE
    return moment + AROUND_DESCENT[0], moment + AROUND_DESCENT[1]


def _marked(
    followed: list[Trail], falls: list[Interval], lies: bool, start: float, speed: float
) -> list[Trail]:
    ticks = [tuple((time - start) / speed * FRAME_RATE for time in fall) for fall in falls]
    first_down = -1 if lies else min((began for began, _ in ticks), default=np.inf)
    for trail in followed:
        trail.stances[trail.ticks < first_down, Stance.FLOOR] = False
    for began, landed in ticks:
        descents = [_descent(trail)[trail.during(began, landed)].sum() for trail in followed]
        for trail, descent in zip(followed, descents, strict=True):
            is_the_faller = descent > 0 and descent == max(descents)
            trail.mark_fall(began, landed, is_the_faller)
            if is_the_faller:
                trail.mark_stance(trail.during(landed + 3, landed + 20 / speed), Stance.FLOOR)
    return followed
