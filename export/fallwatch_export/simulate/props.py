"""Moving things that are not people, as capsules (ticks, parts, [end, end, radius, shade])."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fallwatch_export.simulate.body import Floats
from fallwatch_export.simulate.room import Camera


def _capsules(parts: list[tuple[Floats, Floats, float]], shade: float) -> Floats:
    rows = [
        np.concatenate([a, b, np.broadcast_to([radius, shade], (len(a), 2))], axis=1)
        for a, b, radius in parts
    ]
    return np.stack(rows, axis=1)


def _floor(camera: Camera, rng: np.random.Generator) -> Floats:
    x, z = camera.spot(rng)
    return np.array([x, 0, z])


def _drop(ticks: int, rng: np.random.Generator, duration: float) -> Floats:
    """From 0 to 1, gathering speed, at a random moment; a column."""
    start = rng.uniform(0.15, 0.7) * ticks
    return np.clip((np.arange(ticks)[:, None] - start) / duration, 0, 1) ** 2


def _level(angle: Floats) -> Floats:
    return np.stack([np.sin(angle), 0 * angle, np.cos(angle)], axis=-1)


UP = np.array([0, 1.0, 0])


def pet(ticks: int, camera: Camera, rng: np.random.Generator) -> Floats:
    """A cat or dog that wanders, jumps down from furniture and lies down."""
    size = rng.uniform(0.3, 0.75)
    time = np.arange(ticks)
    walking = np.repeat(rng.random(ticks) < 0.6, rng.integers(10, 35))[:ticks]
    pace = gaussian_filter1d(walking.astype(float), 2)[:, None]
    jump = _drop(ticks, rng, 4)
    perch = rng.choice([0, 0.5, 0.9]) * (1 - jump)
    ahead = _level(rng.uniform(0, 7) + np.cumsum(pace[:, 0] * rng.normal(0.03, 0.15, ticks)))
    steps = ahead * (rng.uniform(0.03, 0.09) * pace * (perch < 0.01) + 2 * jump * (1 - jump) / 3)
    place = _floor(camera, rng) + np.cumsum(steps, axis=0) + perch * UP
    back = place + UP * size * (0.25 + 0.4 * np.maximum(pace, rng.random()))
    chest, rump = back + ahead * size / 2, back - ahead * size / 2
    wag = _level(np.sin(time) + np.arctan2(ahead[:, 0], ahead[:, 2]))
    parts = [
        (chest, rump, size / 5),
        (chest + size * UP / 5, chest + size * (UP / 4 + ahead / 3), size / 7),
        (rump, rump + size * (UP / 3 - wag / 3), size / 20),
    ]
    for number, hip in enumerate((chest, chest, rump, rump)):
        foot = hip * (1 - UP) + perch * UP
        stride = ahead * pace * size / 4 * np.sin(time + 2 * number)[:, None]
        parts.append((hip, foot + stride, size / 16))
    return _capsules(parts, rng.uniform(0.03, 0.9))


def dropped_thing(ticks: int, camera: Camera, rng: np.random.Generator) -> Floats:
    """A bag, a cushion or a coat off its hook."""
    fallen = _drop(ticks, rng, rng.uniform(4, 7))
    length, along = rng.uniform(0.05, 0.6), _level(rng.uniform(0, 7, 1))
    radius = rng.uniform(0.05, 0.18)
    foot = _floor(camera, rng) + UP * (radius / 2 + rng.uniform(0.4, 1.1) * (1 - fallen))
    tip = foot + length * ((1 - fallen) * UP + fallen * along / 2)
    return _capsules([(foot, tip, radius)], rng.random())


def carried_thing(body: Floats, rng: np.random.Generator, release: int) -> Floats:
    """A bag, a coat or a stick in the hand (the body's last capsule), until tick `release`."""
    hand = body[:, -1, 3:6].copy()
    if release < len(body):
        hand[release:] = hand[release]
        hand[release:, 1] -= 0.05 * np.arange(len(body) - release) ** 2
    radius = float(rng.choice([0.02, 0.1, 0.18]))
    foot = hand - UP * (0.9 if radius < 0.1 else rng.uniform(0.1, 0.5))
    for end in (hand, foot):
        end[:, 1] = np.maximum(end[:, 1], radius / 2)
    return _capsules([(hand, foot, radius)], rng.random())


def toppled_chair(ticks: int, camera: Camera, rng: np.random.Generator) -> Floats:
    tilt, bearing = np.pi / 2 * _drop(ticks, rng, rng.uniform(5, 9)), rng.uniform(0, 7, 1)
    way, across = _level(bearing), 0.2 * _level(bearing + np.pi / 2)
    up, front = np.cos(tilt) * UP + np.sin(tilt) * way, np.sin(tilt) * UP - np.cos(tilt) * way
    base = _floor(camera, rng) + 0 * up
    parts = [(base + 0.75 * up - across, base + 0.75 * up + across, 0.1)]
    for leg in (base - across, base + across):
        parts += [
            (leg, leg + 0.9 * up, 0.025),
            (leg + 0.4 * front, leg + 0.4 * front + 0.45 * up, 0.025),
            (leg + 0.45 * up, leg + 0.4 * front + 0.45 * up, 0.05),
        ]
    return _capsules(parts, rng.random())


def curtain(ticks: int, camera: Camera, rng: np.random.Generator) -> Floats:
    rail, along = _floor(camera, rng) + 2.1 * UP, _level(rng.normal(1.5, 0.5, 1))
    gusts = gaussian_filter1d(rng.normal(size=(ticks, 3)), 5, axis=0) * (1 - UP)
    hang, strength = rng.uniform(1, 2), rng.uniform(0.1, 0.8)
    folds = []
    for fold in range(6):
        top = rail + 0.13 * fold * along + 0 * gusts
        hem = top - hang * UP + strength * np.roll(gusts, fold, axis=0)
        folds.append(_capsules([(top, hem, 0.08)], rng.uniform(0.4, 0.9)))
    return np.concatenate(folds, axis=1)


def door(ticks: int, camera: Camera, rng: np.random.Generator) -> Floats:
    swing = _drop(ticks, rng, rng.uniform(8, 25)) - _drop(ticks, rng, rng.uniform(8, 25))
    along = _level(rng.uniform(0, 7) + 1.5 * swing[:, 0])
    hinge = _floor(camera, rng)
    planks = [hinge + 0.1 * plank * along for plank in range(8)]
    return _capsules([(foot, foot + 2 * UP, 0.06) for foot in planks], rng.random())


PROPS = (pet, pet, pet, dropped_thing, toppled_chair, curtain, door)
