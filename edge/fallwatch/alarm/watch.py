"""The sensor's watch on itself: each fault is told once, and again when it is over."""

from collections.abc import Mapping, Sequence

import msgspec

from fallwatch.alarm.teller import Teller
from fallwatch.alarm.terms import Urgency
from fallwatch.detect.events import Condition, Status
from fallwatch.senses import Sense

# How long a fault, or its absence, must last to be believed.
SETTLE_SECONDS = 30
# Good spells count for less than bad ones, so that a fault that comes and goes is told too.
FORGIVENESS = 0.25
# Lights go on and off all evening.
DARKNESS_SPACING_SECONDS = 6 * 3600
# No night is this long, and a covered lens looks the same.
LONGEST_NIGHT_SECONDS = 24 * 3600

CAUSES = {
    Condition.ABSENT: "nothing comes from the device",
    Condition.SILENT: "the microphone gives only silence",
    Condition.SWAMPED: "the sound is overloaded",
    Condition.DARK: "the room is too dark",
    Condition.COVERED: "the lens is covered",
    Condition.FROZEN: "the picture is frozen",
}


class Fault(msgspec.Struct, frozen=True):
    """`title` is short and `cause` is a clause. An `expected` fault is told quietly."""

    title: str
    cause: str
    settle_seconds: float = SETTLE_SECONDS
    expected: bool = False

    @property
    def text(self) -> str:
        return f"{self.title}: {self.cause}."


SENSE_FAULTS = ("sound", "video", "darkness", "long_darkness", "view")
TITLES = {"sound": "Cannot hear", "video": "Cannot see"}


def condition_of(status: Status, sense: Sense) -> Condition:
    return status.hearing if sense == "sound" else status.seeing


def sense_faults(status: Status, senses: Sequence[Sense], dark_seconds: float) -> dict[str, Fault]:
    faults = {}
    if status.seeing is Condition.DARK and dark_seconds >= LONGEST_NIGHT_SECONDS:
        faults["long_darkness"] = Fault("Dark for a whole day", "the lens may be covered", 0)
    for sense in senses:
        if (condition := condition_of(status, sense)) is Condition.DARK:
            faults["darkness"] = Fault("Cannot see in the dark", CAUSES[condition], expected=True)
        elif condition is not Condition.OK:
            faults[sense] = Fault(TITLES[sense], CAUSES[condition])
    if status.view_changed:
        faults["view"] = Fault("The camera has moved", "its zones are off until it is put back")
    return faults


class Watch:
    def __init__(self, teller: Teller, told: dict[str, Fault]) -> None:
        self._teller = teller
        self._told = told
        self._then: float | None = None
        self._present: set[str] = set()
        self._faulty_seconds: dict[str, float] = {}
        self._absent_since: dict[str, float] = {}

    def update(self, now: float, faults: Mapping[str, Fault]) -> None:
        elapsed = 0 if self._then is None else now - self._then
        for key in self._present | self._faulty_seconds.keys():
            change = elapsed if key in self._present else -elapsed * FORGIVENESS
            self._faulty_seconds[key] = max(self._faulty_seconds.get(key, 0) + change, 0)
        self._then, self._present = now, set(faults)
        for key, fault in faults.items():
            self._absent_since.pop(key, None)
            if key not in self._told and self._faulty_seconds.get(key, 0) >= fault.settle_seconds:
                self._told[key] = fault
                self._tell("problem", fault.title, fault.text, fault)
        for key in sorted(self._told.keys() - faults.keys()):
            if now - self._absent_since.setdefault(key, now) >= SETTLE_SECONDS:
                fault, self._faulty_seconds[key] = self._told.pop(key), 0
                title = f"Problem over ({fault.title})"
                self._tell("problem_over", title, f"This problem is over: {fault.title}.", fault)

    def _tell(self, kind: str, title: str, text: str, fault: Fault) -> None:
        if fault.expected:
            self._teller.notice(kind, title, text, Urgency.QUIET, DARKNESS_SPACING_SECONDS)
        else:
            self._teller.notice(kind, title, text, Urgency.NORMAL)
