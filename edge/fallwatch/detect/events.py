"""What the detector tells the rest of the sensor."""

from dataclasses import dataclass, field
from enum import StrEnum

from fallwatch.senses import Sense

FALL = "fall"
# Sounded like a fall, but too faintly to trust, or while the camera saw none.
POSSIBLE_FALL = "possible_fall"
ON_FLOOR = "on_floor"
GOT_UP = "got_up"
SCREAM = "scream"
GLASS = "glass"
FOOTSTEPS = "footsteps"
BACKGROUND = "background"


@dataclass(frozen=True, slots=True)
class Event:
    """Times are the stream's own, in seconds. `emitted` is when the detector decided."""

    start: float
    end: float
    label: str
    score: float  # 0 to 1
    emitted: float
    sensed: tuple[Sense, ...]
    signature: bytes = field(default=b"", compare=False, repr=False)  # of a fall's sound


class Condition(StrEnum):
    """Whether a sense works, or why not."""

    OK = "ok"
    ABSENT = "absent"
    SILENT = "silent"
    SWAMPED = "swamped"
    DARK = "dark"
    COVERED = "covered"
    FROZEN = "frozen"


class Posture(StrEnum):
    UNKNOWN = "unknown"
    UPRIGHT = "upright"
    LOW = "low"
    ON_FLOOR = "on_floor"


@dataclass(frozen=True, slots=True)
class Status:
    """The detector's present view of the room."""

    hearing: Condition = Condition.ABSENT
    seeing: Condition = Condition.ABSENT
    posture: Posture = Posture.UNKNOWN
    last_activity: float | None = None  # stream time at which a person was last sensed
    view_changed: bool = False  # the camera has moved for good, so the zones are suspended
