"""A jointed human figure. Metres and degrees; y is up and the body faces its own z."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Axis(IntEnum):
    """The columns of a pose."""

    PITCH = 0  # the whole body, forwards
    ROLL = 1  # the whole body, sideways
    TWIST = 2  # about the body's own length
    STOOP = 3
    LEFT_HIP = 4
    RIGHT_HIP = 5
    LEFT_KNEE = 6
    RIGHT_KNEE = 7
    LEFT_ARM = 8
    RIGHT_ARM = 9
    ELBOWS = 10
    ARMS_APART = 11
    LEGS_APART = 12
    SUPPORT = 13  # height of whatever bears the pelvis
    X = 14
    Z = 15
    HEADING = 16


SHAPE_AXES = int(Axis.SUPPORT)
PELVIS_RADIUS = 0.11


def pose(hips: float = 0, knees: float = 0, arms: float = 0, **axes: float) -> Floats:
    angles = np.zeros(len(Axis))
    angles[Axis.LEFT_HIP : Axis.ELBOWS] = np.repeat([hips, knees, arms], 2)
    angles[Axis.ELBOWS], angles[Axis.ARMS_APART], angles[Axis.LEGS_APART] = 15, 8, 3
    for name, value in axes.items():
        angles[Axis[name.upper()]] = value
    return angles


def _turn(points: Floats, degrees: Floats, source: int, target: int) -> Floats:
    """Turns (frames, joints, 3) so that axis `source` moves towards axis `target`."""
    cosine, sine = np.cos(np.radians(degrees))[:, None], np.sin(np.radians(degrees))[:, None]
    turned = points.copy()
    turned[..., source] = cosine * points[..., source] - sine * points[..., target]
    turned[..., target] = sine * points[..., source] + cosine * points[..., target]
    return turned


def _hanging(forward: Floats, outward: Floats | float) -> Floats:
    forward, outward = np.broadcast_arrays(np.radians(forward), np.radians(outward))
    flat = np.cos(outward)
    return np.stack([np.sin(outward), -flat * np.cos(forward), flat * np.sin(forward)], axis=-1)


def limbs(poses: Floats, rng: np.random.Generator) -> Floats:
    """Capsules (frames, limbs, [end, end, radius, shade]) for a body of random build and dress."""
    angle = poses.T
    girth, stature = rng.uniform(0.85, 1.45), rng.uniform(0.88, 1.05)
    shirt, trousers, hair, shoes = rng.uniform(0.12, 1, 4) ** 1.8
    trousers = shirt if rng.random() < 0.25 else trousers
    skin = rng.uniform(0.2, 0.8)
    sleeve, shin = (skin if rng.random() < 0.3 else cloth for cloth in (shirt, trousers))
    thigh = 0.12 if rng.random() < 0.15 else 0.078  # a skirt or a gown

    waist = -0.22 * _hanging(-0.4 * angle[Axis.STOOP], 0)
    neck = waist - 0.27 * _hanging(-angle[Axis.STOOP], 0)
    nod = -_hanging(-1.3 * angle[Axis.STOOP], 0)
    parts = [
        (neck + 0.1 * nod, neck + 0.17 * nod, 0.08, skin),
        (neck + 0.2 * nod - [0, 0, 0.02], neck + 0.16 * nod - [0, 0, 0.03], 0.085, hair),
    ]
    for side, sign in enumerate((-1, 1)):
        across = np.array([sign, 0, 0])
        hip_angle, legs_apart = angle[Axis.LEFT_HIP + side], sign * angle[Axis.LEGS_APART]
        shin_angle = hip_angle - angle[Axis.LEFT_KNEE + side]
        hip = 0 * waist + 0.085 * across
        knee = hip + 0.44 * _hanging(hip_angle, legs_apart)
        ankle = knee + 0.43 * _hanging(shin_angle, legs_apart)
        arm_angle = angle[Axis.LEFT_ARM + side] - angle[Axis.STOOP]
        shoulder = neck + 0.18 * across
        elbow = shoulder + 0.29 * _hanging(arm_angle, sign * angle[Axis.ARMS_APART])
        forearm = _hanging(arm_angle + angle[Axis.ELBOWS], sign * angle[Axis.ARMS_APART] / 2)
        parts += [
            (0.7 * hip, waist + 0.05 * across, 0.11 * girth, shirt),
            (waist + 0.05 * across, neck + 0.07 * across - 0.04 * nod, 0.11 * girth, shirt),
            (hip, knee, thigh * girth, trousers),
            (knee, ankle, 0.056 * girth, shin),
            (ankle, ankle + 0.15 * _hanging(0.6 * shin_angle + 75, 0), 0.042, shoes),
            (shoulder, elbow, 0.05 * girth, shirt),
            (elbow, elbow + 0.33 * forearm, 0.04, sleeve),
        ]
    ends = stature * np.stack([end for part in parts for end in part[:2]], axis=1)
    ends = _turn(ends, angle[Axis.TWIST], 2, 0)
    ends = _turn(ends, angle[Axis.PITCH], 1, 2)
    ends = _turn(ends, angle[Axis.ROLL], 1, 0)
    ends = _turn(ends, angle[Axis.HEADING], 2, 0)
    looks = np.array([part[2:] for part in parts])
    # Resting the lowest limb on the floor makes any pose, and any way between two, stand up.
    grounded = (np.repeat(looks[:, 0], 2) - ends[..., 1]).max(axis=1)
    height = np.maximum(grounded, angle[Axis.SUPPORT] + PELVIS_RADIUS)
    ends += np.stack([angle[Axis.X], height, angle[Axis.Z]], axis=-1)[:, None]
    ends = ends.reshape(len(poses), len(parts), 6)
    return np.concatenate([ends, np.broadcast_to(looks, (*ends.shape[:2], 2))], axis=-1)


def landmarks(capsules: Floats) -> Floats:
    """Where the head, the hips and the feet are, (frames, 3, 3), in what `limbs` gave."""
    head, sides = capsules[:, 0, 3:6], capsules[:, 2:].reshape(len(capsules), 2, -1, 8)
    return np.stack([head, *(sides[:, :, limb, :3].mean(axis=1) for limb in (2, 4))], axis=1)


def shirt_of(capsules: Floats) -> float:
    return float(capsules[0, 2, 7])
