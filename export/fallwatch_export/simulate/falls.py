"""Ways of falling, quick and slow."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate import floor, poses, seats
from fallwatch_export.simulate.actor import Actor, Fall
from fallwatch_export.simulate.body import Axis, pose


@contextmanager
def falling(actor: Actor) -> Iterator[None]:
    start, actor.haste = actor.tick, 1
    yield
    actor.falls.append(Fall(start, actor.tick))
    jolted = actor.now.copy()
    jolted[Axis.LEFT_HIP : Axis.LEFT_ARM] += 70 * actor.rng.random() ** 2
    settled = actor.now.copy()
    actor.move(jolted, Stance.FLOOR, actor.between(0.2, 0.6), *actor.rng.normal(0, 0.08, 2))
    actor.move(settled, Stance.FLOOR, actor.between(0.3, 1))


def _slowness(actor: Actor) -> float:
    return actor.between(1.2, 2) if actor.chance(0.25) else actor.between(0.7, 1.2)


def _keel_over(actor: Actor, seconds: float, reach: float, backwards: bool = True) -> None:
    """From any pose to lying, `reach` metres away in a random direction."""
    bearing = actor.rng.uniform(-math.pi, math.pi) * (1 if backwards else 0.55)
    forward, side = math.cos(bearing), math.sin(bearing)
    if abs(forward) > abs(side):
        twist = actor.rng.normal(0, 35)
        shape = poses.lying(actor, pitch=math.copysign(88, forward), twist=twist)
    else:
        shape = poses.lying(actor, roll=math.copysign(86, side), twist=actor.rng.normal(0, 40))
    if actor.chance(0.2):  # propped on an arm, or huddled
        shape[[Axis.PITCH, Axis.ROLL]] *= actor.rng.uniform(0.65, 0.9)
        if forward < 0.7:
            shape[Axis.LEFT_HIP : Axis.LEFT_ARM] += actor.rng.uniform(20, 50)
    turn = actor.rng.normal(0, 20)
    actor.move(shape, Stance.FLOOR, seconds, reach * forward, reach * side, turn, dropping=True)


def topple(actor: Actor) -> None:
    if actor.chance(0.3):
        stagger = pose(20, 25, 40, pitch=actor.rng.normal(8, 10), arms_apart=35)
        actor.move(stagger, Stance.UPRIGHT, actor.between(0.3, 1), *actor.rng.normal(0, 0.25, 2))
    with falling(actor):
        _keel_over(actor, _slowness(actor), actor.rng.uniform(0.3, 1))


def crumple(actor: Actor) -> None:
    slowness = _slowness(actor)
    shape = actor.pick((poses.KNEEL, poses.SQUAT, poses.ALL_FOURS, poses.ONE_KNEE))
    with falling(actor):
        actor.move(shape, Stance.LOW, 0.65 * slowness, actor.rng.uniform(0, 0.4), dropping=True)
        reach = actor.rng.uniform(0.1, 0.5)
        _keel_over(actor, 0.6 * slowness, reach, backwards=shape is not poses.ALL_FOURS)


def trip(actor: Actor) -> None:
    """Forwards at speed, onto the hands and knees."""
    lunge = pose(left_hip=70, right_hip=10, knees=50, arms=90, pitch=45, stoop=15)
    sprawl = pose(actor.rng.uniform(30, 100), 95, 120, pitch=88, elbows=actor.rng.uniform(20, 90))
    with falling(actor):
        actor.move(
            lunge, Stance.LOW, actor.between(0.3, 0.6), actor.rng.uniform(0.3, 0.7), dropping=True
        )
        actor.move(sprawl, Stance.FLOOR, actor.between(0.3, 0.6), actor.rng.uniform(0.2, 0.7))
        if actor.chance(0.5):
            _keel_over(actor, actor.between(0.4, 0.8), 0.3, backwards=False)


def collapse(actor: Actor) -> None:
    heap = pose(140, 145, actor.rng.uniform(60, 150), pitch=75, stoop=40, elbows=70)
    heap[Axis.ROLL] = actor.rng.normal(0, 25)
    with falling(actor):
        actor.move(heap, Stance.FLOOR, _slowness(actor), actor.rng.uniform(0, 0.7), dropping=True)


def land_seated(actor: Actor) -> None:
    slowness = _slowness(actor)
    with falling(actor):
        if actor.chance(0.4):  # the knees buckle first
            buckled = pose(70, 75, 50, pitch=20, stoop=15)
            actor.move(buckled, Stance.LOW, 0.4 * slowness, -0.15, dropping=True)
            slowness *= 0.7
        back = -actor.rng.uniform(0.2, 0.7)
        actor.move(
            actor.pick(poses.FLOOR_SITS[:4]), Stance.FLOOR, 0.8 * slowness, back, dropping=True
        )
        if actor.chance(0.7):
            actor.move(poses.lying(actor, pitch=-88), Stance.FLOOR, 0.5 * slowness, -0.1)


def sink(actor: Actor) -> None:
    """The legs give slowly while the hands cling to a frame, a table or a wall."""
    clinging = pose(60, 75, actor.rng.uniform(40, 110), pitch=actor.rng.normal(10, 12), stoop=20)
    slowness = actor.between(0.8, 1.8)
    with falling(actor):
        actor.move(clinging, Stance.LOW, slowness, actor.rng.normal(0, 0.15), steady=True)
        if actor.chance(0.5):
            _keel_over(actor, 0.8 * slowness, actor.rng.uniform(0.2, 0.6))
        else:
            actor.move(poses.FLOOR_SIT, Stance.FLOOR, 0.6 * slowness, -0.3, dropping=True)


def overbalance(actor: Actor) -> None:
    actor.move(pose(85, 30, 90, pitch=65, stoop=25), Stance.LOW, actor.between(0.7, 2))
    actor.wait(actor.between(0.1, 2))
    with falling(actor):
        _keel_over(actor, 0.8 * _slowness(actor), actor.rng.uniform(0.3, 0.7))


def miss_seat(actor: Actor) -> None:
    actor.move(poses.STAND, Stance.UPRIGHT, actor.between(0.5, 1.5), turn=actor.rng.normal(0, 90))
    actor.furnish(-0.95, 0.45, 0.5, 0.45, actor.pick((0, 0.38)))
    actor.move(pose(70, 60, 30, pitch=30, stoop=15), Stance.LOW, actor.between(0.6, 2), -0.15)
    with falling(actor):
        actor.move(poses.FLOOR_SIT, Stance.FLOOR, 0.7 * _slowness(actor), -0.25, dropping=True)
        if actor.chance(0.6):
            _keel_over(actor, actor.between(0.5, 1.2), 0.2)


def slump_forward(actor: Actor) -> None:
    """From a seat onto the knees, and on down."""
    height = seats.sit_down(actor, bed=actor.chance(0.3))
    seats.stay_seated(actor, height)
    leaning = pose(130, 85, 80, pitch=45, stoop=35, support=height)
    actor.move(leaning, Stance.LOW, actor.between(0.6, 3), 0.05)
    slowness = _slowness(actor)
    with falling(actor):
        actor.move(poses.ALL_FOURS, Stance.LOW, 0.7 * slowness, 0.4, dropping=True)
        _keel_over(actor, 0.6 * slowness, actor.rng.uniform(0.1, 0.5), backwards=False)


def leave_chair(actor: Actor) -> None:
    seats.stay_seated(actor, seats.sit_down(actor, bed=actor.chance(0.3)))
    if actor.chance(0.4):
        actor.move(pose(70, 55, 40, pitch=35, stoop=15), Stance.LOW, actor.between(0.6, 2), 0.25)
    with falling(actor):
        _keel_over(actor, _slowness(actor), actor.rng.uniform(0.5, 0.9), backwards=False)


def slide_off_seat(actor: Actor) -> None:
    height = seats.sit_down(actor, bed=actor.chance(0.5))
    seats.stay_seated(actor, height)
    actor.move(pose(35, 50, pitch=-40, support=height), Stance.LOW, actor.between(0.7, 3), 0.2)
    with falling(actor):
        seconds = actor.between(0.6, 3)
        actor.move(poses.FLOOR_SIT, Stance.FLOOR, seconds, 0.3, dropping=actor.chance(0.6))
        if actor.chance(0.5):
            shape = poses.lying(actor, roll=actor.pick((-85, 85)))
            actor.move(shape, Stance.FLOOR, actor.between(0.6, 2), 0.2, dropping=True)


def roll_off_bed(actor: Actor) -> None:
    seats.lie_on_bed(actor)
    floor.stir(actor)
    edge = math.radians(actor.furniture[-1].heading - actor.now[Axis.HEADING])
    forward, side = 0.45 * math.cos(edge), 0.45 * math.sin(edge)
    rolled = actor.now.copy()
    rolled[Axis.TWIST] += actor.rng.normal(0, 50)
    actor.move(rolled, Stance.RESTING, actor.between(0.6, 2.5), forward, side)
    rolled[Axis.SUPPORT] = 0
    rolled[Axis.TWIST] += actor.rng.normal(0, 50)
    with falling(actor):
        actor.move(rolled, Stance.FLOOR, actor.between(0.5, 1.4), forward, side, dropping=True)


FROM_FEET = (topple, topple, topple, trip, trip, crumple, crumple, collapse, land_seated)
FROM_SEAT = (leave_chair, leave_chair, slide_off_seat, slide_off_seat, slump_forward)
FALLS = (
    *FROM_FEET,
    *(land_seated, overbalance, sink, sink, miss_seat, roll_off_bed, roll_off_bed),
    *FROM_SEAT,
)
