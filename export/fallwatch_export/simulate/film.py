"""A simulated clip, with the truth about each person in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE
from fallwatch_export.simulate.actor import Actor, Fall
from fallwatch_export.simulate.aids import aid
from fallwatch_export.simulate.body import Floats, landmarks, shirt_of
from fallwatch_export.simulate.props import carried_thing
from fallwatch_export.simulate.render import Plane, render
from fallwatch_export.simulate.room import Camera, clutter, photograph, texture

Prop = Callable[[int, Camera, np.random.Generator], Floats]


@dataclass(frozen=True)
class Person:
    """Arrays have a row for each picture."""

    sightings: Floats  # left, top, right, bottom, share of the body that shows
    landmarks: Floats  # for the head, the hips and the feet: column, row, metres above the floor
    stances: NDArray[np.int64]
    falls: tuple[Fall, ...]


@dataclass(frozen=True)
class Film:
    pictures: NDArray[np.uint8]
    stride: int  # ticks from one picture to the next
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
    kept, start = slice(ticks.start, ticks.stop, ticks.step), ticks.start
    for actor in actors:
        actor.wait(max(ticks.stop - actor.tick, 0) / FRAME_RATE)
    bodies = [actor.perform()[start : ticks.stop] for actor in actors]
    things = list(bodies)
    if actors and rng.random() < 0.2:
        things.append(carried_thing(bodies[0], rng, int(rng.integers(2 * len(bodies[0])))))
    things += [prop(ticks.stop - start, camera, rng) for prop in props]
    things = [thing[:: ticks.step] for thing in things]
    things += [
        aid(actor)[kept] for actor in actors if actor.has_walking_frame or actor.in_wheelchair
    ]
    owners = np.repeat(np.arange(len(things)), [thing.shape[1] for thing in things])
    furniture = [box for actor in actors for box in actor.furniture]
    # Dark clothes on a dark sofa leave little but the head to see.
    matching = rng.random() < 0.25
    shades = [shirt_of(bodies[0]) * rng.uniform(0.8, 1) for _ in furniture if matching]
    still, depth = photograph(camera, furniture + clutter(camera, rng), shades, rng)
    room = np.repeat(still[None], len(ticks), axis=0)
    if television:
        _show_programme(room, rng)
    room, sightings = render(room, depth, np.concatenate(things, axis=1), owners, camera, rng)
    people = tuple(
        Person(
            sightings[:, number],
            _projected(landmarks(things[number]), camera),
            np.array(actor.stances[kept]),
            tuple(Fall(fall.start - start, fall.landed - start) for fall in actor.falls),
        )
        for number, actor in enumerate(actors)
    )
    pictures = cv2.convertScaleAbs(room.reshape(-1, camera.width), alpha=rng.uniform(150, 270))
    return Film(np.asarray(pictures, np.uint8).reshape(room.shape), ticks.step, people)


def _projected(points: Floats, camera: Camera) -> Floats:
    return np.concatenate([camera.project(points)[..., :2], points[..., 1:2]], axis=-1)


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
