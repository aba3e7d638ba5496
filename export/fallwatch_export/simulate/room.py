"""A camera, and a still picture of a furnished room with the depth of each pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import picture_size
from fallwatch_export.simulate.body import Floats

TEXTURE_SIDE = 128
NEAREST = 0.3


@dataclass(frozen=True)
class Box:
    x: float
    z: float
    heading: float
    width: float
    length: float
    bottom: float
    top: float


class Camera:
    """Above the origin and looking along z: on a shelf or under the ceiling, wide or narrow."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.width, self.height = picture_size(*((4, 3), (4, 3), (16, 9))[rng.integers(3)])
        self.field = math.radians(rng.uniform(50, 105))
        self.focal = self.width / 2 / math.tan(self.field / 2)
        self.place = np.array([0, rng.uniform(0.7, 2.8), 0])
        self.range = rng.uniform(2.3, 5) * (self.focal / 110) ** 0.4
        pitch = math.atan2(self.place[1] - rng.uniform(0.2, 1.45), self.range)
        roll = rng.normal(0, 0.06)
        forward = np.array([0, -math.sin(pitch), math.cos(pitch)])
        right, down = np.array([1, 0, 0]), np.array([0, -math.cos(pitch), -math.sin(pitch)])
        cosine, sine = math.cos(roll), math.sin(roll)
        self.axes = np.stack([cosine * right + sine * down, cosine * down - sine * right, forward])

    def spot(self, rng: np.random.Generator, in_view: bool = True) -> tuple[float, float]:
        """A place on the floor; if not `in_view`, to one side of the picture or beneath it."""
        distance = self.range * rng.uniform(0.5, 1.45)
        half = math.tan(self.field / 2) * distance
        if in_view:
            return 0.7 * rng.uniform(-half, half), distance
        if rng.random() < 0.4:
            return rng.choice([-1, 1]) * rng.uniform(0.6, 1.2), 0.1
        return rng.choice([-1, 1]) * (1.15 * half + 0.6), distance

    def route(self, rng: np.random.Generator, head_on: float) -> list[tuple[float, float]]:
        """To a spot; with the chance `head_on`, from beyond it, where a body is hardest to read."""
        x, z = self.spot(rng)
        return [(1.25 * x, 1.25 * z), (x, z)] if rng.random() < head_on else [(x, z)]

    def project(self, points: Floats) -> Floats:
        """World points to (column, row, depth)."""
        seen = (points - self.place) @ self.axes.T
        scale = self.focal / np.maximum(seen[..., 2:], NEAREST)
        seen[..., :2] = seen[..., :2] * scale + [self.width / 2, self.height / 2]
        return seen

    def rays(self) -> Floats:
        rows, columns = np.indices((self.height, self.width)) + 0.5
        ahead = np.full(rows.shape, self.focal)
        pixels = np.stack([columns - self.width / 2, rows - self.height / 2, ahead], axis=-1)
        return pixels @ self.axes / self.focal


def texture(rng: np.random.Generator) -> NDArray[np.float32]:
    """A square of blotches and edges, with mean near 0 and deviation near 1."""
    side = TEXTURE_SIDE
    blotches = cv2.resize(rng.standard_normal((side // 4, side // 4), np.float32), (side, side))
    edges = np.zeros((side, side), np.float32)
    for _ in range(rng.integers(5, 60)):
        left, top = rng.integers(side, size=2)
        across, down = (side * rng.random(2) ** 3).astype(int) + 1
        edges[top : top + down, left : left + across] = rng.normal(0, 1.3)
    return (edges + rng.uniform(0.1, 0.8) * blotches).astype(np.float32)


def clutter(camera: Camera, rng: np.random.Generator) -> list[Box]:
    """Tables, sofas and mats, some of which hide the person."""
    boxes = []
    for _ in range(rng.integers(0, 5)):
        top = float(rng.choice([0.02, 0.06, 0.45, 0.75, 0.9, 1.3]))
        bottom = top - 0.06 if rng.random() < 0.5 and top > 0.4 else 0
        width, length = rng.uniform(0.2, 1.5), rng.uniform(0.2, 0.9)
        boxes.append(Box(*camera.spot(rng), rng.uniform(0, 180), width, length, bottom, top))
    return boxes


def photograph(
    camera: Camera, boxes: Sequence[Box], shades: Sequence[float], rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Shades from 0 to 1, and depths. The first boxes take the `shades` given."""
    rays = camera.rays()
    wall = 1.5 * camera.range + 1.2
    to_floor = camera.place[1] / np.maximum(-rays[..., 1], 1e-6)
    depth = np.minimum(to_floor, wall / np.maximum(rays[..., 2], 1e-6))
    surface = (depth < to_floor).astype(int)
    for number, box in enumerate(boxes, start=2):
        sine, cosine = math.sin(math.radians(box.heading)), math.cos(math.radians(box.heading))
        turn = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
        origin = (camera.place - [box.x, (box.top + box.bottom) / 2, box.z]) @ turn
        half = np.array([box.width, box.top - box.bottom, box.length]) / 2
        inverse = 1 / (np.tensordot(turn.T, rays, (1, 2)) + 1e-9)
        centre, reach = -origin[:, None, None] * inverse, half[:, None, None] * abs(inverse)
        enters, leaves = (centre - reach).max(axis=0), (centre + reach).min(axis=0)
        hit = (enters < leaves) & (enters > NEAREST) & (enters < depth)
        depth[hit], surface[hit] = enters[hit], number
    x, y, z = np.moveaxis(camera.place + rays * depth[..., None], -1, 0)
    surfaces = len(boxes) + 2
    grain = rng.uniform(6, 25, surfaces)[surface]
    spots = [(grain * along).astype(int) % TEXTURE_SIDE for along in (y + z, x + 0.3 * z)]
    pattern = (rng.uniform(0.15, 0.7, surfaces) ** 2)[surface] * texture(rng)[spots[0], spots[1]]
    paints = rng.uniform(0.1, 0.85, surfaces)
    paints[2 : 2 + len(shades)] = shades
    shade = paints[surface] * np.exp(pattern)
    shade = cv2.GaussianBlur(np.clip(shade, 0.02, 1).astype(np.float32), (3, 3), 0.6)
    return np.asarray(shade, np.float32), depth.astype(np.float32)
