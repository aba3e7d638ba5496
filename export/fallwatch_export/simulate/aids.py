"""Walking frames and wheelchairs, which move with their user until the user falls."""

import numpy as np

from fallwatch.models.body_net import Stance
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Floats

# Rods on one side, mirrored for the other: two ends (across, up, forward) and a radius.
WALKING_FRAME = [
    ((0.27, 0.85, 0.25), (0.27, 0, 0.2), 0.025),
    ((0.27, 0.85, 0.25), (0.25, 0, 0.75), 0.025),
    ((0.25, 0.55, 0.5), (0, 0.55, 0.5), 0.08),
]
WHEELCHAIR = [
    ((0.3, 0.3, -0.2), (0.3, 0.3, 0.05), 0.16),
    ((0.12, 0.55, -0.28), (0.12, 0.85, -0.33), 0.1),
    ((0.28, 0.68, -0.25), (0.28, 0.68, 0.2), 0.03),
    ((0.2, 0.45, 0.3), (0.2, 0.08, 0.5), 0.03),
]


def aid(actor: Actor) -> Floats:
    """Capsules for each tick of the actor's timeline."""
    ticks, path = np.arange(actor.tick), actor.path
    let_go = actor.falls[0].start if actor.falls else actor.tick
    held = (ticks < let_go) & (actor.in_wheelchair | (np.array(actor.stances) == Stance.UPRIGHT))
    x, z, heading = path[np.maximum.accumulate(ticks * held)].T[..., None, None]
    rolled = actor.rng.normal(0, 0.4) * np.clip((ticks - let_go) / 15, 0, 1)[:, None, None]
    rods = WHEELCHAIR if actor.in_wheelchair else WALKING_FRAME
    ends = np.array([rod[:2] for rod in rods])
    across, up, forward = np.moveaxis(np.concatenate([ends, ends * [-1, 1, 1]]), -1, 0)
    sine, cosine, forward = (
        np.sin(np.radians(heading)),
        np.cos(np.radians(heading)),
        forward + rolled,
    )
    points = x + forward * sine + across * cosine, up, z + forward * cosine - across * sine
    placed = np.stack(np.broadcast_arrays(*points), axis=-1).reshape(len(ticks), -1, 6)
    shade = actor.rng.uniform(0.05, 0.5)
    looks = np.broadcast_to([(rod[2], shade) for rod in 2 * rods], (*placed.shape[:2], 2))
    return np.concatenate([placed, looks], axis=-1)
