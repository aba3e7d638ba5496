"""Everyday movements on the feet and knees, above all those that look like falling."""

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis, pose
from fallwatch_export.simulate.poses import (
    ALL_FOURS,
    CROUCHES,
    KNEEL,
    ONE_KNEE,
    STAND,
)


def stand_up(actor: Actor) -> None:
    actor.move(STAND, Stance.UPRIGHT, actor.between(0.6, 2), forward=0.1)


def bend(actor: Actor) -> None:
    depth = actor.rng.uniform(0.5, 1.3)
    knees = actor.rng.uniform(10, 70)
    shape = pose(80 * depth + knees / 2, knees, 100 * depth, pitch=75 * depth, stoop=30)
    actor.move(shape, Stance.LOW, actor.between(0.5, 1.8), forward=-0.1)
    actor.wait(actor.between(0.02, 5))
    stand_up(actor)


def snatch(actor: Actor) -> None:
    """Picks something up in one quick dip."""
    knees = actor.rng.uniform(20, 110)
    shape = pose(85 + knees / 2, knees, 110, pitch=95 - knees / 3, stoop=35)
    actor.move(shape, Stance.LOW, actor.between(0.45, 1), actor.rng.uniform(-0.1, 0.5))
    actor.move(STAND, Stance.UPRIGHT, actor.between(0.5, 1.1))
    actor.wait(actor.between(0.2, 3))


def crouch(actor: Actor) -> None:
    actor.move(actor.pick(CROUCHES), Stance.LOW, actor.between(0.7, 2.2))
    actor.wait(actor.between(0.3, 6))
    if actor.chance(0.25):
        for _ in range(actor.rng.integers(1, 4)):
            actor.move(ALL_FOURS, Stance.LOW, actor.between(0.9, 2), forward=0.25)
        actor.move(ONE_KNEE, Stance.LOW, actor.between(0.8, 1.6))
    stand_up(actor)


def peer_under(actor: Actor) -> None:
    """Down on the knees with the head near the floor, to look under a bed."""
    actor.haste = 1
    actor.move(actor.pick(CROUCHES), Stance.LOW, actor.between(0.9, 1.6))
    peering = pose(135, 120, 110, pitch=90, stoop=20, elbows=80, twist=actor.rng.normal(0, 15))
    actor.move(peering, Stance.LOW, actor.between(1, 2), forward=0.15)
    actor.wait(actor.between(0.5, 5))
    actor.move(KNEEL, Stance.LOW, actor.between(0.8, 1.6))
    stand_up(actor)


def exercise(actor: Actor) -> None:
    for _ in range(actor.rng.integers(1, 5)):
        if actor.chance(0.5):
            actor.move(pose(40, 60, pitch=10), Stance.UPRIGHT, 0.3)
            actor.move(pose(support=actor.rng.uniform(0.95, 1.2)), Stance.UPRIGHT, 0.3)
        else:
            actor.move(pose(arms=actor.rng.uniform(60, 175)), Stance.UPRIGHT, actor.between(0.4, 1))
        actor.move(STAND, Stance.UPRIGHT, actor.between(0.3, 0.8), turn=actor.rng.normal(0, 30))


def search_floor(actor: Actor) -> None:
    """Smoothly down onto hands and knees, for something that was dropped."""
    actor.haste = actor.between(0.8, 1.2)
    hands_first = pose(130, 75, 110, pitch=75, stoop=25)
    way_down = actor.pick((*CROUCHES, hands_first, hands_first))
    actor.move(way_down, Stance.LOW, actor.between(0.8, 1.5), 0.1, steady=True)
    actor.move(ALL_FOURS, Stance.LOW, actor.between(0.6, 1.4), actor.rng.uniform(0, 0.4))
    for _ in range(actor.rng.integers(1, 4)):
        low = pose(125, 115, 100, pitch=actor.rng.uniform(85, 105), stoop=20, elbows=80)
        shape, turn = actor.pick((ALL_FOURS, low)), actor.rng.normal(0, 25)
        actor.move(shape, Stance.LOW, actor.between(0.8, 2), actor.rng.uniform(0, 0.3), turn=turn)
        actor.wait(actor.between(0.1, 3))
    actor.move(actor.pick(CROUCHES), Stance.LOW, actor.between(0.8, 1.6))
    stand_up(actor)


def potter(actor: Actor) -> None:
    """Sweeping, dressing or making a bed: stooped, reaching, and never quite still."""
    for _ in range(actor.rng.integers(2, 6)):
        lean, (forward, side) = actor.rng.uniform(0, 60), actor.rng.normal(0, 0.2, 2)
        shape = pose(1.2 * lean, lean / 3, lean + actor.rng.uniform(0, 80), pitch=lean, stoop=20)
        if actor.chance(0.25):  # a leg lifted into a shoe or trousers
            shape[[Axis.LEFT_HIP, Axis.LEFT_KNEE]] += 70
        stance = Stance.LOW if lean > 35 else Stance.UPRIGHT
        actor.move(shape, stance, actor.between(0.6, 1.8), forward, side, actor.rng.normal(0, 35))
    stand_up(actor)


def stumble(actor: Actor) -> None:
    """And catches themselves."""
    lurch = pose(left_hip=65, right_hip=10, knees=40, arms=70, pitch=actor.rng.uniform(15, 45))
    actor.move(lurch, Stance.UPRIGHT, actor.between(0.3, 0.7), *actor.rng.normal(0.2, 0.3, 2))
    stand_up(actor)


def idle(actor: Actor) -> None:
    actor.wait(actor.between(0.5, 8))


def linger(actor: Actor) -> None:
    """Long enough to become background, so that leaving shows what was behind."""
    actor.wait(actor.between(7, 12), actor.pick((0, 0, 0.1)))
