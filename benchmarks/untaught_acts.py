"""Simulated acts that are kept out of training and tuning, to see how the net meets new ones."""

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate import daily, floor, poses, seats
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis, pose
from fallwatch_export.simulate.falls import falling


def catch_and_slip(actor: Actor) -> None:
    """Onto a table or a bed, where they hang for a moment before they slip off it."""
    top = actor.rng.uniform(0.45, 0.85)
    actor.furnish(1.05, 0.7, actor.rng.uniform(0.6, 2), top, actor.pick((0, top - 0.06)))
    caught = pose(60, 140 - 130 * top, 120, pitch=50, stoop=20, elbows=50)
    actor.move(caught, Stance.LOW, actor.between(0.5, 1.2), 0.3, dropping=True)
    actor.wait(actor.between(0.1, 2), 1)
    slowness, way = actor.between(0.7, 2), actor.pick((-1, 1))
    with falling(actor):
        actor.move(poses.KNEEL, Stance.LOW, 0.7 * slowness, steady=True)
        shape = poses.lying(actor, roll=86 * way, twist=actor.rng.normal(0, 40))
        actor.move(shape, Stance.FLOOR, 0.7 * slowness, -0.1, 0.4 * way, dropping=True)


def slide_down_wall(actor: Actor) -> None:
    actor.face_camera(spread=50)
    actor.furnish(-0.75, 0.4, actor.rng.uniform(0.8, 2), actor.rng.uniform(0.9, 2.1))
    actor.move(pose(pitch=-12, knees=15), Stance.UPRIGHT, actor.between(0.4, 1.2), -0.3)
    with falling(actor):
        seconds = actor.between(0.8, 3)
        actor.move(actor.pick(poses.FLOOR_SITS[:4]), Stance.FLOOR, seconds, dropping=True)
        if actor.chance(0.5):
            shape = poses.lying(actor, roll=actor.pick((-85, 85)))
            actor.move(shape, Stance.FLOOR, actor.between(0.6, 2), dropping=True)


def tip_off_seat(actor: Actor) -> None:
    """Leans ever further to one side, asleep or reaching, until they go over."""
    height, way = seats.sit_down(actor, bed=actor.chance(0.2)), actor.pick((-1, 1))
    seats.stay_seated(actor, height)
    leaning = poses.seated(actor, height)
    leaning[Axis.ROLL] = way * actor.rng.uniform(10, 35)
    actor.move(leaning, Stance.LOW, actor.between(0.5, 3), side=0.05 * way)
    curl = actor.rng.uniform(20, 80)
    shape = pose(curl, curl, 40, roll=86 * way, twist=actor.rng.normal(0, 30))
    with falling(actor):
        actor.move(shape, Stance.FLOOR, actor.between(0.7, 2), 0.35, 0.6 * way, dropping=True)


def fidget(actor: Actor) -> None:
    """Any poses at all that someone can hold on their feet: stretching, dancing, waving a sheet."""
    for _ in range(actor.rng.integers(2, 7)):
        lean, knees = 90 * actor.rng.random() ** 3, 80 * actor.rng.random() ** 3
        shape = pose(lean + knees / 2, knees, actor.rng.uniform(-20, 170), pitch=lean)
        shape[[Axis.ARMS_APART, Axis.LEGS_APART]] = (100, 25) * actor.rng.random(2) ** 2
        shape[[Axis.ROLL, Axis.TWIST]] = actor.rng.normal(0, (8, 25))
        stance = Stance.LOW if lean + knees / 2 > 35 else Stance.UPRIGHT
        steps, turn = actor.rng.normal(0, 0.2, 2), actor.rng.normal(0, 50)
        actor.move(shape, stance, actor.between(0.4, 1.6), steps[0], steps[1], turn)
    daily.stand_up(actor)


def climb_into_bed(actor: Actor) -> None:
    """Knees first, from the foot."""
    height = actor.rng.uniform(0.35, 0.6)
    actor.furnish(1.25, 2, actor.rng.uniform(0.9, 1.6), height)
    kneeling = pose(85, 95, 85, pitch=78, support=height + 0.4)
    actor.move(kneeling, Stance.LOW, actor.between(0.9, 2), forward=0.7)
    shape = poses.lying(actor, pitch=88, twist=actor.pick((0, -80, 80)), support=height)
    actor.move(shape, Stance.RESTING, actor.between(0.7, 2), forward=0.5)
    floor.stir(actor)


UNTAUGHT = (catch_and_slip, slide_down_wall, tip_off_seat, fidget, climb_into_bed)
