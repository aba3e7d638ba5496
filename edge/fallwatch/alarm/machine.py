"""The alarm's rules. No I/O and no clock of its own: each call is given a monotonic `now`."""

import math
import time
from collections.abc import Callable, Iterable, Mapping

import msgspec

from fallwatch.alarm import wording
from fallwatch.alarm.floor import Floor
from fallwatch.alarm.incidents import Incidents
from fallwatch.alarm.quota import DAY, Spent
from fallwatch.alarm.teller import Backlog, Teller
from fallwatch.alarm.terms import (
    ANSWERS,
    Action,
    Command,
    Incident,
    Kind,
    Message,
    Output,
    Phrase,
    Report,
    Speech,
    State,
    Urgency,
)
from fallwatch.alarm.watch import SENSE_FAULTS, Fault, Watch, sense_faults
from fallwatch.config import Config
from fallwatch.detect import events as labels
from fallwatch.detect.events import Condition, Event, Status
from fallwatch.senses import SENSES, Sense

LONGEST_PAUSE_SECONDS = 2 * 3600
LONGEST_AWAY_SECONDS = 90 * DAY
STILL_DOWN_SECONDS = 2 * 60
NOT_A_FALL_SECONDS = 3600
# A scream or a person on the floor this soon after a possible fall makes it an incident.
FOLLOW_SECONDS = 30
POSSIBLE_FALL_SPACING_SECONDS = 30 * 60
SAY_AGAIN_SECONDS = {Phrase.ASK: 15, Phrase.ASK_AGAIN: 30, Phrase.CALLING: 120, Phrase.UNSENT: 60}


class Memory(msgspec.Struct):
    """What outlives a restart. Stored: only add to it."""

    now: float = 0.0
    wall: float = 0.0
    incidents: list[Incident] = []
    repeats: Spent = msgspec.field(default_factory=Spent)
    backlog: Backlog = msgspec.field(default_factory=Backlog)
    faults: dict[str, Fault] = {}
    paused_until: float | None = None
    away_until: float | None = None
    quiet_notices: int = 0
    dark_since: float | None = None


class Machine:
    """Every method that takes `now` also runs the timers, and returns what is to be sent or said.

    Feed it `sense` at least once a second. After a restart, call `restore` first.
    """

    def __init__(
        self, config: Config, sensor_id: str = "", wall: Callable[[], float] = time.time
    ) -> None:
        self._config = config
        self._sensor_id = sensor_id
        self._wall = wall
        self._floor = Floor(config.long_lie_seconds)
        self._offset = 0.0  # makes the machine's time run on across restarts
        self._active_at: float | None = None
        self._possible_fall_at = -math.inf
        self._saying: tuple[str, Phrase] | None = None
        self._said_at, self._repeat = 0.0, 0
        self._adopt(Memory())
        self.status = Status()
        self.faults: Mapping[str, Fault] = {}  # those that the detector does not know of

    def restore(self, now: float, memory: Memory, quiet_seconds: float = 0) -> list[Output]:
        outage = self._wall() - memory.wall
        self._offset = memory.now + max(outage, 0) - now
        self._adopt(memory)
        now += self._offset
        self._active_at = now - quiet_seconds
        self._incidents.resume(now, outage_known=outage >= 0)
        # No clock can be trusted to say how much of a pause is left.
        self._end_pause()
        return self._finish(now)

    def sense(self, now: float, events: Iterable[Event], status: Status) -> list[Output]:
        now += self._offset
        if self.memory.paused_until is None:
            if status.last_activity not in (None, self.status.last_activity):
                self._note_activity(now)
            self._floor.observe(now, status)
            self._note_light(now, status.seeing)
            for event in events:
                self._hear_of(now, event, status)
            if self._floor.occupied:
                self._confirm_possible_fall(now)
        self.status = status
        return self._finish(now)

    def command(self, now: float, command: Command) -> list[Output]:
        now += self._offset
        if command.action in ANSWERS:
            self._answer(now, command)
        elif command.action is Action.HELP:
            self._incidents.help(now)
            if now - self._said_at >= 10:
                self._saying = None
        elif command.action is Action.DRILL:
            self._incidents.drill(now)
        elif command.action is Action.AWAY:
            self._go_away(now, min(command.seconds or 0, LONGEST_AWAY_SECONDS))
        elif command.action is Action.PAUSE and command.seconds != 0:
            self._pause(now, min(command.seconds or 3600, LONGEST_PAUSE_SECONDS))
        else:
            self._end_pause()
        return self._finish(now)

    def sent(self, now: float, item: Report | Message, accepted: bool) -> list[Output]:
        """The result of an attempt to deliver one of the machine's outputs."""
        now += self._offset
        if isinstance(item, Report):
            if accepted and item.state == State.ALARM and not self._config.contacts:
                self._incidents.delivered(item.id)
        elif item.incident and item.urgency is Urgency.URGENT:
            if accepted:
                self._incidents.delivered(item.incident)
            else:
                self._incidents.undelivered(now, item.incident, item.contact)
        return self._finish(now)

    def announce(self, now: float, kind: str, title: str, text: str) -> list[Output]:
        self._teller.notice(kind, title, text, Urgency.NORMAL)
        return self._finish(now + self._offset)

    def tick(self, now: float) -> list[Output]:
        return self._finish(now + self._offset)

    def seconds_to(self, moment: float | None, now: float) -> float | None:
        """How far ahead a time in `memory` lies."""
        return None if moment is None else moment - self._offset - now

    def quiet_seconds(self, now: float) -> float:
        return -(self.seconds_to(self._active_at, now) or 0.0)

    def _adopt(self, memory: Memory) -> None:
        self.memory = memory
        self._teller = Teller(self._config, self._sensor_id, self._wall, memory.backlog)
        self._incidents = Incidents(self._config, self._teller, memory.incidents, memory.repeats)
        self._watch = Watch(self._teller, memory.faults)

    def _hear_of(self, now: float, event: Event, status: Status) -> None:
        if event.label == labels.FALL:
            self._possible_fall_at = -math.inf
            self._incidents.suspect(now, Kind.FALL, event.sensed)
        elif event.label == labels.POSSIBLE_FALL:
            self._possible_fall_at = now
            text = "A sound like a fall was heard, but it was too doubtful for an alarm."
            spacing = POSSIBLE_FALL_SPACING_SECONDS
            self._teller.notice(event.label, "Unclear sound", text, Urgency.QUIET, spacing)
        elif event.label == labels.GOT_UP:
            self._floor.clear()
            self._incidents.got_up(now)
        elif event.label == labels.FOOTSTEPS and not self._floor.occupied:
            self._incidents.footsteps(event.end - event.start)
        elif event.label == labels.SCREAM:
            if self._incidents.real:
                self._incidents.scream(now)
            elif self._floor.occupied:
                self._incidents.raise_at_once(now, Kind.LONG_LIE, ("video",), wording.SCREAM)
            elif status.seeing is not Condition.OK:  # a television gives both a thud and a scream
                self._confirm_possible_fall(now, wording.SCREAM)

    def _confirm_possible_fall(self, now: float, *notes: str) -> None:
        if now - self._possible_fall_at <= FOLLOW_SECONDS and not self._incidents.real:
            sensed: tuple[Sense, ...] = SENSES if self._floor.occupied else ("sound",)
            self._incidents.suspect(now, Kind.FALL, sensed, *notes)
        self._possible_fall_at = -math.inf

    def _answer(self, now: float, command: Command) -> None:
        answered = self._incidents.answer(now, command)
        if command.action is Action.ACKNOWLEDGE or all(i.kind is Kind.DRILL for i in answered):
            return
        if command.action is Action.CANCEL:
            self._floor.excuse(now, STILL_DOWN_SECONDS, wording.STILL_DOWN)
        elif command.action is Action.NOT_A_FALL:
            self._floor.excuse(now, NOT_A_FALL_SECONDS)
        else:
            self._floor.excuse(now, self._config.long_lie_seconds)

    def _pause(self, now: float, seconds: float) -> None:
        self.memory.paused_until = now + seconds
        self._floor.clear()
        text = f"The sensor is paused for {wording.duration(seconds)} and will not notice a fall."
        self._teller.notice("paused", "Paused", text, Urgency.NORMAL)

    def _end_pause(self) -> None:
        if self.memory.paused_until is not None:
            self.memory.paused_until = None
            self._teller.notice("resumed", "Watching again", "The pause is over.", Urgency.QUIET)

    def _go_away(self, now: float, seconds: float) -> None:
        if seconds or self.memory.away_until is not None:
            self.memory.away_until = now + seconds
        if seconds:
            text = f"No lack of activity will be reported for {wording.duration(seconds)}."
            self._teller.notice("away", "Away", text, Urgency.QUIET)

    def _note_light(self, now: float, seeing: Condition) -> None:
        if seeing is Condition.OK or "video" not in self._config.senses:
            self.memory.dark_since = None
        elif seeing is Condition.DARK and self.memory.dark_since is None:
            self.memory.dark_since = now

    def _note_activity(self, now: float) -> None:
        if self.memory.quiet_notices:
            self._teller.notice("activity", "Activity", "Someone is about again.", Urgency.NORMAL)
        self._active_at, self.memory.quiet_notices = now, 0

    def _check_activity(self, now: float) -> None:
        memory = self.memory
        if memory.away_until is not None and now >= memory.away_until:
            memory.away_until, memory.quiet_notices, self._active_at = None, 0, now
            self._teller.notice("home", "No longer away", "Activity is expected.", Urgency.QUIET)
        if self._active_at is None:
            self._active_at = now
        hours = self._config.no_activity_hours
        quiet, limit = now - self._active_at, max(hours * 3600, 1)
        if hours and memory.away_until is None and quiet >= limit * (memory.quiet_notices + 1):
            memory.quiet_notices = int(quiet // limit)
            text = f"Nobody has been seen or heard for {wording.duration(quiet)}. Please check."
            self._teller.notice("no_activity", "No activity", text, Urgency.NORMAL)

    def _speak(self, now: float) -> None:
        saying = self._incidents.phrase(now)
        if saying != self._saying:
            self._saying, self._repeat = saying, 0
        elif saying and now - self._said_at >= SAY_AGAIN_SECONDS.get(saying[1], math.inf):
            self._repeat += 1
        else:
            return
        self._said_at = now
        self._teller.outputs.append(Speech(saying[1] if saying else Phrase.CLOSED, self._repeat))

    def _finish(self, now: float) -> list[Output]:
        memory = self.memory
        if memory.paused_until is not None and now >= memory.paused_until:
            self._end_pause()
        if self._floor.overdue(now) and not self._incidents.real:
            self._incidents.suspect(now, Kind.LONG_LIE, ("video",), *self._floor.notes)
        self._incidents.tick(now)
        self._check_activity(now)
        if memory.paused_until is None:
            dark = 0 if memory.dark_since is None else now - memory.dark_since
            senses = sense_faults(self.status, self._config.senses, dark)
        else:
            senses = {key: memory.faults[key] for key in SENSE_FAULTS if key in memory.faults}
        self._watch.update(now, {**senses, **self.faults})
        self._teller.release(now)
        self._speak(now)
        outputs, self._teller.outputs = self._teller.outputs, []
        if outputs:
            memory.now, memory.wall = now, self._wall()
        return outputs
