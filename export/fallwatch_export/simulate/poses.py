"""The poses that movements pass through."""

from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Floats, pose

STAND = pose()
SQUAT = pose(pitch=30, hips=125, knees=135, stoop=15, arms=65)
ONE_KNEE = pose(pitch=20, left_hip=115, right_hip=25, knees=95, stoop=30, arms=60)
KNEEL = pose(pitch=8, hips=35, knees=120, arms=20)
ALL_FOURS = pose(pitch=78, hips=85, knees=95, arms=85, elbows=5)
FLOOR_SIT = pose(pitch=-15, hips=85, knees=35, stoop=20, arms=-10)
HUGGING_KNEES = pose(pitch=-20, hips=115, knees=100, stoop=30, arms=20)
CROSS_LEGGED = pose(pitch=5, hips=100, knees=130, stoop=20, arms=30, legs_apart=30)
CROUCHES = (SQUAT, SQUAT, ONE_KNEE, KNEEL)
FLOOR_SITS = (FLOOR_SIT, FLOOR_SIT, HUGGING_KNEES, HUGGING_KNEES, CROSS_LEGGED)


def lying(actor: Actor, **axes: float) -> Floats:
    """Flat out or curled up; `axes` say which way."""
    curl = actor.rng.uniform(0, 1) ** 2
    prone = axes.get("pitch", 0) > 0 and abs(axes.get("twist", 0)) < 45
    arms = actor.rng.uniform(120, 170) if prone and actor.chance(0.5) else 10
    hips = 0 if prone else 55 * curl
    return pose(hips, 100 * curl, arms, arms_apart=actor.rng.uniform(5, 50), **axes)


def seated(actor: Actor, height: float) -> Floats:
    lean = actor.rng.uniform(-30, 10)
    return pose(88 + lean, actor.rng.uniform(50, 95), 25, pitch=lean, support=height, elbows=55)
