"""The sensor's watch on itself: each fault is told once, and again when it is over."""

from collections.abc import Mapping, Sequence

import msgspec

from fallwatch.alarm.teller import Teller
from fallwatch.alarm.terms import Urgency
from fallwatch.capture.signals import Sense
from fallwatch.detect.events import Condition, Status

# How long a fault, or its absence, must last to be believed.
SETTLE_SECONDS = 30
# Lights go on and off all evening.
DARKNESS_SPACING_SECONDS = 6 * 3600

CAUSES = {
    Condition.ABSENT: "nothing comes from the {device}",
    Condition.SILENT: "the microphone gives only silence",
    Condition.SWAMPED: "the sound is overloaded",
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


SENSE_FAULTS = ("hearing", "seeing", "darkness", "view")


def sense_faults(status: Status, senses: Sequence[Sense]) -> dict[str, Fault]:
    faults = {}
    if "sound" in senses and status.hearing is not Condition.OK:
        faults["hearing"] = Fault("Cannot hear", CAUSES[status.hearing].format(device="microphone"))
    if "video" in senses and status.seeing is Condition.DARK:
        faults["darkness"] = Fault("Cannot see in the dark", "it needs light", expected=True)
    elif "video" in senses and status.seeing is not Condition.OK:
        faults["seeing"] = Fault("Cannot see", CAUSES[status.seeing].format(device="camera"))
    if status.view_changed:
        faults["view"] = Fault("The camera has moved", "its zones are off until it is put back")
    return faults


class Watch:
    def __init__(self, teller: Teller, told: dict[str, Fault]) -> None:
        self._teller = teller
        self._changing_since: dict[str, float] = {}
        self.told = told

    def update(self, now: float, faults: Mapping[str, Fault]) -> None:
        changing = sorted(faults.keys() ^ self.told.keys())
        self._changing_since = {key: self._changing_since.get(key, now) for key in changing}
        for key, since in list(self._changing_since.items()):
            if key in faults and now - since >= faults[key].settle_seconds:
                fault = self.told[key] = faults[key]
                self._tell("problem", fault.title, fault.text, fault)
            elif key in self.told and now - since >= SETTLE_SECONDS:
                fault = self.told.pop(key)
                title = f"Problem over ({fault.title})"
                self._tell("problem_over", title, f"This problem is over: {fault.title}.", fault)
            else:
                continue
            del self._changing_since[key]

    def _tell(self, kind: str, title: str, text: str, fault: Fault) -> None:
        if fault.expected:
            self._teller.notice(kind, title, text, Urgency.QUIET, DARKNESS_SPACING_SECONDS)
        else:
            self._teller.notice(kind, title, text, Urgency.NORMAL)
