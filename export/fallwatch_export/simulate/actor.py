"""A timeline of poses, written one movement at a time, with what is true at each tick."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.models.body_net import Stance
from fallwatch_export.simulate.body import SHAPE_AXES, Axis, Floats, limbs, pose
from fallwatch_export.simulate.room import Box

BETWEEN = -1  # the stance while it is changing
# How far each angle strays in one unit of restlessness, and from one person's pose to another's.
STRAY = np.array([3, 2, 10, 8, 5, 5, 7, 7, 30, 30, 30, 10, 3], float)
VARIETY = np.array([5, 4, 10, 9, 7, 7, 9, 9, 22, 22, 25, 10, 4], float)


@dataclass(frozen=True)
class Fall:
    start: int
    landed: int


class Actor:
    def __init__(self, rng: np.random.Generator, x: float, z: float) -> None:
        self.rng = rng
        self.now = pose(x=x, z=z, heading=rng.uniform(0, 360))
        self.stance = Stance.UPRIGHT
        self.stoop = rng.choice([0, 5, 25]) * rng.uniform(0.5, 1.3)
        self.haste = 1.0  # how briskly the present movement is made
        self.patience = 0  # how many more times they shift before a stay ends
        self.has_walking_frame = self.in_wheelchair = False
        self.stances: list[int] = []
        self.falls: list[Fall] = []
        self.furniture: list[Box] = []
        self._poses: list[Floats] = []
        self._restlessness: list[float] = []

    @property
    def tick(self) -> int:
        return len(self._poses)

    @property
    def path(self) -> Floats:
        """The place on the floor and the heading, at each tick."""
        return np.array(self._poses)[:, Axis.X :]

    def between(self, low: float, high: float) -> float:
        """A random amount, as likely to be halved as doubled."""
        return low * (high / low) ** self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick[Choice](self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self.rng.integers(len(choices)))]

    def offset(self, forward: float, side: float = 0) -> tuple[float, float]:
        heading = math.radians(self.now[Axis.HEADING])
        sine, cosine = math.sin(heading), math.cos(heading)
        x, z = self.now[Axis.X], self.now[Axis.Z]
        return x + forward * sine + side * cosine, z + forward * cosine - side * sine

    def move(
        self,
        shape: Floats,
        stance: Stance,
        seconds: float,
        forward: float = 0,
        side: float = 0,
        turn: float = 0,
        dropping: bool = False,
        steady: bool = False,
    ) -> None:
        """To a pose: easing in and out, or `dropping` ever faster, or at a `steady` speed."""
        target = shape.copy()
        target[:SHAPE_AXES] += VARIETY * self.rng.normal(size=SHAPE_AXES)
        target[Axis.X], target[Axis.Z] = self.offset(forward, side)
        target[Axis.HEADING] = self.now[Axis.HEADING] + turn
        ticks = max(round(seconds / self.haste * FRAME_RATE), 1)
        time = (np.arange(1, ticks + 1) / ticks)[:, None]
        if dropping:
            progress = time ** self.rng.uniform(1.4, 2.4)
        else:
            progress = time if steady else (1 - np.cos(np.pi * time)) / 2
        # Limbs lead and lag, so that no two movements take quite the same path.
        lead = np.ones(len(Axis))
        lead[:SHAPE_AXES] = np.exp(0.25 * self.rng.normal(size=SHAPE_AXES))
        if dropping:  # gravity speeds the drop, but not the way along the floor
            lead[[Axis.X, Axis.Z]] = self.rng.uniform(0.45, 1)
        stances = np.select(
            [(progress[:, 0] > 0.9) | (stance == self.stance), progress[:, 0] < 0.15],
            [stance, self.stance],
            BETWEEN,
        )
        self._add(self.now + progress**lead * (target - self.now), list(stances), 0.3)
        self.now, self.stance = target, stance

    def wait(self, seconds: float, restlessness: float | None = None) -> None:
        if restlessness is None:
            restlessness = self.pick((0, 0.1, 0.4, 1, 1.5))
        ticks = round(seconds * FRAME_RATE)
        self._add(np.tile(self.now, (ticks, 1)), [self.stance] * ticks, restlessness)

    def walk_to(self, x: float, z: float, halting: bool = True) -> None:
        speed = self.between(0.25, 0.7) if self.has_walking_frame else self.between(0.4, 1.6)
        across, along = x - self.now[Axis.X], z - self.now[Axis.Z]
        ticks = min(max(round(math.hypot(across, along) / speed * FRAME_RATE), 6), 60)
        time = np.arange(1, ticks + 1)
        turn = (math.degrees(math.atan2(across, along)) - self.now[Axis.HEADING] + 180) % 360 - 180
        target = pose(stoop=self.stoop, pitch=self.stoop / 4, hips=self.stoop / 2, knees=5)
        if self.has_walking_frame:
            target[Axis.LEFT_ARM : Axis.ELBOWS] = 35 + self.stoop
        target[Axis.X :] = x, z, self.now[Axis.HEADING] + turn
        poses = self.now + np.minimum(time / 6, 1)[:, None] * (target - self.now)
        from_rest = np.minimum(time, ticks - time) if halting else time
        travelled = np.cumsum(np.minimum((from_rest + 1) / 4, 1))
        for axis, distance in ((Axis.X, across), (Axis.Z, along)):
            poses[:, axis] = self.now[axis] + distance * travelled / travelled[-1]
        effort = (0.4 + speed / 2) * np.minimum(from_rest / 3, 1)
        phase = 2 * np.pi * (0.6 + speed / 4) * time / FRAME_RATE
        for side, sign in enumerate((-1, 1)):
            poses[:, Axis.LEFT_HIP + side] += effort * (5 + 22 * sign * np.sin(phase))
            poses[:, Axis.LEFT_KNEE + side] += effort * 45 * np.maximum(sign * np.cos(phase), 0)
            poses[:, Axis.LEFT_ARM + side] -= effort * 18 * sign * np.sin(phase)
        self._add(poses, [Stance.UPRIGHT] * ticks, 0.3)
        self.now, self.stance = target, Stance.UPRIGHT

    def face_camera(self, spread: float) -> None:
        turn = (180 - self.now[Axis.HEADING] + self.rng.normal(0, spread) + 180) % 360 - 180
        self.move(pose(), Stance.UPRIGHT, self.between(0.3, 1.2), turn=turn)

    def furnish(
        self, forward: float, length: float, width: float, top: float, bottom: float = 0
    ) -> None:
        """Puts a box, `length` along the actor's heading, `forward` of where they are."""
        x, z = self.offset(forward)
        self.furniture.append(Box(x, z, self.now[Axis.HEADING], width, length, bottom, top))

    def perform(self) -> Floats:
        poses = np.array(self._poses)
        wander = self.rng.normal(size=(len(poses), SHAPE_AXES))
        smoothing = self.rng.uniform(2, 6)
        wander = gaussian_filter1d(wander, smoothing, axis=0) * (3.5 * smoothing) ** 0.5
        amount = gaussian_filter1d(np.array(self._restlessness, float), 3)
        poses[:, :SHAPE_AXES] += 0.7 * amount[:, None] * STRAY * wander
        return limbs(gaussian_filter1d(poses, 0.6, axis=0, mode="nearest"), self.rng)

    def _add(self, poses: Floats, stances: list[int], restlessness: float) -> None:
        self._poses.extend(poses)
        self.stances += stances
        self._restlessness += [restlessness] * len(poses)
