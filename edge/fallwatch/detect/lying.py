"""Remembers a person on the floor for as long as they lie there, however still."""

import math
from collections.abc import Collection

from fallwatch.detect.body import Body
from fallwatch.detect.imprint import Imprint
from fallwatch.features.scene import Scene
from fallwatch.features.tracks import SMALLEST_BODY
from fallwatch.models.body_net import Stance

CHECK_EVERY_TICKS = 5
UPRIGHT_TICKS = 5
STANDING_STILL_TICKS = 35
STUMBLE_TICKS = 30
FORGET_TICKS = 600
ALIKE_SIZE = 0.6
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
        self._imprint, self._first_pixels = imprint, imprint.pixels
        self._place = body.track.x, body.track.y
        self._reach = max(body.track.size / 2, SMALLEST_BODY)
        self._began = self._imprinted_at = self._checked_at = self.down_at = index
        self._had_company = self._has_crouched = False

    def update(self, scene: Scene, bodies: Collection[Body], index: int) -> None:
        if index - self._checked_at < CHECK_EVERY_TICKS:
            return
        self._checked_at = index
        body = self.body
        self._had_company |= any(self._is_company(other) for other in bodies)
        self._has_crouched |= body.stance is Stance.LOW
        still_there, floor_shows = self._imprint.shares(scene)
        if floor_shows > LITTLE and self._follow(scene, index):
            still_there, floor_shows = self._imprint.shares(scene)
        has_left = floor_shows > MOST
        # A stance is only as fresh as the last glimpse, and the bare floor overrules an old one.
        gone = has_left and index - body.seen_at > CHECK_EVERY_TICKS
        if body.stance is Stance.FLOOR and body in bodies and not gone:
            self.is_down, self.down_at = self._confirmed, index
            return
        # After a change of light the floor matches nothing, and only the track can tell.
        seems_up = still_there < LITTLE and body.stance in (Stance.UPRIGHT, Stance.LOW)
        stays = self.is_down and not has_left and not seems_up
        self.is_down = self._confirmed and (still_there > MOST or stays)
        if self.is_down:
            self.down_at = index
        if self._confirmed and still_there > MOST and not self._has_crouched:
            # The body lies as it did, so whoever stands in its track is someone else.
            self._had_company |= body.ticks_in(Stance.UPRIGHT) >= 2 * UPRIGHT_TICKS
        self.has_risen = self._stands(scene, still_there, has_left) and not self._had_company
        self.is_over = self.has_risen or index - self.down_at > FORGET_TICKS

    def _stands(self, scene: Scene, still_there: float, has_left: bool) -> bool:
        body = self.body
        upright = body.ticks_in(Stance.UPRIGHT)
        sprang_up = not self._confirmed and body.stance_since - self._began < STUMBLE_TICKS
        # Sitting up on the floor can pass for standing, but not for long, and not for walking.
        walked = self._is_away(body.track.x, body.track.y)
        lasted = self._checked_at - body.stance_since >= STANDING_STILL_TICKS
        if not (walked or lasted or sprang_up):
            return False
        if upright < (UPRIGHT_TICKS if has_left else 3 * UPRIGHT_TICKS):
            return False
        if has_left or sprang_up:
            return True
        # The floor may not show: they stand on the place, or the fall has shifted a rug.
        # A track that leaps from lying to standing may have been taken over by a visitor.
        most = MOST if self._has_crouched else LITTLE
        return still_there < most and self._imprint.has_same_surroundings(scene)

    def _is_company(self, other: Body) -> bool:
        if other is self.body or other.stood_at < self._began:
            return False
        here, there = self.body.track, other.track
        apart = max(abs(here.x - there.x), abs(here.y - there.y)) > here.size / 2
        walking = there.moved_at >= self._checked_at - CHECK_EVERY_TICKS
        # A small track may be a shadow, so it must do more to count.
        distant = apart and walking and other.ticks_in(Stance.UPRIGHT) >= UPRIGHT_TICKS
        # One that began where they lie is a second track on the same person.
        arrived = self._is_away(*other.came_from) and there.size > ALIKE_SIZE * here.size
        return distant or arrived

    def _is_away(self, x: float, y: float) -> bool:
        return math.dist((x, y), self._place) > self._reach

    def _follow(self, scene: Scene, index: int) -> bool:
        """Takes the imprint again once they lie still after a crawl or a roll."""
        body = self.body
        stayed_down = body.stance is Stance.FLOOR or (body.off_floor_at or 0) < self._imprinted_at
        if not stayed_down or not self._imprinted_at <= body.track.moved_at < body.seen_at:
            return False
        imprint = Imprint(scene, body.track, self._imprint)
        least = LITTLE if body.stance is Stance.FLOOR else MOST
        if not imprint.is_clear or imprint.pixels < least * self._first_pixels:
            return False
        self._imprint, self._imprinted_at = imprint, index
        self._place = body.track.x, body.track.y
        return True
