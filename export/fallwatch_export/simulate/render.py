"""Paints capsules and their shadows into a room's picture."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from fallwatch_export.simulate.body import Floats
from fallwatch_export.simulate.room import NEAREST, TEXTURE_SIDE, Camera, texture

Plane = NDArray[np.float32]
Axis = tuple[float, float, float, float, float]


def _flatten(capsules: Floats, camera: Camera) -> Floats:
    """To (ticks, parts, [column, row, depth] twice, radius in metres, shade)."""
    ends = [camera.project(capsules[..., start : start + 3]) for start in (0, 3)]
    return np.concatenate([*ends, capsules[..., 6:]], axis=-1)


def _cast(capsules: Floats, rng: np.random.Generator) -> Floats:
    """The capsules' shadows on the floor, in a shiny floor, or on a wall behind them."""
    shadows = capsules.copy()
    slant, kind = rng.normal(0, rng.choice([0.3, 0.5, 1]), 2), rng.random()
    blur = rng.choice([0.06, 0.12, 0.3])
    for end in (0, 3):
        height = capsules[..., end + 1]
        if kind < 0.6:
            shadows[..., [end, end + 2]] += height[..., None] * slant
            shadows[..., end + 1] = 0
        elif kind < 0.75:
            shadows[..., end + 1] = -0.7 * height
        else:
            shadows[..., end] += slant[0] * (0.4 + 0.3 * height)
            shadows[..., end + 2] += 0.5
    shadows[..., 6] = np.where(capsules[..., 6] < 0.055, 0, capsules[..., 6] + blur)
    return shadows


def render(
    room: Plane,
    depth: Plane,
    capsules: Floats,
    owners: NDArray[np.int64],
    camera: Camera,
    rng: np.random.Generator,
) -> tuple[Plane, Floats]:
    """Paints over `room`, which has a picture for each tick.

    Also returns, for each tick and owner, the box of what shows and its share of the whole.
    """
    sightings = np.zeros((len(capsules), owners.max() + 1, 6))
    sightings[..., :2] = np.inf
    cloth = texture(rng) * np.float32(rng.uniform(0.1, 0.65) ** 2)
    for _ in range(rng.integers(1, 3)):
        _shade(room, _flatten(_cast(capsules, rng), camera), camera.focal, 0.7 * rng.random() ** 2)
    _paint(room, depth, _flatten(capsules, camera), camera.focal, cloth, owners, sightings)
    sightings[..., 4] /= np.maximum(sightings[..., 5], 1)
    return room, sightings[..., :5]


@numba.njit(cache=True, fastmath=True, inline="always")
def _axis(part: Floats) -> Axis:
    """As plain numbers, which the loops over pixels need not read from memory again."""
    across, down = part[3] - part[0], part[4] - part[1]
    return part[0], part[1], across, down, 1 / (across**2 + down**2 + 1e-6)


@numba.njit(cache=True, fastmath=True, inline="always")
def _nearest(axis: Axis, x: float, y: float) -> tuple[float, float, float]:
    """How far along the capsule a pixel lies, its distance from the axis, and on which side."""
    left, top, across, down, per_square = axis
    dx, dy = x - left, y - top
    along = min(max((dx * across + dy * down) * per_square, 0.0), 1.0)
    distance = math.sqrt((dx - along * across) ** 2 + (dy - along * down) ** 2)
    return along, distance, math.copysign(1.0, dx * down - dy * across)


@numba.njit(cache=True, inline="always")
def _span(a: float, b: float, reach: float, length: int) -> range:
    return range(max(int(min(a, b) - reach), 0), min(int(max(a, b) + reach) + 2, length))


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _shade(pictures: Plane, parts: Floats, focal: float, strength: float) -> None:
    height, width = pictures.shape[1:]
    for tick in range(len(pictures)):
        shadow = np.zeros((height, width), np.float32)
        for part in parts[tick]:
            if min(part[2], part[5]) < 2 * NEAREST or not part[6]:
                continue
            radius, axis = 2 * focal * part[6] / (part[2] + part[5]), _axis(part)
            columns = _span(part[0], part[3], radius, width)
            for y in _span(part[1], part[4], radius, height):
                row = shadow[y, columns.start : max(columns.stop, 0)]
                for x in range(len(row)):  # from 0, or it is not vectorised
                    distance = _nearest(axis, columns.start + x, y)[1]
                    row[x] = max(row[x], np.float32(1 - distance / radius))
        for y in range(height):
            for x in range(width):
                pictures[tick, y, x] *= 1 - strength * min(1.6 * shadow[y, x], 1)


@numba.njit(cache=True, fastmath={"arcp", "contract", "nsz", "reassoc"}, error_model="numpy")
def _paint(
    pictures: Plane,
    depth: Plane,
    parts: Floats,
    focal: float,
    cloth: Plane,
    owners: NDArray[np.int64],
    sightings: Floats,
) -> None:
    height, width = depth.shape
    for tick in range(len(pictures)):
        for number in np.argsort(-parts[tick, :, 2] - parts[tick, :, 5]):
            part, seen = parts[tick, number], sightings[tick, owners[number]]
            radius = 2 * focal * part[6] / max(part[2] + part[5], 2 * NEAREST)
            length = math.hypot(part[3] - part[0], part[4] - part[1])
            seen[5] += radius * (2 * length + math.pi * radius)
            if min(part[2], part[5]) < NEAREST:
                continue
            axis = _axis(part)
            for y in _span(part[1], part[4], radius, height):
                for x in _span(part[0], part[3], radius, width):
                    along, distance, side = _nearest(axis, x, y)
                    cover = min(radius + 0.5 - distance, 1.0)
                    # The allowance keeps a body from sinking into what it rests on.
                    if cover <= 0 or part[2] + along * (part[5] - part[2]) - 0.3 > depth[y, x]:
                        continue
                    off = side * min(distance / radius, 1.0)
                    row = (int(10 * along) + 11 * number) % TEXTURE_SIDE
                    light = 1 - 0.25 * off**2 + 0.1 * off + cloth[row, int(3 * off + 9)]
                    pictures[tick, y, x] += cover * (part[7] * light - pictures[tick, y, x])
                    seen[0], seen[1] = min(seen[0], x), min(seen[1], y)
                    seen[2], seen[3] = max(seen[2], x), max(seen[3], y)
                    seen[4] += cover
