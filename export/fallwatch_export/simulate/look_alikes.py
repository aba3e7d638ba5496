"""Short films of what is most often taken for the wrong stance."""

import numpy as np

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.models.body_net import Stance
from fallwatch_export.simulate import daily, floor, seats
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import pose
from fallwatch_export.simulate.film import Film, shoot
from fallwatch_export.simulate.poses import ALL_FOURS, CROUCHES, FLOOR_SITS, ONE_KNEE
from fallwatch_export.simulate.room import Camera

LONGEST_TICKS = 16 * FRAME_RATE
ON_ELBOWS = pose(pitch=-55, hips=60, knees=45, stoop=20, arms=-35, elbows=70)


def look_alike(rng: np.random.Generator, stride: int) -> Film:
    camera = Camera(rng)
    actor = Actor(rng, *camera.spot(rng, in_view=rng.random() < 0.6))
    halting = actor.chance(0.6)
    for place in camera.route(rng, head_on=0.3):
        actor.walk_to(*place, halting)
    arrived = actor.tick
    act = actor.pick(ACTS)
    act(actor)
    actor.wait(4)
    # Someone who jumps from the first picture on is never seen to stand.
    already = act is jump and actor.chance(0.5)
    start = arrived if already else max(arrived - int(rng.integers(10, 50)), 0)
    ticks = range(start, min(actor.tick, arrived + LONGEST_TICKS), stride)
    return shoot(camera, [actor], [], ticks, rng)


def jump(actor: Actor) -> None:
    """On the spot, again and again, perhaps with arms and legs flung out."""
    beat, flung = actor.between(0.2, 0.4), actor.pick((0, 0, 1))
    for _ in range(actor.rng.integers(6, 24)):
        actor.move(pose(25, 40, pitch=6), Stance.UPRIGHT, beat, *actor.rng.normal(0, 0.03, 2))
        height = actor.rng.uniform(0.85, 1.1)
        aloft = pose(support=height, arms_apart=8 + 120 * flung, legs_apart=3 + 15 * flung)
        actor.move(aloft, Stance.UPRIGHT, beat)
    daily.stand_up(actor)


def kneel_briskly(actor: Actor) -> None:
    """A step forwards that goes straight on down to the hands and knees."""
    actor.haste = actor.between(0.9, 1.4)
    way_down, step = actor.pick((*CROUCHES, ONE_KNEE)), actor.rng.uniform(0, 0.6)
    actor.move(way_down, Stance.LOW, actor.between(0.8, 1.5), step, steady=actor.chance(0.6))
    for _ in range(actor.rng.integers(2, 5)):
        forward, turn = actor.rng.uniform(0, 0.4), actor.rng.normal(0, 25)
        actor.move(ALL_FOURS, Stance.LOW, actor.between(0.7, 1.8), forward, turn=turn)


def lie_back(actor: Actor) -> None:
    """With the feet to the camera, where it is most like sitting in a chair."""

    def seconds() -> float:
        return pace * actor.between(0.9, 1.4)

    pace = actor.between(0.8, 1.6)
    actor.face_camera(spread=45)
    actor.move(actor.pick(CROUCHES), Stance.LOW, seconds())
    for _ in range(actor.rng.integers(1, 3)):
        back, turn = -actor.rng.uniform(0.1, 0.4), actor.rng.normal(0, 25)
        actor.move(actor.pick(FLOOR_SITS), Stance.FLOOR, seconds(), back, turn=turn)
    if actor.chance(0.3):
        actor.move(ON_ELBOWS, Stance.FLOOR, seconds())
    curl, twist = actor.rng.random(), actor.pick((0, 0, -80, 80))
    lying = pose(70 * curl, 110 * curl, 20, pitch=-88, twist=twist, elbows=actor.pick((15, 110)))
    actor.move(lying, Stance.FLOOR, seconds())
    floor.stir(actor)


def recline(actor: Actor) -> None:
    """Far back in a seat, with the legs stretched out to the floor or up on a stool."""
    height, lean = seats.sit_down(actor), -actor.rng.uniform(20, 55)
    if on_stool := actor.chance(0.5):
        actor.furnish(0.85, 0.4, actor.rng.uniform(0.4, 1), height - 0.05, actor.pick((0, 0.2)))
    slope = 0 if on_stool else actor.rng.uniform(15, 30)
    sprawl = pose(90 + lean - slope, 10, 20, pitch=lean, support=height, elbows=55)
    actor.move(sprawl, Stance.LOW, actor.between(0.7, 2), forward=0.1)
    actor.wait(actor.between(2, 10))


ACTS = (*[lie_back] * 6, *[kneel_briskly] * 3, *[seats.lie_on_bed] * 2, *[recline] * 3, jump)
