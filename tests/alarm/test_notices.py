import itertools
import re

from fallwatch.alarm.terms import Message, Report
from fallwatch.alarm.watch import Fault
from fallwatch.detect.events import Condition
from support.room import Room

DAY = 86_400


def test_a_bad_day_stays_inside_the_quota_and_a_new_incident_goes_at_full_speed():
    room = Room(contacts=("A", "B", "C"), no_activity_hours=0)
    room.detect("fall")
    for _ in range(DAY // 240):
        room.detect("possible_fall", ("sound",))
        room.shows(hearing=Condition.SILENT)
        room.wait(120, step=10)
        room.shows(hearing=Condition.OK)
        room.wait(120, step=10)
    assert len(room.of(Message)) <= 190
    assert max(b[0] - a[0] for a, b in itertools.pairwise(room.calls)) <= 15 * 60 + 30
    began = room.now
    room.detect("fall")
    room.wait(280)
    new = room.changes[-1].id
    calls = [(t - began, m.contact) for t, m in room.log if getattr(m, "incident", None) == new]
    assert calls == [(30, "A"), (150, "B"), (270, "C")]


def test_possible_falls_are_summed_up_across_a_restart_and_leave_room_for_a_fault():
    room = Room(no_activity_hours=0)
    for count in range(300):
        room.detect("possible_fall", ("sound",))
        room.wait(240, step=60)
        if count == 100:
            room.restart()
    room.shows(hearing=Condition.SILENT)
    room.wait(30)
    bodies = [message.body for message in room.of(Message) if message.contact == "Daughter"]
    assert "Cannot hear" in bodies[-1] and len(bodies) < 25
    lines = [line for body in bodies for line in body.splitlines() if "like a fall" in line]
    assert sum(int((re.findall(r"(\d+) times", line) or [1])[0]) for line in lines) == 300
    assert room.notices.count("possible_fall") == 300


def test_a_fault_is_told_once_across_a_restart_and_again_when_it_is_over():
    room = Room()
    room.shows(hearing=Condition.SILENT)
    room.wait(3600, step=10)
    room.restart()
    room.wait(3600, step=10)
    assert [each.text for each in room.of(Report)] == [
        "Cannot hear: the microphone gives only silence."
    ]
    room.shows(hearing=Condition.OK)
    room.wait(3600, step=10)
    assert room.notices == ["problem", "problem_over"] and len(room.of(Message)) == 4


def test_a_blip_is_not_told_but_a_fault_that_keeps_coming_back_is():
    room = Room()
    for count in range(20):
        room.shows(seeing=Condition.ABSENT)
        room.wait(10)
        room.shows(seeing=Condition.OK)
        room.wait(10)
        assert count or not room.notices
    assert room.notices == ["problem"]


def test_darkness_reads_cannot_see_and_sound_carries_on():
    room = Room()
    room.shows(seeing=Condition.DARK)
    room.wait(30)
    assert "Cannot see" in room.of(Message)[0].title and room.of(Message)[0].urgency == "quiet"
    room.detect("fall", ("sound",))
    room.wait(30)
    assert room.states == ["suspected", "alarm"]


def test_nights_are_quiet_but_a_whole_day_of_darkness_is_a_problem():
    def loud():
        return [each.title for each in room.of(Message) if each.urgency != "quiet"]

    room = Room(contacts=["Daughter"], no_activity_hours=0)
    for seeing, hours in [(Condition.DARK, 20), (Condition.OK, 4)] * 3 + [(Condition.DARK, 20)]:
        room.shows(seeing=seeing)
        room.wait(hours * 3600, step=600)
    room.restart()
    assert not loud()
    room.wait(5 * 3600, step=600)
    room.restart()
    room.wait(DAY, step=600)
    assert loud() == ["Kitchen: Dark for a whole day"]


def test_a_moved_camera_and_the_daemons_own_faults_are_told():
    room = Room()
    room.machine.faults = {"store": Fault("Cannot store alerts", "the card is full", 0)}
    room.shows(view_changed=True)
    room.wait(30)
    assert [each.text.split(":")[0] for each in room.of(Report)] == [
        "Cannot store alerts",
        "The camera has moved",
    ]


def test_devices_that_are_off_in_a_pause_are_no_fault():
    room = Room()
    room.do("pause")
    room.shows(hearing=Condition.ABSENT, seeing=Condition.ABSENT)
    room.wait(1000)
    assert room.notices == ["paused"]


def test_twelve_hours_with_nobody_about_is_told():
    room = Room()
    room.wait(3600, step=60)
    room.shows(last_activity=3600.0)
    room.wait(12 * 3600 - 60, step=60)
    assert not room.notices
    room.wait(3600, step=60)
    room.shows(last_activity=2.0)  # from a detector that has restarted
    assert room.notices == ["no_activity", "activity"]


def test_away_mutes_only_the_lack_of_activity_and_ends_by_itself():
    room = Room()
    room.do("away", seconds=3 * DAY)
    room.wait(DAY, step=600)
    room.restart(down=DAY)
    room.detect("fall")
    room.do("resolve")
    room.wait(DAY, step=600)
    assert room.notices == ["away", "home"] and room.states[0] == "suspected"
    room.wait(12 * 3600, step=600)
    assert room.notices[-1] == "no_activity"
