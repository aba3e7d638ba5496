"""Remembers that someone lay down on a bed or a sofa that no zone marks.

Over a night the net forgets how they got there, and a track on an arm never knew. Either can take
them for someone on the floor.
"""

from fallwatch.detect.body import Body
from fallwatch.features.tracks import Track
from fallwatch.models.body_net import Stance

SETTLED_TICKS = 20
RISEN_TICKS = 10
LONGEST_LEAD = 300  # a minute of looks, so that no night in bed outweighs a long lie
DOUBTFUL_ODDS = -2.0  # of a fall; above them, they may have left the bed
# In sizes of the body. The floor beside a bed shows below it, so the place ends sooner that way.
REACH, REACH_BELOW = 0.6, 0.25


class Repose:
    def __init__(self) -> None:
        self._place = 0.0, 0.0, 0.0
        self._lead = 0  # looks at the place that said resting, less those that said floor

    def note(self, body: Body, fall_odds: float) -> None:
        if fall_odds > DOUBTFUL_ODDS or body.ticks_in(Stance.UPRIGHT) >= RISEN_TICKS:
            self._lead = 0
        elif self.covers(body.track):
            vote = (body.stance is Stance.RESTING) - (body.stance is Stance.FLOOR)
            self._lead = min(self._lead + vote, LONGEST_LEAD)
        elif not self._lead and body.ticks_in(Stance.RESTING) >= SETTLED_TICKS:
            self._place, self._lead = (body.track.x, body.track.y, body.track.size), 1

    def covers(self, track: Track) -> bool:
        if not self._lead:
            return False
        x, y, size = self._place
        return abs(track.x - x) < REACH * size and -REACH < (track.y - y) / size < REACH_BELOW
