"""A jointed figure that walks in and topples. Lengths are in body heights, with y upwards."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ENTERS_AT, STOPS_AT, TOPPLES_AT, LANDS_AT = 2.0, 6.0, 6.5, 7.3
STRIDES_PER_SECOND = 0.9
WALKED = 1.45
THIGH = SHIN = 0.25
TRUNK, UPPER_ARM, FOREARM = 0.29, 0.17, 0.18

Point = NDArray[np.float64]


@dataclass(frozen=True)
class Limb:
    start: Point
    end: Point
    thickness: float
    cloth: str


def _ease(time: float, start: float, end: float) -> float:
    return min(max((time - start) / (end - start), 0.0), 1.0)


def _reach(origin: Point, length: float, angle: float) -> Point:
    """`angle` is from straight down, towards the way the figure faces."""
    return origin + length * np.array([math.sin(angle), -math.cos(angle)])


def limbs_at(time: float) -> list[Limb]:
    """From back to front. x is from the spot where the figure stops, y from the floor."""
    fall = _ease(time, TOPPLES_AT, LANDS_AT)
    lean = math.radians(86) * fall**2  # it gathers speed, as a falling post does
    buckle = 0.55 * math.sin(math.pi * fall) + 0.25 * fall
    stride = math.sin(2 * math.pi * STRIDES_PER_SECOND * (time - ENTERS_AT))
    swing = 0.42 * stride * (1 - _ease(time, STOPS_AT - 0.4, STOPS_AT))
    hip = np.array([0.0, 0.04 + (THIGH + SHIN) * math.cos(max(abs(swing), buckle))])
    shoulder = _reach(hip, TRUNK, math.pi - 0.3 * buckle)

    def side(sign: int) -> list[Limb]:
        knee = _reach(hip, THIGH, sign * (swing + 0.12 * fall) + buckle)
        ankle = _reach(knee, SHIN, sign * swing - 0.5 * max(-sign * swing, 0) - buckle)
        arm = -0.8 * sign * swing + fall * (1.7 + 0.9 * sign)
        elbow = _reach(shoulder, UPPER_ARM, arm)
        return [
            Limb(hip, knee, 0.11, "trousers"),
            Limb(knee, ankle, 0.08, "trousers"),
            Limb(ankle, ankle + np.array([0.07, -0.015]), 0.05, "dark"),
            Limb(shoulder, elbow, 0.065, "shirt"),
            Limb(elbow, _reach(elbow, FOREARM, arm + 0.35), 0.05, "skin"),
        ]

    up = (shoulder - hip) / TRUNK
    body = [
        Limb(hip + 0.03 * up, shoulder - 0.04 * up, 0.19, "shirt"),
        Limb(shoulder + 0.105 * up, shoulder + 0.125 * up, 0.115, "dark"),
        Limb(shoulder + 0.08 * up + [0.012, 0], shoulder + 0.1 * up + [0.012, 0], 0.095, "skin"),
    ]
    turn = np.array([[math.cos(lean), math.sin(lean)], [-math.sin(lean), math.cos(lean)]])
    shift = np.array([WALKED * (_ease(time, ENTERS_AT, STOPS_AT) - 1) - 0.2 * fall**2, 0.03 * fall])

    def place(point: Point) -> Point:
        return np.maximum(turn @ point + shift, [-math.inf, 0.0])

    return [
        Limb(place(limb.start), place(limb.end), limb.thickness, limb.cloth)
        for limb in (*side(-1), *body, *side(1))
    ]
