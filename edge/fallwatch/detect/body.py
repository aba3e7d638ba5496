"""What the net has made of one track over the last moments."""

import math
from collections import deque

from fallwatch.features.tracks import Glimpse, Track
from fallwatch.models.body_net import BodyNet, Stance

STANCE_RATE = 0.35
SURE, POSSIBLE = 0.6, 0.15
LONGEST_FALL_TICKS = 30
SPARSE_LOOK_TICKS, SPARSE_FALL_TICKS = 4, 60
STOOD_STILL_TICKS = 8
QUICKEST_FALL_TICKS = 6  # a bag drops from the hand in less; a body takes longer
BRIEF_MOVEMENT_DOUBT = 2.0
PLUNGE_TICKS = 8  # nobody gets from standing to lying this fast on purpose
FLOOR_TICKS = 15  # on the floor for this long before it is reported


class Body:
    def __init__(self, track: Track, net: BodyNet, index: int, span: int) -> None:
        self.track = track
        self.came_from = track.x, track.y
        self.stance: Stance | None = None  # None while the net is unsure
        self.stance_since = index
        self.stances = [1 / len(Stance)] * len(Stance)
        self.seen_at = index
        self.off_floor_at: int | None = None  # when last surely a person, and not on the floor
        self.stood_at = -math.inf
        self.maybe_down_since: int | None = None
        self.in_bed_at: int | None = None  # when last lying in a rest zone, unless up since
        self.has_fallen = False  # until the odds of a fall have sunk again
        self._looks_since_stood = 0
        self._stood_still_at = -math.inf
        self._ticks_moved = 0  # since then
        self._net = net
        self._memory = net.blank_memory()
        self._span = span
        self._odds: deque[tuple[int, float]] = deque(maxlen=span + 1)

    def look(self, glimpse: Glimpse, index: int, ticks: int) -> None:
        """`ticks` have passed since the picture before."""
        odds, stances = self._net.read(glimpse, self._memory)
        rate = 1 - (1 - STANCE_RATE) ** max(index - self.seen_at, 1)
        pairs = zip(self.stances, stances, strict=True)
        self.stances = [old + rate * (new - old) for old, new in pairs]
        self.seen_at = index
        self._odds.append((index, odds))
        self._looks_since_stood += 1
        best = max(self.stances)
        stance = Stance(self.stances.index(best)) if best > SURE else None
        if stance is not self.stance:
            self.stance, self.stance_since = stance, index
        if stance in (Stance.UPRIGHT, Stance.LOW, Stance.RESTING):
            self.off_floor_at = index
        if stance is Stance.UPRIGHT:
            self.stood_at, self.in_bed_at, self._looks_since_stood = index, None, 0
        if self.stood_at - self.track.moved_at >= STOOD_STILL_TICKS:
            self._stood_still_at, self._ticks_moved = self.stood_at, 0
        elif self.track.moved_at == index:
            self._ticks_moved += ticks
        if self.stances[Stance.FLOOR] < POSSIBLE:
            self.maybe_down_since = None
        elif self.maybe_down_since is None:
            self.maybe_down_since = index

    @property
    def last_odds(self) -> float:
        return self._odds[-1][1]

    @property
    def odds_rise(self) -> float:
        """From the look before; never below 0."""
        return max(self.last_odds - self._odds[-2][1], 0) if len(self._odds) > 1 else 0

    def fall_odds(self) -> float:
        """The mean log odds over the looks that cover the span."""
        looks = []
        for index, odds in reversed(self._odds):
            looks.append(odds)
            if self.seen_at - index >= self._span - 1:
                return sum(looks) / len(looks)
        return -math.inf

    def ticks_in(self, stance: Stance) -> int:
        """How long it has surely been in this stance; 0 if it is not."""
        return self.seen_at - self.stance_since + 1 if self.stance is stance else 0

    def doubt(self, upheaval_at: int) -> float:
        """Log odds against a fall, if it has moved too little since it stood still.

        Then someone walked off and left the track behind, or dropped something.
        """
        hidden = self._stood_still_at - upheaval_at < STOOD_STILL_TICKS  # by a change of view
        if hidden or self._ticks_moved >= QUICKEST_FALL_TICKS:
            return 0
        return BRIEF_MOVEMENT_DOUBT if self._ticks_moved else math.inf

    @property
    def plunged(self) -> bool:
        """For a body on the floor: it got there from standing as fast as things fall."""
        return self.stance_since - self.stood_at <= PLUNGE_TICKS

    @property
    def went_down_between_looks(self) -> bool:
        """It stood a moment ago, and the looks since were too few to show how it went down."""
        ticks = self.seen_at - self.stood_at
        return SPARSE_LOOK_TICKS * self._looks_since_stood <= ticks <= SPARSE_FALL_TICKS

    @property
    def descent_began(self) -> int:
        return max(self.off_floor_at or 0, self.seen_at - LONGEST_FALL_TICKS + 5) - 5
