"""Trails from simulated clips, where the truth of every tick is known."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from fallwatch.models.body_net import Stance
from fallwatch_export.corpus import degrade
from fallwatch_export.corpus.trails import Trail, trails_of, worth_learning
from fallwatch_export.simulate.film import Film
from fallwatch_export.simulate.script import random_film

LEAST_SHOWN = 0.15  # of a body, for it to count as in view


def simulated_trails(
    seed: int,
    films: Iterable[int],
    gaps: float = 0,
    script: Callable[[np.random.Generator, int], Film] = random_film,
) -> list[Trail]:
    """In a share of the films, `gaps`, the pictures of the way down are lost."""
    found = []
    for number in films:
        rng = np.random.default_rng([seed, number])
        film = script(rng, degrade.random_stride(rng))
        pictures = degrade.at_random(film.pictures, film.stride, rng)
        lost = _way_down(film, rng) if gaps and rng.random() < gaps else range(0)
        followed = trails_of({tick: pictures[tick] for tick in pictures if tick not in lost})
        for trail in followed:
            _mark(trail, film)
        found += worth_learning(followed, rng)
    return found


def _way_down(film: Film, rng: np.random.Generator) -> range:
    """The ticks of a fall, or else of some other move from standing."""
    for person in film.people:
        upright = person.stances == Stance.UPRIGHT
        starts = film.stride * np.flatnonzero(upright[:-1] & ~upright[1:])
        moves = [(fall.start, fall.landed) for fall in person.falls]
        for start, end in moves + [(start, start + 15) for start in starts]:
            return range(max(start - int(rng.integers(6)), 1), end + int(rng.integers(15)))
    return range(0)


def _mark(trail: Trail, film: Film) -> None:
    shown = trail.ticks // film.stride
    fits = np.array([0 * shown, *(_fit(trail, who.sightings[shown]) for who in film.people)])
    nobody = fits.max(axis=0) < 0.05
    for person, fit in zip(film.people, fits[1:], strict=True):
        framed = (fit > 0.3) & (fit >= fits.max(axis=0))
        stances = person.stances[shown]
        trail.sketches[framed] = _sketches(trail, person.landmarks[shown])[framed]
        # A track on an arm or a foot may say nobody, but must not guess a wrong stance.
        partly = ~framed & ~nobody & (fit >= fits.max(axis=0))
        for stance in Stance:
            trail.mark_stance(framed & (stances == stance), stance)
            trail.mark_stance(partly & (stances == stance), stance, Stance.NOBODY)
        for fall in person.falls:
            descent = trail.during(fall.start - 4, fall.landed + 1)
            if fit[trail.during(fall.start - 20, fall.landed + 20)].any():
                seen = bool(descent.any()) and framed[descent].mean() > 0.7
                trail.mark_fall(fall.start, fall.landed, seen and trail.ticks[0] <= fall.start + 3)
    # Someone who has fallen behind a sofa is not "nobody".
    trail.mark_stance(nobody & (trail.fallen == 0), Stance.NOBODY)


def _sketches(trail: Trail, landmarks: NDArray[np.float64]) -> NDArray[np.float64]:
    places = 2 * (landmarks[..., :2] - trail.squares[:, None, :2]) / trail.squares[:, None, 2:]
    return np.concatenate([places.clip(-2, 2), landmarks[..., 2:]], axis=-1).reshape(
        len(places), -1
    )


def _fit(trail: Trail, sightings: NDArray[np.float64]) -> NDArray[np.float64]:
    """From 0 to 1: how well the track's square frames what shows of the person."""
    left, top, right, bottom, shown = sightings.T
    left, top = np.minimum(left, right), np.minimum(top, bottom)
    x, y, size = trail.squares.T
    across = (np.minimum(right, x + 0.7 * size) - np.maximum(left, x - 0.7 * size)).clip(0)
    down = (np.minimum(bottom, y + 0.7 * size) - np.maximum(top, y - 0.7 * size)).clip(0)
    inside = across * down / np.maximum((right - left) * (bottom - top), 1)
    fills = np.minimum(1.5 * np.maximum(across, down) / size, 1)
    return inside * fills * np.minimum(shown / (2 * LEAST_SHOWN), 1)
