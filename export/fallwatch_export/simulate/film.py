"""A simulated clip, with the truth about each person in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE
from fallwatch_export.simulate import daily
from fallwatch_export.simulate.actor import Actor, Fall
from fallwatch_export.simulate.aids import aid
from fallwatch_export.simulate.body import Axis, Floats
from fallwatch_export.simulate.falls import FALLS, SEATED_FALLS
from fallwatch_export.simulate.props import PROPS, carried_thing
from fallwatch_export.simulate.render import Plane, render
from fallwatch_export.simulate.room import Camera, clutter, photograph, texture

LONGEST_TICKS = 30 * FRAME_RATE
Prop = Callable[[int, Camera, np.random.Generator], Floats]


@dataclass(frozen=True)
class Person:
    sightings: Floats  # for each tick: left, top, right, bottom, share of the body that shows
    stances: NDArray[np.int64]
    falls: tuple[Fall, ...]


@dataclass(frozen=True)
class Film:
    pictures: NDArray[np.uint8]  # one a tick
    people: tuple[Person, ...]


def shoot(
    camera: Camera,
    actors: Sequence[Actor],
    props: Sequence[Prop],
    ticks: range,
    rng: np.random.Generator,
    television: bool = False,
) -> Film:
    """Films `ticks` of the actors' timelines; whoever ends sooner stays as they are."""
    kept, start = slice(ticks.start, ticks.stop), ticks.start
    for actor in actors:
        actor.wait(max(ticks.stop - actor.tick, 0) / FRAME_RATE)
    things = [actor.perform()[kept] for actor in actors]
    if actors and rng.random() < 0.2:
        things.append(carried_thing(things[0], rng))
    things += [
        aid(actor)[kept] for actor in actors if actor.has_walking_frame or actor.in_wheelchair
    ]
    things += [prop(len(ticks), camera, rng) for prop in props]
    owners = np.repeat(np.arange(len(things)), [thing.shape[1] for thing in things])
    furniture = [box for actor in actors for box in actor.furniture]
    still, depth = photograph(camera, furniture + clutter(camera, rng), rng)
    room = np.repeat(still[None], len(ticks), axis=0)
    if television:
        _show_programme(room, rng)
    room, sightings = render(room, depth, np.concatenate(things, axis=1), owners, camera, rng)
    people = tuple(
        Person(
            sightings[:, number],
            np.array(actor.stances[kept]),
            tuple(Fall(fall.start - start, fall.landed - start) for fall in actor.falls),
        )
        for number, actor in enumerate(actors)
    )
    pictures = cv2.convertScaleAbs(room.reshape(-1, camera.width), alpha=rng.uniform(150, 270))
    return Film(np.asarray(pictures, np.uint8).reshape(room.shape), people)


def _show_programme(room: Plane, rng: np.random.Generator) -> None:
    height, width = room.shape[1:]
    across = int(rng.integers(15, 50))
    down = int(0.6 * across)
    left, top = rng.integers(width - across), rng.integers(int(0.7 * height) - down)
    shot, pan, place = texture(rng), np.zeros(2), np.zeros(2)
    for picture in room:
        if rng.random() < 0.05:
            shot = 0.2 * texture(rng) + np.float32(rng.uniform(0.2, 0.8))
        pan = 0.9 * pan + rng.normal(0, 0.5, 2)
        place += pan
        view = np.roll(shot, tuple(place.astype(int)), (0, 1))[:down, :across]
        picture[top : top + down, left : left + across] = np.clip(view, 0, 1)


def _live(actor: Actor, camera: Camera, falls: bool) -> None:
    rng = actor.rng
    if actor.chance(0.07):
        daily.wheel_about(actor)
        if falls:
            SEATED_FALLS[rng.integers(len(SEATED_FALLS))](actor)
            daily.stay_down(actor)
        return
    actor.has_walking_frame = actor.chance(0.15)
    for number in range(rng.integers(0, 2) if falls else rng.integers(1, 3)):
        if number or actor.chance(0.7):
            actor.walk_to(*camera.spot(rng))
        actor.haste = actor.between(0.75, 1.5)
        daily.ACTIVITIES[rng.integers(len(daily.ACTIVITIES))](actor)
    if not falls:
        actor.walk_to(*camera.spot(rng, in_view=actor.chance(0.3)))
        actor.wait(2)
        return
    actor.walk_to(*camera.spot(rng))
    if actor.chance(0.2):  # towards the camera, where a body is hardest to read
        actor.walk_to(*(0.85 * actor.now[[Axis.X, Axis.Z]]))
    if actor.chance(0.4):
        daily.idle(actor)
    FALLS[rng.integers(len(FALLS))](actor)
    rises_at_once = actor.chance(0.1)
    if not rises_at_once:
        daily.stay_down(actor)
    if rises_at_once or actor.chance(0.3):
        daily.get_up(actor)
        actor.walk_to(*camera.spot(rng))


def _attend(carer: Actor, resident: Actor) -> None:
    carer.walk_to(*(resident.now[[Axis.X, Axis.Z]] + carer.rng.normal(0, 0.6, 2)))
    (daily.bend, daily.crouch, daily.idle)[carer.rng.integers(3)](carer)


def random_film(rng: np.random.Generator) -> Film:
    """About two in five hold a fall. Like a recording, it may begin or end at any moment."""
    camera = Camera(rng)
    props = [PROPS[rng.integers(len(PROPS))] for _ in range(rng.poisson(0.3))]
    television = rng.random() < 0.12
    if rng.random() < 0.1:
        props.append(PROPS[rng.integers(len(PROPS))])
        return shoot(camera, [], props, range(rng.integers(60, 140)), rng, television)
    resident = Actor(rng, *camera.spot(rng, in_view=rng.random() < 0.6))
    _live(resident, camera, falls=rng.random() < 0.45)
    actors = [resident]
    if rng.random() < 0.15:
        visitor = Actor(rng, *camera.spot(rng, in_view=False))
        visitor.wait(rng.uniform(0, resident.tick / FRAME_RATE), 0)
        if rng.random() < 0.4:
            _attend(visitor, resident)
        else:
            _live(visitor, camera, falls=False)
        actors.append(visitor)
    if resident.falls:
        start = max(resident.falls[0].start - int(resident.between(3, 120)), 0)
    else:
        start = int(rng.integers(resident.tick // 2 + 1)) if rng.random() < 0.6 else 0
    ticks = range(start, min(resident.tick, start + LONGEST_TICKS))
    return shoot(camera, actors, props, ticks, rng, television)
