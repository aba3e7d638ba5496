"""The part that watches: falls, and whether someone is on the floor."""

import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, Picture
from fallwatch.detect.body import FLOOR_TICKS, LONGEST_FALL_TICKS, Body
from fallwatch.detect.clock import Tick
from fallwatch.detect.events import FALL, GOT_UP, ON_FLOOR, Event, Posture
from fallwatch.detect.floor import Floor
from fallwatch.detect.gap import GAP_TICKS, Gap
from fallwatch.detect.imprint import Imprint
from fallwatch.detect.lying import Lying
from fallwatch.detect.repose import Repose
from fallwatch.detect.sensitivity import ODDS_OF, Sensitivity
from fallwatch.detect.spotting import logistic
from fallwatch.detect.view import View
from fallwatch.detect.zones import Zone
from fallwatch.features.tracks import Track, Tracker
from fallwatch.models.body_net import BodyNet, Stance
from fallwatch.models.tables import Tables
from fallwatch.senses import Sense

# A picture that is lost while someone is going down is itself a sign of a fall.
LOST_ODDS = 2.5
REARM_ODDS = -2.0
AFTER_BED_TICKS = 10 * FRAME_RATE
POSTURES = {Stance.UPRIGHT: Posture.UPRIGHT, Stance.LOW: Posture.LOW, Stance.RESTING: Posture.LOW}


class WatchingSpec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    memory_width: Annotated[int, msgspec.Meta(ge=1, le=4096)]
    fall_threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    decide_ticks: Annotated[int, msgspec.Meta(ge=1, le=30)]

    @property
    def labels(self) -> tuple[str, ...]:
        return FALL, ON_FLOOR, GOT_UP

    @property
    def senses(self) -> tuple[Sense, ...]:
        return ("video",)


class Watching:
    def __init__(
        self,
        spec: WatchingSpec,
        tables: Tables,
        zones: Sequence[Zone] = (),
        sensitivity: Sensitivity = "normal",
        usual_view: bytes | None = None,
    ) -> None:
        self._spec = spec
        self._net = BodyNet(tables, spec.memory_width)
        self._threshold = math.log(spec.fall_threshold / (1 - spec.fall_threshold))
        self._bias = ODDS_OF[sensitivity]
        self._zones = zones
        self.view = View(usual_view)
        self._tracker: Tracker | None = None
        self._bodies: dict[Track, Body] = {}
        self._floor, self._repose = Floor(), Repose()
        self._index = 0
        self._gap: Gap | None = None  # the last gap in the pictures, if someone was up before it
        self._last_fall: Event | None = None
        self.heard_odds = 0.0  # added to the log odds of a fall
        self.person_moved_at: int | None = None

    @property
    def outline(self) -> NDArray[np.bool_] | None:
        return self._tracker.scene.moving if self._tracker else None

    @property
    def fall_chance(self) -> float:
        seen = [body for body in self._bodies.values() if self._index - body.seen_at <= GAP_TICKS]
        chance = logistic(max((body.fall_odds() for body in seen), default=-math.inf))
        fall = self._last_fall  # which the net's own odds may not show
        if fall and self._index - fall.emitted * FRAME_RATE < self._spec.decide_ticks:
            return max(chance, fall.score)
        return chance

    @property
    def posture(self) -> Posture:
        if self._floor.is_occupied:
            return Posture.ON_FLOOR
        people = [body for body in self._bodies.values() if body.stance is not Stance.NOBODY]
        latest = max(people, key=lambda body: body.track.moved_at, default=None)
        if latest is None or latest.stance is None:
            return Posture.UNKNOWN
        return POSTURES.get(latest.stance, Posture.UNKNOWN)

    def step(self, tick: Tick) -> list[Event]:
        index = self._index = tick.index
        if tick.picture is None:
            # The fall itself may have taken the lamp or the camera with it.
            just_lost = self._tracker is not None and index - self._tracker.looked_at == GAP_TICKS
            return self._conclude(lost=True) if just_lost else []
        tracker = self._tracker_for(tick.picture)
        last_look = tracker.looked_at
        glimpses = tracker.push(index, tick.picture)
        if index - last_look > GAP_TICKS and self.posture in (Posture.UPRIGHT, Posture.LOW):
            self._gap = Gap(last_look, index)
        events = []
        for glimpse in glimpses:
            track = glimpse.track
            if track not in self._bodies:
                self._bodies = {t: b for t, b in self._bodies.items() if t in tracker.tracks}
                self._bodies[track] = Body(track, self._net, index, self._spec.decide_ticks)
            body = self._bodies[track]
            body.look(glimpse, index, index - last_look)
            if track.moved_at == index and body.stance not in (None, Stance.NOBODY):
                self.person_moved_at = index
            unseen = self._gap is not None and self._gap.may_hide_fall(body)
            odds = body.fall_odds()
            events += self._judge_fall(tracker, body, odds, unseen)
            self._repose.note(body, odds)
            if self._zones and body.stance in (Stance.FLOOR, Stance.RESTING):
                height, width = tracker.scene.shape
                if self._is_restful(track.x / width, track.y / height):
                    body.in_bed_at = index
            if body.ticks_in(Stance.FLOOR) >= FLOOR_TICKS:
                events += self._note_lying(tracker, body)
        if risen := self._floor.update(tracker.scene, self._bodies.values(), index):
            events.append(self._event(GOT_UP, risen.down_at, risen.body.stances[Stance.UPRIGHT]))
        return events

    def finish(self) -> list[Event]:
        return self._conclude(lost=False)

    def _conclude(self, lost: bool) -> list[Event]:
        """Decides on the last look, since no more will come."""
        events: list[Event] = []
        for body in self._bodies.values():
            if self._tracker is not None and self._index - body.seen_at <= GAP_TICKS:
                sinking = lost and body.seen_at - body.stood_at <= LONGEST_FALL_TICKS
                odds = body.last_odds + (body.odds_rise + LOST_ODDS if sinking else 0)
                events += self._judge_fall(self._tracker, body, odds)
                if body.stance is Stance.FLOOR:
                    events += self._note_lying(self._tracker, body)
        return events

    def _tracker_for(self, picture: Picture) -> Tracker:
        suspended = self.view.changed
        self.view.push(self._index, picture)
        if self._tracker is None or self._tracker.scene.shape != picture.shape:
            self._tracker = Tracker(picture.shape)
            self._bodies, self._floor, self._repose = {}, Floor(), Repose()
        elif suspended == self.view.changed:
            return self._tracker
        self._tracker.scene.ignore(self._zones_of("ignore"))
        return self._tracker

    def _zones_of(self, kind: str) -> list[Zone]:
        return [] if self.view.changed else [zone for zone in self._zones if zone.kind == kind]

    def _is_restful(self, x: float, y: float) -> bool:
        return any(zone.contains(x, y) for zone in self._zones_of("rest"))

    def _judge_fall(
        self, tracker: Tracker, body: Body, seen_odds: float, unseen: bool = False
    ) -> list[Event]:
        odds = seen_odds - body.doubt(tracker.upheaval_at) + self.heard_odds + self._bias
        odds = max(odds, self._threshold) if unseen else odds
        if body.has_fallen or odds < self._threshold:
            body.has_fallen &= odds > self._threshold + REARM_ODDS
            return []
        imprint = Imprint(tracker.scene, body.track)
        if self._is_restful(*imprint.centre):
            return []
        if not self._floor.holds(body):
            self._floor.add(Lying(body, imprint, self._index, confirmed=False))
        sensed: tuple[Sense, ...] = ("sound", "video") if self.heard_odds > 0 else ("video",)
        # The mean has only just crossed the threshold, so the latest look says more of how sure.
        score = logistic(max(odds, body.last_odds))
        return [self._fall_of(body, body.descent_began, score, sensed)]

    def _note_lying(self, tracker: Tracker, body: Body) -> list[Event]:
        if self._floor.holds(body):
            return []
        began = self._implied_fall(tracker, body)
        if began is None and self._repose.covers(body.track):
            return []
        imprint = Imprint(tracker.scene, body.track)
        if self._is_restful(*imprint.centre):
            return []
        # A second track on the same person is not news.
        known = self._floor.holds_near(body.track)
        self._floor.add(Lying(body, imprint, self._index, confirmed=True))
        if known:
            return []
        score = body.stances[Stance.FLOOR]
        falls = [] if began is None else [self._fall_of(body, began, score)]
        return [*falls, self._event(ON_FLOOR, body.stance_since, score)]

    def _implied_fall(self, tracker: Tracker, body: Body) -> int | None:
        """When a body now on the floor must have fallen, though no fall was seen."""
        if self._gap is not None and self._gap.hid_descent(body):
            return self._gap.start
        if body.in_bed_at is not None and self._index - body.in_bed_at <= AFTER_BED_TICKS:
            return body.in_bed_at
        plunged = body.plunged and not body.doubt(tracker.upheaval_at)
        if (plunged or body.went_down_between_looks) and not body.has_fallen:
            return body.descent_began
        return None

    def _fall_of(
        self, body: Body, start: int, score: float, sensed: tuple[Sense, ...] = ("video",)
    ) -> Event:
        body.has_fallen, body.in_bed_at, self._gap = True, None, None
        self._last_fall = self._event(FALL, start, score, sensed)
        return self._last_fall

    def _event(
        self, label: str, start: int, score: float, sensed: tuple[Sense, ...] = ("video",)
    ) -> Event:
        now = (self._index + 1) / FRAME_RATE
        return Event(max(start, 0) / FRAME_RATE, now, label, score, now, sensed)
