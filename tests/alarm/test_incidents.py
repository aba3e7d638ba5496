import pytest

from fallwatch.alarm.terms import Message, Speech
from fallwatch.detect.events import Condition, Posture
from support.room import Room


def reach(state, **settings):
    room = Room(**settings)
    if state != "idle":
        room.detect("fall")
    if state in ("alarm", "acknowledged"):
        room.wait(30)
    if state == "acknowledged":
        room.do("acknowledge", by="Daughter")
    return room


def test_an_unanswered_fall_calls_each_contact_in_turn_and_round_again():
    room = reach("suspected")
    room.wait(29)
    assert room.states == ["suspected"] and not room.of(Message)
    room.wait(400)
    assert room.states == ["suspected", "alarm"]
    assert room.calls == [
        (30, "Daughter"),
        (150, "Neighbour"),
        (270, "Daughter"),
        (390, "Neighbour"),
    ]
    assert room.of(Speech)[:3] == [Speech("ask", 0), Speech("ask", 1), Speech("calling", 0)]


def test_a_call_says_where_when_what_and_what_to_do():
    room = reach("alarm", phone="01632 960000", entry_notes="Key safe by the door")
    call = room.of(Message)[0]
    assert call.title == "Kitchen: Fall" and call.answerable
    for words in (room.changes[0].started[11:16], "seen and heard", "Call or go", "960000", "safe"):
        assert words in call.body


@pytest.mark.parametrize("state", ["recovered", "cancelled"])
def test_a_fall_that_ends_well_is_told_quietly(state):
    room = reach("suspected")
    room.detect("got_up") if state == "recovered" else room.do("cancel")
    room.wait(600)
    assert room.states == ["suspected", state]
    told = [(message.contact, message.urgency) for message in room.of(Message)]
    assert told == [("Daughter", "quiet"), ("Neighbour", "quiet")]


@pytest.mark.parametrize("state", ["suspected", "alarm", "acknowledged"])
def test_nothing_sensed_closes_an_incident_but_getting_up_in_the_countdown(state):
    room = reach(state)
    for label in ("speech", "footsteps", "glass", "dog", "background", "on_floor"):
        room.detect(label, ("sound",), seconds=10)
    room.shows(posture=Posture.UPRIGHT)  # a visitor
    room.shows(seeing=Condition.DARK, posture=Posture.UNKNOWN)
    room.shows(seeing=Condition.ABSENT, hearing=Condition.SILENT)
    room.wait(30)
    assert room.states[-1] == ("acknowledged" if state == "acknowledged" else "alarm")


def test_getting_up_after_the_alarm_is_reported_and_the_calls_go_on():
    room = reach("alarm")
    room.detect("got_up")
    room.wait(120)
    assert (
        room.states == ["suspected", "alarm", "alarm"]
        and "get up afterwards" in room.changes[-1].text
    )
    assert len(room.calls) == 2


def test_footsteps_after_a_heard_fall_extend_the_countdown_once():
    room = Room()
    room.detect("fall", ("sound",))
    for _ in range(59):
        room.detect("footsteps", ("sound",), seconds=2)
        room.wait(1)
    assert room.states == ["suspected"]
    room.wait(1)
    assert "heard, but not seen" in room.of(Message)[0].body
    assert "Footsteps" in room.of(Message)[0].body


def test_a_scream_alone_is_nothing():
    room = Room()
    room.detect("scream")
    room.wait(100)
    assert not room.log


@pytest.mark.parametrize("state", ["suspected", "acknowledged", "on the floor"])
def test_a_scream_escalates(state):
    room = reach("idle" if state == "on the floor" else state)
    room.shows(posture=Posture.ON_FLOOR)
    room.detect("scream")
    assert room.states[-1] == "alarm" and "scream" in room.of(Message)[-1].body


@pytest.mark.parametrize("state", ["idle", "suspected", "alarm", "acknowledged"])
@pytest.mark.parametrize("paused", [False, True])
def test_the_help_button_always_calls(state, paused):
    room = reach(state, confirm_seconds=30)
    if paused:
        room.do("pause")
    room.wait(31 if state == "alarm" else 1)
    room.do("help")
    assert room.states[-1] == "alarm" and room.calls[-1][0] == room.now


@pytest.mark.parametrize("again", ["help", "fall"])
def test_pressing_or_falling_again_and_again_still_reaches_the_second_contact(again):
    room = Room()
    for _ in range(40):
        room.do("help") if again == "help" else room.detect("fall")
        room.wait(5)
    assert "Neighbour" in {contact for _, contact in room.calls}
    assert len(room.calls) < 10


def test_an_acknowledgement_stops_the_calls_and_everyone_hears():
    room = reach("acknowledged")
    room.wait(14 * 60)
    assert len(room.calls) == 1 and room.said[-1] == "answered"
    assert room.of(Message)[-1].contact == "Neighbour" and "(Daughter)" in room.of(Message)[-1].body
    room.do("resolve", by="Daughter")
    room.wait(3600)
    assert room.states == ["suspected", "alarm", "acknowledged", "resolved"]
    assert [message.title for message in room.of(Message)[-2:]] == ["Kitchen: Alarm over"] * 2


def test_an_alarm_left_unresolved_asks_again_and_returns():
    room = reach("acknowledged")
    room.wait(15 * 60)
    assert room.said[-1] == "ask_again" and room.calls[-1] == (room.now, "Daughter")
    room.wait(120)
    assert room.states[-1] == "alarm"


@pytest.mark.parametrize("state", ["alarm", "acknowledged"])
def test_a_new_fall_alarms_afresh_and_an_answer_to_the_old_one_does_not_stop_it(state):
    room = reach(state)
    old = room.changes[0].id
    room.detect("fall")
    room.do("resolve", id=old)
    room.wait(30)
    assert room.changes[-1].state == "alarm" and room.changes[-1].id != old


def test_resolving_the_newest_incident_resolves_those_before_it():
    room = reach("alarm")
    room.detect("fall")
    room.do("resolve", id=room.changes[-1].id)
    assert not room.machine.memory.incidents
    assert room.of(Message)[-1].title == "Kitchen: Alarm over"


def test_an_answer_that_is_collected_twice_counts_once():
    room = reach("alarm")
    answer = {"id": room.changes[0].id, "once": "abc"}
    room.do("acknowledge", **answer)
    room.wait(20 * 60)
    room.restart()
    room.do("acknowledge", **answer)
    assert room.states[-1] == "alarm"


def test_still_on_the_floor_after_i_am_fine_is_a_new_incident():
    room = reach("suspected")
    room.shows(posture=Posture.ON_FLOOR)
    room.do("cancel")
    room.wait(119)
    assert room.states == ["suspected", "cancelled"]
    room.wait(31)
    assert room.states[2:] == ["suspected", "alarm"] and room.changes[-1].id != room.changes[0].id
    assert "still on the floor" in room.changes[-1].text


@pytest.mark.parametrize(
    ("then", "raised"),
    [
        ({}, True),
        ({"posture": Posture.UNKNOWN, "seeing": Condition.DARK}, True),
        ({"posture": Posture.UNKNOWN}, False),
        ({"posture": Posture.UPRIGHT}, False),
    ],
)
def test_a_long_lie(then, raised):
    room = Room()
    room.shows(posture=Posture.ON_FLOOR)
    room.wait(60)
    room.shows(posture=Posture.UNKNOWN)  # a moment's doubt does not restart the count
    room.wait(10)
    room.shows(posture=Posture.ON_FLOOR)
    room.shows(**then)
    room.wait(140)
    expected = [("long_lie", "suspected"), ("long_lie", "alarm")] if raised else []
    assert [(report.kind, report.state) for report in room.changes] == expected


@pytest.mark.parametrize("follows", ["scream in the dark", "scream", "floor", "nothing"])
def test_a_possible_fall_is_a_notice_unless_something_follows(follows):
    room = Room()
    room.detect("possible_fall", ("sound",))
    room.wait(10)
    if follows == "scream in the dark":
        room.shows(seeing=Condition.DARK)
    if "scream" in follows:
        room.detect("scream")
    elif follows == "floor":
        room.shows(posture=Posture.ON_FLOOR)
    room.wait(30)
    assert room.notices.count("possible_fall") == 1 and room.of(Message)[0].urgency == "quiet"
    assert room.states == ([] if follows in ("nothing", "scream") else ["suspected", "alarm"])


@pytest.mark.parametrize("state", ["idle", "suspected", "alarm", "acknowledged"])
def test_privacy_on_and_off_in_every_state(state):
    room = reach(state)
    room.do("pause", seconds=24 * 3600)
    before = {report.id for report in room.changes}
    room.detect("fall")
    room.wait(2 * 3600 - 1)
    assert {report.id for report in room.changes} == before and room.notices == ["paused"]
    assert "Kitchen: Paused" in [message.title for message in room.of(Message)]
    assert (len(room.calls) > 5) == (state != "idle")
    room.wait(1)
    assert room.notices == ["paused", "resumed"]
    room.detect("fall")
    assert room.changes[-1].state == "suspected" and room.changes[-1].id not in before


def test_after_a_restart_the_countdown_has_expired_and_a_pause_is_over():
    room = reach("suspected")
    room.do("pause")
    room.restart(down=1)
    assert room.states == ["suspected", "alarm"] and room.changes[0].id == room.changes[1].id
    assert room.notices == ["paused", "resumed"]


@pytest.mark.parametrize("step", [-5 * 86_400, 5 * 86_400])
def test_a_step_of_the_clock_moves_no_timer(step):
    room = reach("suspected")
    room.wait(10)
    room.wall_offset += step
    room.wait(150)
    assert room.calls == [(30, "Daughter"), (150, "Neighbour")]
    room.wall_offset -= step + room.now
    room.detect("fall")
    assert (
        room.changes[-1].time == room.changes[0].time and room.changes[-1].id != room.changes[0].id
    )


def test_a_contact_who_cannot_be_reached_is_not_waited_for_and_the_resident_is_told():
    room = reach("suspected")
    room.delivers = False
    room.wait(60)
    assert room.calls == [(30, "Daughter"), (30, "Neighbour")] and room.said[-1] == "unsent"
    room.delivers = True
    room.wait(120)
    assert room.said[-1] == "calling"


def test_a_drill_is_marked_ends_by_itself_and_never_answers_for_a_real_alarm():
    room = reach("alarm")
    room.do("drill")
    drill = room.changes[-1]
    assert drill.kind == "drill" and "DRILL" in room.of(Message)[-1].title
    room.do("acknowledge", id=drill.id)
    room.wait(1000)
    assert [(each.kind, each.state) for each in room.machine.memory.incidents] == [
        ("fall", "alarm")
    ]


def test_an_answer_for_everything_is_told_as_the_real_alarms_and_not_as_the_drills():
    room = reach("alarm")
    room.do("drill")
    room.do("resolve")
    assert room.of(Message)[-1].title == "Kitchen: Alarm over"


def test_a_contact_removed_in_mid_alarm_is_no_longer_told():
    room = reach("acknowledged")
    room.config, room.log = Room(contacts=["Neighbour"]).config, []
    room.restart()
    room.wait(1100)
    room.do("resolve")
    assert {message.contact for message in room.of(Message)} == {"Neighbour"}
