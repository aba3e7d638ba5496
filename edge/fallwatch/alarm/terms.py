"""What goes into the state machine and what comes out. Stored and published: only add to it."""

from enum import StrEnum
from typing import Annotated

import msgspec

from fallwatch.senses import Sense

NOTICE = "notice"


class Kind(StrEnum):
    FALL = "fall"
    LONG_LIE = "long_lie"
    HELP = "help"
    DRILL = "drill"


class State(StrEnum):
    SUSPECTED = "suspected"
    RECOVERED = "recovered"
    CANCELLED = "cancelled"
    ALARM = "alarm"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


OPEN_STATES = (State.SUSPECTED, State.ALARM, State.ACKNOWLEDGED)


class Action(StrEnum):
    ACKNOWLEDGE = "acknowledge"
    RESOLVE = "resolve"
    NOT_A_FALL = "not_a_fall"
    CANCEL = "cancel"
    HELP = "help"
    DRILL = "drill"
    PAUSE = "pause"
    RESUME = "resume"
    AWAY = "away"


ANSWERS = (Action.ACKNOWLEDGE, Action.RESOLVE, Action.NOT_A_FALL, Action.CANCEL)


class Command(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Something that a person asks for. An answer without `id` is for every open incident."""

    action: Action
    id: str | None = None
    by: Annotated[str, msgspec.Meta(max_length=60)] = ""
    seconds: Annotated[float, msgspec.Meta(ge=0)] | None = None  # of a pause, or of being away
    once: Annotated[str, msgspec.Meta(max_length=60)] = ""  # an answer with this id counts once


class Urgency(StrEnum):
    QUIET = "quiet"
    NORMAL = "normal"
    URGENT = "urgent"


class Phrase(StrEnum):
    """Something to say in the room."""

    ASK = "ask"
    CALLING = "calling"
    UNSENT = "unsent"
    ANSWERED = "answered"
    ASK_AGAIN = "ask_again"
    CLOSED = "closed"
    DRILL = "drill"
    PICTURE = "picture"
    CODE = "code"


class Report(msgspec.Struct, frozen=True, tag="report", tag_field="type"):
    """A change of an incident, or a notice, as MQTT, webhooks and the API give it."""

    id: str
    sensor: str
    kind: str
    state: str
    time: str
    sensor_id: str
    revision: int
    text: str
    started: str
    sensed: tuple[Sense, ...] = ()
    by: str = ""
    not_a_fall: bool = False
    late: bool = False


class Message(msgspec.Struct, frozen=True, tag="message", tag_field="type"):
    """Words for one contact. An urgent one is a call for help."""

    contact: str
    title: str
    body: str
    urgency: Urgency
    time: str
    incident: str | None = None
    answerable: bool = False
    late: bool = False


class Speech(msgspec.Struct, frozen=True):
    phrase: Phrase
    repeat: int = 0  # how often it has been said already
    detail: str = ""  # words that no recording can hold


Output = Report | Message | Speech


class Incident(msgspec.Struct):
    """Times are the machine's own, but for `started`, a wall-clock label."""

    id: str
    kind: Kind
    state: State
    started: str
    opened: float
    sensed: tuple[Sense, ...] = ()
    notes: list[str] = []
    report: Report | None = None  # its latest
    entered: float = 0.0  # its present state
    due: float = 0.0  # its next step
    by: str = ""
    not_a_fall: bool = False
    footsteps: float = 0.0
    asking_again: bool = False
    calls: int = 0
    last_call: float = 0.0
    reached: bool = False
    told: list[str] = []
    answers_counted: list[str] = []
