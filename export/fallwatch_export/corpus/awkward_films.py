"""Short simulated films of what the net most often takes for a fall, or fails to."""

from dataclasses import replace

import numpy as np

from fallwatch.capture.signals import FRAME_RATE
from fallwatch_export.corpus import degrade
from fallwatch_export.simulate import daily, falls, seats
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Floats
from fallwatch_export.simulate.film import Film, shoot
from fallwatch_export.simulate.props import carried_thing
from fallwatch_export.simulate.room import Camera

LONGEST_TICKS = 10 * FRAME_RATE
WAYS_DOWN = (*[falls.trip] * 4, falls.topple, falls.topple, falls.crumple, falls.sink)
WAYS_DOWN_UNHURT = (daily.snatch, daily.crouch, seats.sit)


def awkward_film(rng: np.random.Generator, stride: int) -> Film:
    camera = Camera(rng)
    actor = Actor(rng, *camera.spot(rng, in_view=rng.random() < 0.6))
    for place in camera.route(rng, head_on=0.3):
        actor.walk_to(*place)
    start = max(actor.tick - int(rng.integers(15, 45)), 0)
    return (_dropping if rng.random() < 0.35 else _going_down)(actor, camera, start, stride)


def _going_down(actor: Actor, camera: Camera, start: int, stride: int) -> Film:
    """Often behind furniture that hides the floor."""
    rng, arrived = actor.rng, actor.tick
    actor.pick(WAYS_DOWN + WAYS_DOWN_UNHURT)(actor)
    actor.wait(4)
    ticks = range(start, min(actor.tick, arrived + LONGEST_TICKS), stride)
    film = shoot(camera, [actor], [], ticks, rng)
    if rng.random() < 0.5:
        return film
    return replace(film, pictures=degrade.hidden(film.pictures, 0, rng.uniform(0.55, 0.8), 1))


def _dropping(actor: Actor, camera: Camera, start: int, stride: int) -> Film:
    """Someone stands and lets a bag fall. In poor light it may be all that is seen to move."""
    rng = actor.rng
    actor.wait(actor.between(1, 6))
    release = actor.tick - start
    actor.wait(3.5)

    def bag(*_: object) -> Floats:
        return carried_thing(actor.perform()[start:], rng, release)

    film = shoot(camera, [actor], [bag], range(start, actor.tick, stride), rng)
    if rng.random() < 0.5:
        dusk = int(rng.integers(release)) // stride
        film.pictures[dusk:] = degrade.dark(film.pictures[dusk:], rng)
    return film
