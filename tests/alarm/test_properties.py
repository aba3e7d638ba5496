"""Random events, answers, restarts and clock steps, judged only by what the machine gives out."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from fallwatch.alarm.terms import NOTICE, OPEN_STATES, Action, Message, Report
from fallwatch.detect.events import Condition, Posture
from support.room import BOTH, Room

STEP = 10
LABELS = ["fall", "possible_fall", "scream", "footsteps", "got_up", "on_floor", "speech"]
# In seconds of running: a countdown extended once, the slowest repeat, and the wait to resolve.
LONGEST = {"suspected": 60, "alarm": 15 * 60 + 30, "acknowledged": 15 * 60 + 120}


class Life(RuleBasedStateMachine):
    @initialize(contacts=st.sampled_from([("A",), ("A", "B", "C")]))
    def begin(self, contacts):
        self.room = Room(contacts)
        self.read = 0
        self.latest = {}
        self.since = {}
        self.last_call = 0.0

    def follow(self, may_close=()):
        for time, output in self.room.log[self.read :]:
            if isinstance(output, Message) and output.urgency == "urgent":
                self.last_call = time
            if isinstance(output, Report) and output.state != NOTICE:
                before = self.latest.get(output.id)
                assert output.revision == (before.revision + 1 if before else 1)
                assert before is None or before.state in OPEN_STATES
                if output.state not in ("suspected", "alarm", before and before.state):
                    assert output.state in may_close or output.kind == "drill"
                if output.state == "recovered":
                    assert before.state == "suspected"
                if not before or before.state != output.state or output.state in may_close:
                    self.since[output.id] = time
                self.latest[output.id] = output
        self.read = len(self.room.log)

    def open(self):
        return [report for report in self.latest.values() if report.state in OPEN_STATES]

    @rule(label=st.sampled_from(LABELS), sensed=st.sampled_from([BOTH, ("sound",), ("video",)]))
    def detect(self, label, sensed):
        paused = self.room.machine.memory.paused_until is not None
        self.room.detect(label, sensed, seconds=2)
        self.follow(["recovered"] if label == "got_up" else [])
        if label == "fall" and not paused:
            newest = [report for report in self.open() if report.kind != "drill"][-1]
            assert newest.state in ("suspected", "alarm")

    @rule(posture=st.sampled_from(Posture), seeing=st.sampled_from([Condition.OK, Condition.DARK]))
    def look(self, posture, seeing):
        self.room.shows(posture=posture, seeing=seeing)
        self.follow()

    @rule(action=st.sampled_from(Action), which=st.none() | st.integers(0, 5))
    def command(self, action, which):
        ids = [*self.latest, "unknown"]
        self.room.do(action, id=None if which is None else ids[which % len(ids)], seconds=900)
        leads_to = {"acknowledge": "acknowledged", "cancel": "cancelled"}
        leads_to |= {"resolve": "resolved", "not_a_fall": "resolved"}
        self.follow([leads_to.get(action)])
        if action == "help":
            assert any(each.state == "alarm" and each.kind != "drill" for each in self.open())

    @rule(seconds=st.sampled_from([1, 20, 45, 200, 1100]))
    def wait(self, seconds):
        for _ in range(0, seconds, STEP):
            self.room.wait(min(seconds, STEP), STEP)
            self.follow()
            self.every_state_ends_or_calls_in_time()

    @rule(down=st.sampled_from([0, 3, 5000]), step=st.sampled_from([0, -3e5, 3e5, -2]))
    def restart(self, down, step):
        self.room.wall_offset += step
        self.since = {key: time + down for key, time in self.since.items()}
        self.last_call += down
        self.room.restart(down)
        self.follow()
        assert all(report.state != "suspected" for report in self.open())

    @rule(step=st.sampled_from([-3e5, -40, 40, 3e5]))
    def step_the_clock(self, step):
        self.room.wall_offset += step

    @rule(delivers=st.sampled_from([True, False, None]))
    def change_the_network(self, delivers):
        self.room.delivers = delivers

    @invariant()
    def every_state_ends_or_calls_in_time(self):
        for report in self.open():
            since = self.since[report.id]
            if report.state == "alarm":
                since = max(since, self.last_call)
            assert self.room.now - since <= LONGEST[report.state] + 2 * STEP, report

    def teardown(self):
        if hasattr(self, "room"):
            unanswered = [each.id for each in self.open() if each.kind != "drill"]
            self.wait(1100)
            assert all(self.latest[key].state == "alarm" for key in unanswered)


TestLife = Life.TestCase
TestLife.settings = settings(
    max_examples=200, stateful_step_count=40, deadline=None, derandomize=True, database=None
)
