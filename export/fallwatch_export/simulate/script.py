"""Chooses at random who is in a film and what they do."""

import numpy as np

from fallwatch.capture.signals import FRAME_RATE
from fallwatch_export.simulate import daily, falls, floor, seats
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis
from fallwatch_export.simulate.film import Film, shoot
from fallwatch_export.simulate.props import PROPS
from fallwatch_export.simulate.room import Camera

LONGEST_TICKS, LONGEST_STAY_TICKS = 32 * FRAME_RATE, 100 * FRAME_RATE
ACTIVITIES = (
    *(daily.bend, daily.bend, daily.snatch, daily.snatch, daily.crouch, daily.crouch),
    *(daily.peer_under, *[daily.search_floor] * 3, daily.exercise, daily.potter),
    *(daily.stumble, daily.linger, *[seats.sit] * 7, *[seats.rest] * 4, *[floor.visit_floor] * 4),
)


def random_film(rng: np.random.Generator, stride: int) -> Film:
    """About two in five hold a fall. Like a recording, it may begin or end at any moment."""
    camera = Camera(rng)
    props = [PROPS[rng.integers(len(PROPS))] for _ in range(rng.poisson(0.25))]
    television = rng.random() < 0.08
    if rng.random() < 0.07:
        props.append(PROPS[rng.integers(len(PROPS))])
        return shoot(camera, [], props, range(0, rng.integers(60, 140), stride), rng, television)
    resident = Actor(rng, *camera.spot(rng, in_view=rng.random() < 0.6))
    if stays := rng.random() < 0.14:
        _stay(resident, camera)
    else:
        _live(resident, camera, will_fall=rng.random() < 0.46)
    actors = [resident]
    if rng.random() < 0.15:
        visitor = Actor(rng, *camera.spot(rng, in_view=False))
        visitor.wait(rng.uniform(0, resident.tick / FRAME_RATE), 0)
        if rng.random() < 0.4:
            _attend(visitor, resident)
        else:
            _live(visitor, camera, will_fall=False)
        actors.append(visitor)
    if stays:
        start = int(rng.uniform(0, 0.4) * resident.tick) if rng.random() < 0.2 else 0
    elif resident.falls:
        start = max(resident.falls[0].start - int(resident.between(6, 220)), 0)
    else:
        start = int(rng.uniform(0, 0.7) * resident.tick) if rng.random() < 0.5 else 0
    longest = LONGEST_STAY_TICKS if stays else LONGEST_TICKS
    ticks = range(start, min(resident.tick, start + longest), stride)
    return shoot(camera, actors, props, ticks, rng, television)


def _live(actor: Actor, camera: Camera, will_fall: bool) -> None:
    rng = actor.rng
    if actor.chance(0.07):
        seats.wheel_about(actor)
        if will_fall:
            actor.pick(falls.FROM_SEAT)(actor)
            floor.stir(actor)
        return
    actor.has_walking_frame = actor.chance(0.15)
    for number in range(actor.chance(0.3) if will_fall else rng.integers(1, 3)):
        if number or actor.chance(0.7):
            actor.walk_to(*camera.spot(rng))
        actor.haste = actor.between(0.75, 1.5)
        actor.pick(ACTIVITIES)(actor)
    if will_fall:
        _fall(actor, camera)
    else:
        actor.walk_to(*camera.spot(rng, in_view=actor.chance(0.3)))
        actor.wait(2)


def _stay(actor: Actor, camera: Camera) -> None:
    """Most of a day is spent in one place, where a body is background and only its limbs show."""
    actor.walk_to(*camera.spot(actor.rng))
    actor.patience = int(actor.rng.integers(3, 10))
    if actor.chance(0.6):
        actor.pick((*[seats.sit] * 3, *[seats.rest] * 4, floor.visit_floor))(actor)
        actor.walk_to(*camera.spot(actor.rng, in_view=False))
        return
    actor.pick((falls.topple, falls.crumple, *[falls.roll_off_bed] * 2, *falls.FROM_SEAT))(actor)
    floor.stir(actor)
    if actor.chance(0.4):
        floor.get_up(actor)
        actor.walk_to(*camera.spot(actor.rng))


def _fall(actor: Actor, camera: Camera) -> None:
    fall = actor.pick(falls.FALLS)
    places = camera.route(actor.rng, head_on=0.2)
    in_stride = fall in falls.FROM_FEET and actor.chance(0.45)
    for place in places:
        actor.walk_to(*place, halting=not in_stride)
    if not in_stride and actor.chance(0.5):
        actor.pick((daily.idle, daily.idle, daily.potter))(actor)
    fall(actor)
    rises_at_once = actor.chance(0.1)
    if not rises_at_once:
        floor.stir(actor)
    if rises_at_once or actor.chance(0.3):
        floor.get_up(actor)
        actor.walk_to(*camera.spot(actor.rng))


def _attend(carer: Actor, resident: Actor) -> None:
    carer.walk_to(*(resident.now[[Axis.X, Axis.Z]] + carer.rng.normal(0, 0.6, 2)))
    carer.pick((daily.bend, daily.crouch, daily.idle))(carer)
