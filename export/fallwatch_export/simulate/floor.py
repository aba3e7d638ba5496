"""Going down to the floor on purpose, staying there, and getting up."""

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis, Floats
from fallwatch_export.simulate.daily import stand_up
from fallwatch_export.simulate.poses import (
    ALL_FOURS,
    CROUCHES,
    FLOOR_SIT,
    FLOOR_SITS,
    lying,
)


def lie_on_floor(actor: Actor) -> None:
    """On purpose: in stages, each under control."""
    flowing = actor.chance(0.45)
    pace = actor.between(0.75, 1.3 if flowing else 1.8) * actor.haste

    def stage(shape: Floats, stance: Stance, forward: float = 0, turn: float = 0) -> None:
        seconds = pace * actor.between(0.9, 1.4)
        actor.move(shape, stance, seconds, forward, turn=turn, steady=flowing)
        actor.wait(0 if flowing else pace * actor.between(0.03, 1), 0.5)

    stage(actor.pick(CROUCHES), Stance.LOW)
    if actor.chance(0.4):
        stage(ALL_FOURS, Stance.LOW, forward=0.2)
        twist = actor.pick((0, 0, -80, 80))
        stage(lying(actor, pitch=88, twist=twist), Stance.FLOOR, forward=0.3)
        return
    stage(actor.pick(FLOOR_SITS), Stance.FLOOR, forward=-0.2, turn=actor.rng.normal(0, 50))
    if actor.chance(0.3):
        stage(FLOOR_SIT, Stance.FLOOR, turn=actor.rng.normal(0, 60))
    if actor.chance(0.85):
        way = {"pitch": -88} if actor.chance(0.7) else {"roll": actor.pick((-85, 85))}
        stage(lying(actor, **way), Stance.FLOOR)


def stir(actor: Actor) -> None:
    """Lying still, turning over, or trying to rise and failing; on the floor or a bed."""
    down = actor.now.copy()
    for _ in range(actor.rng.integers(1, 3) + actor.patience):
        actor.wait(actor.between(1.5, 11))
        if actor.chance(0.3):
            effort = down.copy()
            effort[[Axis.PITCH, Axis.ROLL]] *= actor.rng.uniform(0.3, 0.95)
            effort[Axis.TWIST] += actor.rng.normal(0, 30)
            effort[Axis.LEFT_HIP : Axis.LEFT_KNEE] += 0.8 * abs(down - effort)[Axis.PITCH]
            effort[Axis.LEFT_HIP : Axis.LEFT_ARM] += actor.rng.uniform(0, 30)
            actor.move(effort, actor.stance, actor.between(0.6, 2))
            actor.wait(actor.between(0.05, 4))
            actor.move(down, actor.stance, actor.between(0.4, 2))
        elif actor.chance(0.35) and max(abs(down[[Axis.PITCH, Axis.ROLL]])) > 60:
            down[Axis.TWIST] += actor.pick((-1, 1)) * actor.rng.uniform(40, 110)
            actor.move(down, actor.stance, actor.between(0.6, 2), *actor.rng.normal(0, 0.07, 2))


def get_up(actor: Actor) -> None:
    actor.haste = actor.between(0.7, 1.4)
    if actor.now[Axis.PITCH] > 30:
        actor.move(ALL_FOURS, Stance.LOW, actor.between(0.8, 2.5), forward=-0.2)
    else:
        actor.move(FLOOR_SIT, Stance.FLOOR, actor.between(0.7, 2.5))
    actor.wait(actor.between(0.1, 2))
    shape = actor.pick(CROUCHES)
    actor.move(shape, Stance.LOW, actor.between(0.7, 2.2), turn=actor.rng.normal(0, 40))
    stand_up(actor)


def visit_floor(actor: Actor) -> None:
    lie_on_floor(actor)
    stir(actor)
    get_up(actor)
