"""Sitting and resting: chairs, sofas, wheelchairs and beds."""

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis, pose
from fallwatch_export.simulate.daily import stand_up
from fallwatch_export.simulate.floor import stir
from fallwatch_export.simulate.poses import lying, seated

WHEELCHAIR_SEAT = 0.48


def sit_down(actor: Actor, bed: bool = False) -> float:
    """On a chair, sofa or bed that is put there for it; returns the seat's height."""
    if actor.in_wheelchair:
        return WHEELCHAIR_SEAT
    actor.face_camera(spread=80)  # cameras are mostly put where they face the seats
    height = actor.rng.uniform(0.4, 0.6) if bed else actor.rng.uniform(0.3, 0.5)
    if bed:
        depth = actor.rng.uniform(0.8, 1.5)
        actor.furnish(-0.15 - depth / 2, depth, 2.1, height)
    else:
        width = actor.pick((0.45, 0.45, 0.8, 1.8))
        actor.furnish(-0.42, 0.45, width, height, 0 if width > 0.5 else height - 0.08)
        actor.furnish(-0.7, 0.08, width, height + actor.rng.uniform(0.35, 0.6), height)
        if actor.chance(0.35):  # a table, with or without a cloth
            bottom = actor.pick((0.68, 0.68, 0.1))
            actor.furnish(0.35, 0.8, actor.rng.uniform(0.8, 1.8), 0.75, bottom)
    seconds = actor.between(0.6, 2.5)
    lean, knees = actor.rng.uniform(10, 65), actor.rng.uniform(55, 95)
    halfway = pose(lean + 0.8 * knees, knees, 40, pitch=lean, stoop=actor.rng.uniform(5, 35))
    actor.move(halfway, Stance.LOW, 0.55 * seconds, forward=-0.2, dropping=actor.chance(0.5))
    actor.move(seated(actor, height), Stance.LOW, actor.between(0.35, 1) * seconds, -0.2)
    return height


def leave_seat(actor: Actor) -> None:
    actor.move(pose(100, 80, 40, pitch=40, stoop=15), Stance.LOW, actor.between(0.5, 1.5), 0.2)
    stand_up(actor)


def sit(actor: Actor) -> None:
    height = sit_down(actor)
    stay_seated(actor, height)
    if actor.chance(0.4):
        _reach_shoe(actor, height)
    leave_seat(actor)


def stay_seated(actor: Actor, height: float) -> None:
    """Often for long enough to become background, with a shift or a slump now and then."""
    for _ in range(actor.rng.integers(3) + actor.patience):
        actor.wait(actor.between(2, 11))
        shape = seated(actor, height)
        lean = actor.pick((0, 0, 30, -20))  # over a table, or back into the cushions
        shape[[Axis.PITCH, Axis.LEFT_HIP, Axis.RIGHT_HIP]] += lean
        shape[Axis.ROLL], shape[Axis.STOOP] = actor.rng.normal(0, 9), actor.rng.uniform(0, 35)
        actor.move(shape, Stance.LOW, actor.between(0.6, 2.5), turn=actor.rng.normal(0, 8))
        if actor.chance(0.1):
            _reach_shoe(actor, height)
    actor.wait(actor.between(1, 9))


def _reach_shoe(actor: Actor, height: float) -> None:
    lean = actor.rng.uniform(25, 55)
    shoe = pose(88 + lean, 85, 110, pitch=lean, stoop=35, support=height)
    shoe[Axis.ROLL] = actor.rng.normal(0, 14)
    actor.move(shoe, Stance.LOW, actor.between(0.6, 2))
    actor.wait(actor.between(0.3, 4))
    actor.move(seated(actor, height), Stance.LOW, actor.between(0.6, 2))


def wheel_about(actor: Actor) -> None:
    """The whole of a wheelchair user's timeline, up to any fall."""
    actor.in_wheelchair, actor.stance = True, Stance.LOW
    actor.now[: Axis.X] = seated(actor, WHEELCHAIR_SEAT)[: Axis.X]
    for _ in range(actor.rng.integers(2, 5)):
        ahead, turn = actor.rng.uniform(-0.2, 0.7), actor.rng.normal(0, 50)
        shape = seated(actor, WHEELCHAIR_SEAT)
        actor.move(shape, Stance.LOW, actor.between(1, 2.5), ahead, turn=turn)
        actor.wait(actor.between(0.1, 3))
        if actor.chance(0.25):
            _reach_shoe(actor, WHEELCHAIR_SEAT)


def lie_on_bed(actor: Actor) -> float:
    height = sit_down(actor, bed=True)
    actor.wait(actor.between(0.03, 3))
    way, seconds = actor.pick((-1, 1)), actor.between(0.8, 3.5)
    if actor.chance(0.5):
        shape = lying(actor, roll=85 * way, twist=actor.rng.normal(0, 25), support=height)
        actor.move(shape, Stance.RESTING, seconds, forward=-0.2)
    else:
        shape = lying(actor, pitch=-actor.rng.uniform(65, 90), support=height)
        actor.move(shape, Stance.RESTING, seconds, forward=-0.2, turn=90 * way)
    return height


def rest(actor: Actor) -> None:
    height = lie_on_bed(actor)
    heading = actor.furniture[-1].heading
    stir(actor)
    turn = heading - actor.now[Axis.HEADING]
    actor.move(seated(actor, height), Stance.LOW, actor.between(1, 3), turn=turn)
    actor.wait(actor.between(0.1, 2))
    leave_seat(actor)
