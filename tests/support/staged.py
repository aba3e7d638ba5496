"""Simulated rooms in which someone does given things, from seeds that training does not use."""

import itertools

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, Frame
from fallwatch.detect.zones import Zone
from fallwatch.models.body_net import Stance
from fallwatch_export.corpus import degrade
from fallwatch_export.simulate import falls, floor, seats
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.film import shoot
from fallwatch_export.simulate.room import Camera

UNSEEN_SEED = 2**31  # above any recipe's
SHIFTS_IN_A_STAY = 25  # about three minutes: twice the longest film in training


def staged(acts, things=(), television=False, company=None, stride=1):
    """Endless films, each with its generator, of someone who walks in and does `acts` in view."""
    for number in itertools.count():
        rng = np.random.default_rng([UNSEEN_SEED, number])
        camera = Camera(rng)
        if not acts:
            yield shoot(camera, [], things, range(200), rng, television), rng
            continue
        actor = Actor(rng, *camera.spot(rng))
        actor.walk_to(*camera.spot(rng))
        actor.walk_to(0, camera.range)
        for act in acts:
            act(actor)
        actors = [actor, company(actor, camera)] if company else [actor]
        ticks = range(max(each.tick for each in actors) + 5 * FRAME_RATE)[::stride]
        film = shoot(camera, actors, things, ticks, rng, television)
        if np.quantile(film.people[0].sightings[:, 4], 0.1) > 0.6:
            yield film, rng


def frames(pictures, rng, stride=1):
    noisy = degrade.lit(pictures, 1, 1, rng)
    return [Frame(n * stride / FRAME_RATE, picture) for n, picture in enumerate(noisy)]


def long_sit(actor):
    actor.patience = SHIFTS_IN_A_STAY
    seats.stay_seated(actor, seats.sit_down(actor))


def long_rest(actor):
    actor.patience = SHIFTS_IN_A_STAY
    seats.lie_on_bed(actor)
    floor.stir(actor)


def long_lie(actor):
    actor.patience = SHIFTS_IN_A_STAY
    falls.topple(actor)
    floor.stir(actor)


def bed_zone(film):
    """A rest zone drawn round the person as they first lie on the bed."""
    person, (height, width) = film.people[0], film.pictures.shape[1:]
    box = person.sightings[np.argmax(person.stances == Stance.RESTING) + 5 // film.stride, :4]
    left, top, right, bottom = np.clip(box / [width, height, width, height], 0, 1)
    return Zone("rest", left, top, right, bottom)
