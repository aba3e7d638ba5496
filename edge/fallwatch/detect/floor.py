"""Remembers a person on the floor for as long as they lie there, however still."""

import math
from collections.abc import Collection

from fallwatch.detect.body import Body
from fallwatch.detect.imprint import Imprint
from fallwatch.features.scene import Scene
from fallwatch.models.body_net import Stance

CHECK_EVERY_TICKS = 5
UPRIGHT_TICKS = 5
STUMBLE_TICKS = 30
FORGET_TICKS = 600
MOST = 0.5
LITTLE = 0.25


class Lying:
    """One stay on the floor. Doubt keeps it open: only the bare floor, seen again, ends it.

    After a fall, and until the body is seen to stay on the floor, it is not `confirmed`.
    """

    def __init__(self, body: Body, imprint: Imprint, index: int, confirmed: bool) -> None:
        self.body = body
        self.is_down = self._confirmed = confirmed
        self.has_risen = False
        self.is_over = False
        self._imprint = imprint
        self._began = self._imprinted_at = self._checked_at = self.down_at = index
        self._had_company = False

    def update(self, scene: Scene, bodies: Collection[Body], index: int) -> None:
        if index - self._checked_at < CHECK_EVERY_TICKS:
            return
        self._checked_at = index
        body = self.body
        self._had_company |= any(self._is_company(other) for other in bodies)
        still_there, floor_shows = self._imprint.shares(scene)
        has_left = floor_shows > MOST
        # A stance is only as fresh as the last glimpse, and the bare floor overrules an old one.
        gone = has_left and index - body.seen_at > CHECK_EVERY_TICKS
        if body.stance is Stance.FLOOR and body in bodies and not gone:
            self.is_down, self.down_at = self._confirmed, index
            self._follow(scene, index)
            return
        # After a change of light the floor matches nothing, and only the track can tell.
        seems_up = still_there < LITTLE and body.stance in (Stance.UPRIGHT, Stance.LOW)
        stays = self.is_down and not has_left and not seems_up
        self.is_down = self._confirmed and (still_there > MOST or stays)
        if self.is_down:
            self.down_at = index
        upright = body.ticks_in(Stance.UPRIGHT)
        # Someone who stumbles and is up again at once may stand where they went down.
        sprang_up = not self._confirmed and body.stance_since - self._began < STUMBLE_TICKS
        needed = UPRIGHT_TICKS if has_left else 3 * UPRIGHT_TICKS if sprang_up else math.inf
        self.has_risen = upright >= needed and not self._had_company
        self.is_over = self.has_risen or index - self.down_at > FORGET_TICKS

    def _is_company(self, other: Body) -> bool:
        here, there = self.body.track, other.track
        apart = max(abs(here.x - there.x), abs(here.y - there.y)) > here.size / 2
        walking = there.moved_at >= self._checked_at - CHECK_EVERY_TICKS
        return apart and walking and other.ticks_in(Stance.UPRIGHT) >= UPRIGHT_TICKS

    def _follow(self, scene: Scene, index: int) -> None:
        """Takes the imprint again once someone who has crawled or rolled away lies still."""
        moved_at = self.body.track.moved_at
        if self._imprinted_at < moved_at < index:
            self._imprinted_at = index
            if self._imprint.shares(scene)[0] < LITTLE:
                imprint = Imprint(scene, self.body.track)
                self._imprint = imprint if imprint.is_clear else self._imprint
