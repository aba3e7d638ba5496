"""The state machine, joined to its storage and to everyone whom it tells."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from fallwatch.alarm import wording
from fallwatch.alarm.machine import Machine, Memory
from fallwatch.alarm.quota import DAY
from fallwatch.alarm.terms import OPEN_STATES, Action, Command, Message, Output, Report, Speech
from fallwatch.alarm.watch import Fault
from fallwatch.config import Config
from fallwatch.daemon.history import History
from fallwatch.daemon.jobs import Sensed
from fallwatch.daemon.learnt import Learnt
from fallwatch.daemon.outage import Outage
from fallwatch.daemon.state_dir import DATABASE, Identity
from fallwatch.detect.events import Posture
from fallwatch.notify.contact import STAGGER_SECONDS, ContactTarget
from fallwatch.notify.mqtt import MqttTarget
from fallwatch.notify.outbox import Attempt, Outbox, Target
from fallwatch.notify.overview import Overview, TargetState, gaps
from fallwatch.notify.store import Store
from fallwatch.notify.webhook import WebhookTarget

MEMORY = "machine"
DAMAGED = "The sensor's records were damaged. Its history, and any open alarm, may be lost."

Input = Sensed | Command | Attempt

log = logging.getLogger(__name__)


class Station:
    """Other threads call `post`; what they post is to be given to `handle`, on one thread."""

    def __init__(
        self,
        config: Config,
        identity: Identity,
        now: float,
        post: Callable[[Input], None],
        say: Callable[[float, Speech], None],
        wall: Callable[[], float] = time.time,
    ) -> None:
        self._config, self._sensor_id = config, identity.sensor_id
        self._say, self._wall = say, wall
        self._gaps = gaps(config)
        self._last_activity: str | None = None
        self._watching = False
        self._has_watched = False  # a start that fails before it senses does not end an outage
        self._mqtt = MqttTarget(config, identity.sensor_id, post) if config.mqtt.url else None
        self._contacts = [ContactTarget(each, identity.secret) for each in config.contacts]
        self._receivers: dict[str, Target] = {"mqtt": self._mqtt} if self._mqtt else {}
        for number, webhook in enumerate(config.webhooks, 1):
            key = "webhook/" + hashlib.sha256(webhook.url.encode()).hexdigest()[:16]
            self._receivers[key] = WebhookTarget(f"webhook {number}", webhook)
        people = {f"contact/{each.name}": each for each in self._contacts}
        self._store = Store(Path(config.state_dir) / DATABASE)
        self._outage = Outage(Path(config.state_dir), now, wall)
        self.history = History(self._store)
        self.learnt = Learnt(config)
        delays = {key: number * STAGGER_SECONDS for number, key in enumerate(people)}
        self.outbox = Outbox(self._store, self._receivers | people, post, delays)
        self.machine = Machine(config, identity.sensor_id, wall)
        memory = self._store.get(MEMORY, Memory) or Memory(wall=wall())
        self._act(now, self.machine.restore(now, memory, self._outage.quiet_seconds))
        self.overview = self._look(now)
        for contact in self._contacts:
            contact.start(post)
        if self._mqtt:
            self._mqtt.show(self.overview)
            self._mqtt.start(on_connect=self.outbox.lanes["mqtt"].nudge)

    @property
    def paused(self) -> bool:
        return self.machine.memory.paused_until is not None

    @property
    def can_send(self) -> bool:
        """A broker that takes an alarm does not make up for contacts who all miss it."""
        lanes = self.outbox.lanes
        counted = [lanes[key] for key in lanes if key not in self._receivers] or lanes.values()
        return not lanes or any(lane.fault is None for lane in counted)

    def handle(self, now: float, given: Input) -> None:
        if isinstance(given, Sensed):
            self._sense(now, given)
        elif isinstance(given, Attempt):
            self.outbox.settle(given)
            self._act(now, self.machine.sent(now, given.delivery.item, given.accepted))
        else:
            self._act(now, self._mark_closed(given) or self.machine.command(now, given))

    def tick(self, now: float, faults: Mapping[str, Fault]) -> None:
        self.machine.faults = {**faults, **self._own_faults()}
        self._act(now, self.machine.tick(now))
        if self._has_watched:
            if news := self._outage.news(now):
                self._act(now, self.machine.announce(now, "outage", "Was not watching", news))
            self._outage.mark(now, self.machine.quiet_seconds(now))
        if self._store.was_damaged:
            self._store.was_damaged = False
            self._act(now, self.machine.announce(now, "damaged", "Records damaged", DAMAGED))
        for contact in self._contacts:
            contact.expect_answers(bool(self.machine.memory.incidents))
        self.overview = self._look(now)
        if self._mqtt:
            self._mqtt.show(self.overview)

    def seconds_to_next_step(self, now: float) -> float:
        due = min((incident.due for incident in self.machine.memory.incidents), default=math.inf)
        return max(self.machine.seconds_to(due, now) or 0, 0)

    def close(self, now: float) -> None:
        if self._has_watched:
            self._outage.mark(now, self.machine.quiet_seconds(now), stopped=True)
        self.outbox.close()
        if self._mqtt:
            self._mqtt.close()
        self._store.close()
        self.learnt.close()

    def _sense(self, now: float, sensed: Sensed) -> None:
        self._watching = sensed.watching
        self._has_watched |= sensed.watching
        if not self.paused:
            self.learnt.heard(now, sensed.events)
            if sensed.status.last_activity not in (None, self.machine.status.last_activity):
                # To the minute, so that it does not flood the broker.
                self._last_activity = wording.timestamp(self._wall() // 60 * 60)
            if self._mqtt:
                self._mqtt.show_sounds(sensed.events)
        self._act(now, self.machine.sense(now, sensed.events, sensed.status))

    def _mark_closed(self, command: Command) -> list[Output]:
        """An incident that is over can still be marked as not a fall."""
        last = (
            self.history.latest(command.id or "") if command.action is Action.NOT_A_FALL else None
        )
        if last is None or last.not_a_fall or last.state in OPEN_STATES:
            return []
        changes = {"time": wording.timestamp(self._wall()), "revision": last.revision + 1}
        return [msgspec.structs.replace(last, not_a_fall=True, by=command.by, **changes)]

    def _act(self, now: float, outputs: list[Output]) -> None:
        reports = [output for output in outputs if isinstance(output, Report)]
        messages = [output for output in outputs if isinstance(output, Message)]
        if reports or messages:
            for report in reports:
                self.history.add(report)
            self._store.put(MEMORY, self.machine.memory)
            self.outbox.post(
                [(key, report) for report in reports for key in self._receivers]
                + [(f"contact/{message.contact}", message) for message in messages]
            )
        for report in reports:
            self.learnt.reported(now, report)
        for output in outputs:
            if isinstance(output, Speech):
                self._say(now, output)
            elif isinstance(output, Report):
                log.info("%s %s %s: %s", output.kind, output.id, output.state, output.text)

    def _own_faults(self) -> dict[str, Fault]:
        faults = {}
        if cause := self._store.fault:
            faults["store"] = Fault("Cannot store alerts", cause, settle_seconds=0)
        for key, lane in self.outbox.lanes.items():
            if cause := lane.fault:
                faults[key] = Fault(f"Cannot send to {lane.target.name}", cause)
        for contact in self._contacts:
            if cause := contact.answer_fault:
                faults[f"answers/{contact.name}"] = Fault(f"Cannot hear from {contact.name}", cause)
        return faults

    def _look(self, now: float) -> Overview:
        machine, status, memory = self.machine, self.machine.status, self.machine.memory
        lanes = self.outbox.lanes.values()
        watching = self._watching and not self.paused
        # An ordinary night must not set off whatever watches for problems.
        blind = not (watching or self.paused)
        problems = [fault for fault in memory.faults.values() if blind or not fault.expected]
        return Overview(
            sensor=self._config.name,
            sensor_id=self._sensor_id,
            watching=watching,
            hearing=status.hearing,
            seeing=status.seeing,
            posture=Posture.UNKNOWN if self.paused else status.posture,
            last_activity=self._last_activity,
            pause_minutes=math.ceil(round(machine.seconds_to(memory.paused_until, now) or 0) / 60),
            away_days=math.ceil(round(machine.seconds_to(memory.away_until, now) or 0) / DAY),
            incidents=tuple(each.report for each in memory.incidents if each.report),
            problems=tuple(fault.text for fault in problems),
            gaps=self._gaps,
            targets=tuple(TargetState(lane.target.name, lane.fault) for lane in lanes),
        )
