"""Gathers what the machine has to tell, and sums up the notices that must wait for quota."""

import uuid
from collections.abc import Callable, Container

import msgspec

from fallwatch.alarm import wording
from fallwatch.alarm.quota import NOTICES, Spent
from fallwatch.alarm.terms import (
    NOTICE,
    OPEN_STATES,
    Incident,
    Message,
    Output,
    Report,
    Urgency,
)
from fallwatch.config import Config


class Held(msgspec.Struct):
    """Notices of one sort that contacts have yet to get."""

    title: str
    text: str
    urgency: Urgency
    first: str
    last: str
    count: int


class Backlog(msgspec.Struct):
    held: dict[str, Held] = {}
    not_before: dict[str, float] = {}
    spent: Spent = msgspec.field(default_factory=Spent)


def new_id() -> str:
    """Random, so that no clock can make two alike."""
    return uuid.uuid4().hex[:16]


def notice_report(sensor: str, sensor_id: str, kind: str, text: str, time: str) -> Report:
    return Report(new_id(), sensor, kind, NOTICE, time, sensor_id, 1, text, started=time)


class Teller:
    def __init__(
        self, config: Config, sensor_id: str, wall: Callable[[], float], backlog: Backlog
    ) -> None:
        self._config = config
        self._sensor_id = sensor_id
        self._wall = wall
        self._backlog = backlog
        self._spacing: dict[str, float] = {}
        self.outputs: list[Output] = []

    def timestamp(self) -> str:
        return wording.timestamp(self._wall())

    def report(self, incident: Incident, now: float) -> None:
        incident.report = Report(
            id=incident.id,
            sensor=self._config.name,
            kind=incident.kind.value,
            state=incident.state.value,
            time=self.timestamp(),
            sensor_id=self._sensor_id,
            revision=incident.report.revision + 1 if incident.report else 1,
            text=wording.account(incident, now),
            started=incident.started,
            sensed=incident.sensed,
            by=incident.by,
            not_a_fall=incident.not_a_fall,
        )
        self.outputs.append(incident.report)

    def tell(
        self, incident: Incident, now: float, contacts: Container[str], urgency: Urgency
    ) -> None:
        """Messages about an alarm never wait for quota."""
        title = f"{self._config.name}: {wording.headline(incident)}"
        body = wording.account(incident, now)
        if is_open := incident.state in OPEN_STATES:
            body += "\n" + wording.advice(incident, self._config)
        # The config may have lost a contact since they were first told.
        for contact in [each.name for each in self._config.contacts if each.name in contacts]:
            self.outputs.append(
                Message(contact, title, body, urgency, self.timestamp(), incident.id, is_open)
            )
            if contact not in incident.told:
                incident.told.append(contact)

    def notice(
        self, kind: str, title: str, text: str, urgency: Urgency, spacing: float = 0
    ) -> None:
        """Reported at once. Contacts get notices with this title at least `spacing` apart."""
        time = self.timestamp()
        self.outputs.append(notice_report(self._config.name, self._sensor_id, kind, text, time))
        self.hold(title, text, urgency, spacing)

    def hold(self, title: str, text: str, urgency: Urgency, spacing: float = 0) -> None:
        """For contacts alone, as soon as quota allows."""
        if not self._config.contacts:
            return
        time = self.timestamp()
        # Moving it to the end keeps a summary's last line the present state of things.
        earlier = self._backlog.held.pop(title, None)
        first, count = (earlier.first, earlier.count + 1) if earlier else (time, 1)
        self._backlog.held[title] = Held(title, text, urgency, first, time, count)
        self._spacing[title] = spacing

    def release(self, now: float) -> None:
        """Sends everything held as one message, once any of it is due and quota allows."""
        backlog, contacts = self._backlog, self._config.contacts
        held = list(backlog.held.values())
        due = [each for each in held if now >= backlog.not_before.get(each.title, now)]
        if not due:
            return
        pressing = [each for each in due if each.urgency is not Urgency.QUIET]
        # Quiet notices leave half of the quota for news of a fault.
        leave = 0 if pressing else NOTICES.burst // 2
        if not NOTICES.take(backlog.spent, now, len(contacts), leave):
            return
        lead = (pressing or due)[-1]
        more = sum(each.count for each in held) - 1
        title = f"{self._config.name}: {lead.title}" + (f" (and {more} more)" if more else "")
        body = "\n".join(map(_summary, held))
        self.outputs += [
            Message(contact.name, title, body, lead.urgency, self.timestamp())
            for contact in contacts
        ]
        for each in held:
            if spacing := self._spacing.get(each.title):
                backlog.not_before[each.title] = now + spacing
        backlog.held.clear()


def _summary(held: Held) -> str:
    first, last = wording.time_of_day(held.first), wording.time_of_day(held.last)
    if held.count > 1:
        return f"{held.text} ({held.count} times, from {first} to {last})"
    return held.text if first in held.text else f"{held.text} ({first})"
