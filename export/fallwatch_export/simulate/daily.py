"""Everyday movements, above all those that look like falling."""

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis, Floats, pose

STAND = pose()
SQUAT = pose(pitch=30, hips=125, knees=135, stoop=15, arms=65)
ONE_KNEE = pose(pitch=20, left_hip=115, right_hip=25, knees=95, stoop=30, arms=60)
KNEEL = pose(pitch=8, hips=35, knees=120, arms=20)
ALL_FOURS = pose(pitch=78, hips=85, knees=95, arms=85, elbows=5)
FLOOR_SIT = pose(pitch=-15, hips=85, knees=35, stoop=20, arms=-10)
HUGGING_KNEES = pose(pitch=-20, hips=115, knees=100, stoop=30, arms=20)
WHEELCHAIR_SEAT = 0.48


def lying(actor: Actor, **axes: float) -> Floats:
    """Flat out or curled up; `axes` say which way."""
    curl = actor.rng.uniform(0, 1) ** 2
    prone = axes.get("pitch", 0) > 0 and abs(axes.get("twist", 0)) < 45
    arms = actor.rng.uniform(120, 170) if prone and actor.chance(0.5) else 10
    hips = 0 if prone else 55 * curl
    return pose(hips, 100 * curl, arms, arms_apart=actor.rng.uniform(5, 50), **axes)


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
    actor.move(shape, Stance.LOW, actor.between(0.5, 1), actor.rng.uniform(-0.1, 0.4))
    actor.move(STAND, Stance.UPRIGHT, actor.between(0.5, 1.1))
    actor.wait(actor.between(0.2, 3))


def crouch(actor: Actor) -> None:
    shape = (SQUAT, SQUAT, ONE_KNEE, KNEEL)[actor.rng.integers(4)]
    actor.move(shape, Stance.LOW, actor.between(0.7, 2.2))
    actor.wait(actor.between(0.3, 6))
    if actor.chance(0.25):
        for _ in range(actor.rng.integers(1, 4)):
            actor.move(ALL_FOURS, Stance.LOW, actor.between(0.9, 2), forward=0.25)
        actor.move(ONE_KNEE, Stance.LOW, actor.between(0.8, 1.6))
    stand_up(actor)


def peer_under(actor: Actor) -> None:
    """Down on the knees with the head near the floor, to look under a bed."""
    actor.haste = 1
    actor.move((SQUAT, ONE_KNEE)[actor.rng.integers(2)], Stance.LOW, actor.between(0.9, 1.6))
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


def seated(actor: Actor, height: float) -> Floats:
    lean = actor.rng.uniform(-30, 10)
    return pose(88 + lean, actor.rng.uniform(50, 95), 25, pitch=lean, support=height, elbows=55)


def sit_down(actor: Actor, bed: bool = False) -> float:
    """On a chair, sofa or bed that is put there for it; returns the seat's height."""
    if actor.in_wheelchair:
        return WHEELCHAIR_SEAT
    actor.move(STAND, Stance.UPRIGHT, actor.between(0.3, 1.2), turn=actor.rng.uniform(-180, 180))
    height = actor.rng.uniform(0.4, 0.6) if bed else actor.rng.uniform(0.33, 0.5)
    if bed:
        depth = actor.rng.uniform(0.8, 1.5)
        actor.furnish(-0.15 - depth / 2, depth, 2.1, height)
    else:
        width = actor.rng.choice([0.45, 0.45, 0.8, 1.8])
        actor.furnish(-0.42, 0.45, width, height, 0 if width > 0.5 else height - 0.08)
        actor.furnish(-0.7, 0.08, width, height + 0.42, height)
    seconds = actor.between(0.7, 2.5)
    halfway = pose(75, 65, 40, pitch=actor.rng.uniform(15, 45), stoop=15)
    actor.move(halfway, Stance.LOW, 0.55 * seconds, forward=-0.2, dropping=actor.chance(0.5))
    actor.move(seated(actor, height), Stance.LOW, 0.45 * seconds, forward=-0.2)
    return height


def leave_seat(actor: Actor) -> None:
    actor.move(pose(100, 80, 40, pitch=40, stoop=15), Stance.LOW, actor.between(0.5, 1.5), 0.2)
    stand_up(actor)


def sit(actor: Actor) -> None:
    height = sit_down(actor)
    actor.wait(actor.between(1, 12))
    if actor.chance(0.4):
        _reach_shoe(actor, height)
    leave_seat(actor)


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
    actor.wait(actor.between(0.1, 3))
    way, seconds = actor.rng.choice([-1, 1]), actor.between(1, 3.5)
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
    actor.wait(actor.between(2, 10))
    turn = heading - actor.now[Axis.HEADING]
    actor.move(seated(actor, height), Stance.LOW, actor.between(1, 3), turn=turn)
    actor.wait(actor.between(0.1, 2))
    leave_seat(actor)


def lie_on_floor(actor: Actor) -> None:
    """On purpose: in stages, each under control."""
    flowing = actor.chance(0.45)
    pace = actor.between(0.75, 1.3 if flowing else 1.8) * actor.haste

    def stage(shape: Floats, stance: Stance, forward: float = 0, turn: float = 0) -> None:
        seconds = pace * actor.between(0.9, 1.4)
        actor.move(shape, stance, seconds, forward, turn=turn, steady=flowing)
        actor.wait(0 if flowing else pace * actor.between(0.03, 1), 0.5)

    stage((SQUAT, SQUAT, ONE_KNEE, KNEEL)[actor.rng.integers(4)], Stance.LOW)
    if actor.chance(0.4):
        stage(ALL_FOURS, Stance.LOW, forward=0.2)
        twist = actor.rng.choice([0, 0, -80, 80])
        stage(lying(actor, pitch=88, twist=twist), Stance.FLOOR, forward=0.3)
        return
    sitting = FLOOR_SIT if actor.chance(0.5) else HUGGING_KNEES
    stage(sitting, Stance.FLOOR, forward=-0.2, turn=actor.rng.normal(0, 50))
    if actor.chance(0.3):
        stage(FLOOR_SIT, Stance.FLOOR, turn=actor.rng.normal(0, 60))
    if actor.chance(0.9):
        way = {"pitch": -88} if actor.chance(0.7) else {"roll": actor.rng.choice([-85, 85])}
        stage(lying(actor, **way), Stance.FLOOR)


def stay_down(actor: Actor) -> None:
    """Still, stirring, or trying to rise and failing."""
    for _ in range(actor.rng.integers(1, 3)):
        actor.wait(actor.between(1.5, 8))
        if actor.chance(0.3):
            down, effort = actor.now.copy(), actor.now.copy()
            effort[[Axis.PITCH, Axis.ROLL]] *= actor.rng.uniform(0.6, 0.95)
            effort[Axis.TWIST] += actor.rng.normal(0, 40)
            effort[Axis.LEFT_HIP : Axis.LEFT_ARM] += actor.rng.uniform(10, 50)
            actor.move(effort, Stance.FLOOR, actor.between(0.8, 2))
            actor.move(down, Stance.FLOOR, actor.between(0.5, 2))


def get_up(actor: Actor) -> None:
    actor.haste = actor.between(0.7, 1.4)
    if actor.now[Axis.PITCH] > 30:
        actor.move(ALL_FOURS, Stance.LOW, actor.between(0.8, 2.5), forward=-0.2)
    else:
        actor.move(FLOOR_SIT, Stance.FLOOR, actor.between(0.7, 2.5))
    actor.wait(actor.between(0.1, 2))
    shape = (SQUAT, ONE_KNEE, KNEEL)[actor.rng.integers(3)]
    actor.move(shape, Stance.LOW, actor.between(0.7, 2.2), turn=actor.rng.normal(0, 40))
    stand_up(actor)


def visit_floor(actor: Actor) -> None:
    lie_on_floor(actor)
    stay_down(actor)
    get_up(actor)


def idle(actor: Actor) -> None:
    actor.wait(actor.between(0.5, 8))


ACTIVITIES = (
    *(bend, bend, snatch, snatch, crouch, crouch, peer_under, exercise, idle),
    *(sit, sit, sit, rest, rest, visit_floor, visit_floor, visit_floor),
)
