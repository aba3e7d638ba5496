"""The life of an incident, from the first question to the person who closes it."""

from fallwatch.alarm import wording
from fallwatch.alarm.quota import REPEATS, Spent
from fallwatch.alarm.teller import Teller, new_id
from fallwatch.alarm.terms import (
    OPEN_STATES,
    Action,
    Command,
    Incident,
    Kind,
    Phrase,
    State,
    Urgency,
)
from fallwatch.config import Config
from fallwatch.senses import Sense

RESOLVE_SECONDS = 15 * 60
DRILL_SECONDS = 10 * 60
UNSENT_SECONDS = 30
HELP_REPEAT_SECONDS = 30
SUSTAINED_FOOTSTEPS_SECONDS = 3
# Two rounds of calls, and at least this many, never wait for quota.
FEWEST_FREE_CALLS = 4
MOST_OPEN = 20


class Incidents:
    """The open incidents, oldest first. Doubt always goes towards the alarm."""

    def __init__(
        self, config: Config, teller: Teller, incidents: list[Incident], repeats: Spent
    ) -> None:
        self._config = config
        self._contacts = [contact.name for contact in config.contacts]
        self._teller = teller
        self._repeats = repeats
        self.open = incidents

    @property
    def real(self) -> list[Incident]:
        return [incident for incident in self.open if incident.kind is not Kind.DRILL]

    def suspect(self, now: float, kind: Kind, sensed: tuple[Sense, ...], *notes: str) -> None:
        real = self.real
        if real and real[-1].state is State.SUSPECTED:
            real[-1].sensed = tuple(sorted({*real[-1].sensed, *sensed}))
        elif len(real) >= MOST_OPEN:
            self._alarm(real[-1], now, wording.FELL_AGAIN)
        else:
            incident = self._begin(now, kind, sensed, *notes)
            self._enter(incident, State.SUSPECTED, now, self._config.confirm_seconds)

    def raise_at_once(self, now: float, kind: Kind, sensed: tuple[Sense, ...], *notes: str) -> None:
        self._alarm(self._begin(now, kind, sensed, *notes), now)

    def help(self, now: float) -> None:
        if not self.real:
            self.raise_at_once(now, Kind.HELP, ())
        elif (incident := self.real[-1]).state is not State.ALARM:
            self._alarm(incident, now, wording.HELP_PRESSED)
        else:
            # The round goes on: starting it again at each press would never reach its end.
            if incident.kind is not Kind.HELP and _note(incident, wording.HELP_PRESSED):
                self._teller.report(incident, now)
            if now - incident.last_call >= HELP_REPEAT_SECONDS:
                self._call(incident, now)

    def drill(self, now: float) -> None:
        for incident in [each for each in self.open if each.kind is Kind.DRILL]:
            self._close(incident, State.RESOLVED, now)
        self.raise_at_once(now, Kind.DRILL, ())

    def scream(self, now: float) -> None:
        incident = self.real[-1]
        if incident.state is not State.ALARM:
            self._alarm(incident, now, wording.SCREAM)
        elif _note(incident, wording.SCREAM):
            self._teller.report(incident, now)

    def footsteps(self, seconds: float) -> None:
        for incident in self.real:
            if incident.state is State.SUSPECTED and incident.sensed == ("sound",):
                incident.footsteps += seconds
                sustained = incident.footsteps >= SUSTAINED_FOOTSTEPS_SECONDS
                if sustained and _note(incident, wording.FOOTSTEPS):
                    incident.due += self._config.confirm_seconds

    def got_up(self, now: float) -> None:
        for incident in self.real[-1:]:
            if incident.state is State.SUSPECTED:
                self._close(incident, State.RECOVERED, now)
            elif _note(incident, wording.GOT_UP):
                self._teller.report(incident, now)
                self._teller.tell(incident, now, incident.told, Urgency.NORMAL)

    def answer(self, now: float, command: Command) -> list[Incident]:
        """Returns the incidents answered. Whoever attends to one attends to those before it."""
        named = [each for each in self.open if each.id == command.id]
        if command.id is None:
            # A drill must not be the one that speaks for a real alarm.
            incidents = sorted(self.open, key=lambda each: each.kind is not Kind.DRILL)
        elif not named or command.once in named[0].answers_counted:
            return []
        elif named[0].kind is Kind.DRILL or command.action is Action.NOT_A_FALL:
            incidents = named
        else:
            incidents = self.real[: self.real.index(named[0]) + 1]
        for incident in incidents:
            if command.once:
                incident.answers_counted.append(command.once)
            # One message speaks for them all.
            self._answer(incident, now, command, tell=incident is incidents[-1])
            incidents[-1].told = list(dict.fromkeys(incidents[-1].told + incident.told))
        return incidents

    def delivered(self, incident_id: str) -> None:
        for incident in self.open:
            if incident.id == incident_id:
                incident.reached = True

    def undelivered(self, now: float, incident_id: str, contact: str) -> None:
        """In the first round, a contact who cannot be reached is not waited for."""
        for incident in self.open:
            calling = incident.id == incident_id and incident.state is State.ALARM
            waited_for = self._contacts[:-1][incident.calls - 1 : incident.calls]
            if calling and waited_for == [contact]:
                incident.due = now

    def resume(self, now: float, outage_known: bool) -> None:
        for incident in self.open:
            if incident.state is State.SUSPECTED:
                self._alarm(incident, now, wording.RESTARTED)
            elif incident.state is State.ALARM or not outage_known:
                incident.due = now

    def tick(self, now: float) -> None:
        for incident in [each for each in reversed(self.open) if now >= each.due]:
            if incident.kind is Kind.DRILL:
                self._continue_drill(incident, now)
            elif incident.state is State.SUSPECTED:
                self._alarm(incident, now, wording.NO_ANSWER)
            elif incident.state is State.ALARM:
                self._repeat(incident, now)
            elif incident.asking_again:
                self._alarm(incident, now, wording.UNRESOLVED)
            else:
                incident.asking_again = True
                incident.due = now + max(
                    self._config.confirm_seconds, self._config.escalate_seconds
                )
                asked = [incident.by] if incident.by in self._contacts else self._contacts[:1]
                if incident is self.real[-1]:
                    self._teller.tell(incident, now, asked, Urgency.URGENT)

    def phrase(self, now: float) -> tuple[str, Phrase] | None:
        """The incident that the room should hear about, and what to say."""
        if not self.open:
            return None
        incident = (self.real or self.open)[-1]
        if incident.state is State.ACKNOWLEDGED:
            return incident.id, Phrase.ASK_AGAIN if incident.asking_again else Phrase.ANSWERED
        if incident.state is State.SUSPECTED:
            return incident.id, Phrase.ASK
        if incident.kind is Kind.DRILL:
            return incident.id, Phrase.DRILL
        unsent = not incident.reached and now - incident.entered >= UNSENT_SECONDS
        return incident.id, Phrase.UNSENT if unsent else Phrase.CALLING

    def _begin(self, now: float, kind: Kind, sensed: tuple[Sense, ...], *notes: str) -> Incident:
        started = self._teller.timestamp()
        self.open.append(Incident(new_id(), kind, State.SUSPECTED, started, now, sensed, [*notes]))
        return self.open[-1]

    def _enter(self, incident: Incident, state: State, now: float, wait: float = 0) -> None:
        incident.state, incident.entered, incident.due = state, now, now + wait
        incident.asking_again = False
        self._teller.report(incident, now)

    def _alarm(self, incident: Incident, now: float, *notes: str) -> None:
        for note in notes:
            _note(incident, note)
        if incident.state is not State.ALARM:
            incident.calls, incident.reached, incident.by = 0, False, ""
        self._enter(incident, State.ALARM, now)
        self._call(incident, now)

    def _call(self, incident: Incident, now: float) -> None:
        if self._contacts:
            contact = self._contacts[incident.calls % len(self._contacts)]
            self._teller.tell(incident, now, [contact], Urgency.URGENT)
        incident.calls += 1
        incident.last_call, incident.due = now, now + self._config.escalate_seconds

    def _repeat(self, incident: Incident, now: float) -> None:
        free = incident.calls < max(2 * len(self._contacts), FEWEST_FREE_CALLS)
        # After their first rounds, the newest alarm calls on behalf of the older ones.
        newest = incident is [each for each in self.real if each.state is State.ALARM][-1]
        if free or (newest and REPEATS.take(self._repeats, now)):
            self._call(incident, now)
        else:
            incident.due = now + min(self._config.escalate_seconds, 30)

    def _continue_drill(self, incident: Incident, now: float) -> None:
        if incident.state is State.ALARM and incident.calls < len(self._contacts):
            self._call(incident, now)
        elif now < incident.opened + DRILL_SECONDS:
            incident.due = incident.opened + DRILL_SECONDS
        else:
            _note(incident, wording.DRILL_RAN_OUT)
            incident.by = ""
            self._close(incident, State.RESOLVED, now)

    def _answer(self, incident: Incident, now: float, command: Command, tell: bool) -> None:
        if command.action is Action.ACKNOWLEDGE:
            again = incident.state is State.ACKNOWLEDGED
            incident.by = command.by
            self._enter(incident, State.ACKNOWLEDGED, now, RESOLVE_SECONDS)
            if tell and not again:
                self._teller.tell(incident, now, self._contacts, Urgency.NORMAL)
        else:
            incident.by, incident.not_a_fall = command.by, command.action is Action.NOT_A_FALL
            state = State.CANCELLED if command.action is Action.CANCEL else State.RESOLVED
            self._close(incident, state, now, tell)

    def _close(self, incident: Incident, state: State, now: float, tell: bool = True) -> None:
        assert state not in OPEN_STATES
        self.open.remove(incident)
        self._enter(incident, state, now)
        if not tell:
            return
        if state is State.RESOLVED:
            self._teller.tell(incident, now, incident.told, Urgency.NORMAL)
        elif incident.told:
            self._teller.tell(incident, now, self._contacts, Urgency.QUIET)
        else:
            text = wording.account(incident, now)
            self._teller.hold(wording.headline(incident), text, Urgency.QUIET)


def _note(incident: Incident, note: str) -> bool:
    """Whether the note is news."""
    if note in incident.notes:
        return False
    incident.notes.append(note)
    return True
