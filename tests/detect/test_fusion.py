from fallwatch.detect.events import Event
from fallwatch.detect.fusion import Fusion

SEEN, HEARD = ("video",), ("sound",)


def merged(script, watched, seconds=20):
    """`script` gives, by the second, the label and senses of what a part emitted."""
    fusion, events = Fusion(), []
    for now in range(seconds):
        emitted = (
            [Event(now - 1, now, script[now][0], 0.9, now, script[now][1])] if now in script else []
        )
        events += fusion.merge(emitted, now, watched(now), last=now == seconds - 1)
    return [(event.label, event.emitted) for event in events]


def lit(_):
    return True


def test_in_the_dark_a_heard_fall_is_a_fall_at_once():
    assert merged({3: ("fall", HEARD)}, lambda _: False) == [("fall", 3)]


def test_a_fall_that_a_working_camera_did_not_see_is_still_told():
    assert merged({3: ("fall", HEARD)}, lit) == [("possible_fall", 5)]


def test_a_camera_that_fails_with_the_fall_does_not_overrule_the_sound():
    assert merged({3: ("fall", HEARD)}, lambda now: now < 4) == [("fall", 5)]


def test_one_fall_seen_and_heard_is_one_event_and_the_next_is_another():
    script = {3: ("fall", HEARD), 4: ("fall", SEEN), 5: ("fall", HEARD), 12: ("fall", SEEN)}
    assert merged(script, lit) == [("fall", 4), ("fall", 12)]


def test_what_is_waiting_when_the_recording_ends_is_decided():
    assert merged({3: ("fall", HEARD)}, lit, seconds=5) == [("possible_fall", 4)]


def test_other_events_pass_through():
    assert merged({3: ("fall", SEEN), 4: ("scream", HEARD)}, lit) == [("fall", 3), ("scream", 4)]


def test_sound_adds_to_what_is_seen_briefly_and_never_takes_from_it():
    fusion = Fusion()
    assert [fusion.heard_odds(evidence) for evidence in (None, -30)] == [0, 0]
    assert fusion.heard_odds(50) == fusion.heard_odds(None) > 0
    assert [fusion.heard_odds(-30) for _ in range(50)][-1] == 0
