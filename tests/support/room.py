"""The state machine, with a clock that a test turns."""

from dataclasses import replace

import msgspec

from fallwatch.alarm.machine import Machine, Memory
from fallwatch.alarm.terms import NOTICE, Action, Command, Message, Report, Speech, Urgency
from fallwatch.config import Config, Contact
from fallwatch.detect.events import Condition, Event, Posture, Status

HEALTHY = Status(Condition.OK, Condition.OK, Posture.UPRIGHT)
BOTH = ("sound", "video")


class Room:
    def __init__(self, contacts=("Daughter", "Neighbour"), **settings):
        people = tuple(Contact(name=name, url="json://127.0.0.1/") for name in contacts)
        self.config = Config(name="Kitchen", contacts=people, **settings)
        self.now, self.wall_offset, self.status = 0.0, 1.8e9, HEALTHY
        self.delivers = True
        self.log = []
        self.machine = Machine(self.config, "sensor", self.wall)
        self.saved = msgspec.json.encode(Memory(wall=self.wall()))
        self.wait(0)

    def wall(self):
        return self.now + self.wall_offset

    def wait(self, seconds, step=1.0):
        end = self.now + seconds
        self._take(self.machine.sense(self.now, [], self.status))
        while self.now < end:
            self.now = min(self.now + step, end)
            self._take(self.machine.sense(self.now, [], self.status))

    def detect(self, label, sensed=BOTH, seconds=1.0):
        event = Event(self.now - seconds, self.now, label, 0.9, self.now, sensed)
        self._take(self.machine.sense(self.now, [event], self.status))

    def shows(self, **changes):
        self.status = replace(self.status, **changes)
        self.wait(0)

    def do(self, action, **details):
        self._take(self.machine.command(self.now, Command(Action(action), **details)))

    def restart(self, down=5.0):
        """As after a power cut: only what the daemon would have stored is left."""
        self.now += down
        self.machine = Machine(self.config, "sensor", self.wall)
        self._take(self.machine.restore(self.now, msgspec.json.decode(self.saved, type=Memory)))

    def of(self, kind):
        return [output for _, output in self.log if isinstance(output, kind)]

    @property
    def changes(self):
        return [report for report in self.of(Report) if report.state != NOTICE]

    @property
    def states(self):
        return [report.state for report in self.changes]

    @property
    def notices(self):
        return [report.kind for report in self.of(Report) if report.state == NOTICE]

    @property
    def calls(self):
        """(when, to whom)"""
        messages = [(time, each) for time, each in self.log if isinstance(each, Message)]
        return [(time, each.contact) for time, each in messages if each.urgency is Urgency.URGENT]

    @property
    def said(self):
        return [speech.phrase for speech in self.of(Speech)]

    def _take(self, outputs):
        self.log += [(self.now, output) for output in outputs]
        sent = [output for output in outputs if not isinstance(output, Speech)]
        if sent:
            self.saved = msgspec.json.encode(self.machine.memory)
        for item in sent if self.delivers is not None else ():
            self._take(self.machine.sent(self.now, item, self.delivers))
