"""Trails from simulated clips, where the truth of every tick is known."""

import numpy as np
from numpy.typing import NDArray

import fallwatch_export.simulate
from fallwatch.features import scene, tracks
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus import degrade, trails
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.trails import Trail, trails_of, worth_learning
from fallwatch_export.simulate.film import Film, Person, random_film

LEAST_SHOWN = 0.15  # of a body, for it to count as in view


@cached(fallwatch_export.simulate, degrade, trails, scene, tracks)
def simulated_trails(seed: int, films: range) -> list[Trail]:
    found = []
    for number in films:
        rng = np.random.default_rng([seed, number])
        film = random_film(rng)
        followed = trails_of(degrade.at_random(film.pictures, rng))
        for trail in followed:
            _mark(trail, film)
        found += worth_learning(followed, rng)
    return found


def _mark(trail: Trail, film: Film) -> None:
    fits = np.array([np.zeros(len(trail.ticks)), *(_fit(trail, who) for who in film.people)])
    nobody = fits.max(axis=0) < 0.05
    for person, fit in zip(film.people, fits[1:], strict=True):
        framed = (fit > 0.3) & (fit >= fits.max(axis=0))
        stances = person.stances[trail.ticks]
        for stance in Stance:
            trail.mark_stance(framed & (stances == stance), stance)
        for fall in person.falls:
            descent = trail.during(fall.start - 3, fall.landed)
            if fit[trail.during(fall.start - 20, fall.landed + 20)].any():
                seen = descent.sum() > 1 and framed[descent].mean() > 0.7
                trail.mark_fall(fall.start, fall.landed, seen and trail.ticks[0] <= fall.start + 3)
    # Someone who has fallen behind a sofa is not "nobody".
    trail.mark_stance(nobody & (trail.fallen == 0), Stance.NOBODY)


def _fit(trail: Trail, person: Person) -> NDArray[np.float64]:
    """From 0 to 1: how well the track's square frames what shows of the person."""
    left, top, right, bottom, shown = person.sightings[trail.ticks].T
    left, top = np.minimum(left, right), np.minimum(top, bottom)
    x, y, size = trail.squares.T
    across = (np.minimum(right, x + 0.7 * size) - np.maximum(left, x - 0.7 * size)).clip(0)
    down = (np.minimum(bottom, y + 0.7 * size) - np.maximum(top, y - 0.7 * size)).clip(0)
    inside = across * down / np.maximum((right - left) * (bottom - top), 1)
    fills = np.minimum(1.5 * np.maximum(across, down) / size, 1)
    return inside * fills * np.minimum(shown / (2 * LEAST_SHOWN), 1)
