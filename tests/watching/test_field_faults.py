"""What homes do to a fall sensor, through the shipped model and the alarm's rules.

The scenes are simulated, from seeds that training does not use. A net errs now and then, so where
it decides, a test plays ROOMS rooms and allows one to go wrong. Falls from a seat are found less
often than that; benchmarks/simulated_falls.py measures how often.
"""

import itertools

import numpy as np
import pytest

from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.capture.tail import with_tail
from fallwatch.config import Config
from fallwatch.detect.detector import Detector
from fallwatch.detect.events import FALL, GOT_UP, ON_FLOOR, Condition, Posture
from fallwatch.detect.zones import Zone
from fallwatch.models.body_net import Stance
from fallwatch.models.bundle import load_bundle
from fallwatch.models.identity import SHIPPED_MODEL
from fallwatch_export.corpus import degrade
from fallwatch_export.evaluate.alarms import run_with_alarm
from fallwatch_export.simulate import daily, falls, floor, look_alikes, props, seats
from fallwatch_export.simulate.actor import Actor
from fallwatch_export.simulate.body import Axis
from support.staged import bed_zone, frames, long_lie, long_rest, long_sit, staged

ROOMS = 10


@pytest.fixture(scope="module")
def bundle():
    return load_bundle(SHIPPED_MODEL)


def films(*acts, count=ROOMS, **setting):
    return itertools.islice(staged(acts, **setting), count)


class Watched:
    def __init__(self, bundle, items, zones=(), **settings):
        self.detector = Detector(bundle, zones=zones)
        self.events, self.incidents = run_with_alarm(self.detector, items, Config(**settings))
        self.labels = [event.label for event in self.events]
        self.status = self.detector.status


def nearly_all(outcomes):
    outcomes = [bool(outcome) for outcome in outcomes]
    assert len(outcomes) == ROOMS
    assert sum(outcomes) >= ROOMS - 1, outcomes


@pytest.mark.parametrize("fall", [falls.topple, falls.trip])
def test_a_fall_opens_an_incident(bundle, fall):
    nearly_all(Watched(bundle, frames(film.pictures, rng)).incidents for film, rng in films(fall))


@pytest.mark.parametrize("act", [daily.bend, daily.snatch, daily.crouch, seats.sit, seats.rest])
def test_bending_kneeling_tying_a_shoe_and_resting_open_none(bundle, act):
    nearly_all(not Watched(bundle, frames(f.pictures, rng)).incidents for f, rng in films(act))


def test_jumping_on_the_spot_is_not_lying_on_the_floor(bundle):
    rooms = films(look_alikes.jump)
    nearly_all(not Watched(bundle, frames(film.pictures, rng)).events for film, rng in rooms)


@pytest.mark.parametrize("stay", [long_sit, long_rest])
def test_minutes_of_shifting_in_a_chair_or_a_bed_open_none(bundle, stay):
    rooms = films(stay, stride=2)
    nearly_all(not Watched(bundle, frames(f.pictures, rng, 2)).incidents for f, rng in rooms)


def test_minutes_of_turning_over_on_the_floor_are_not_getting_up(bundle):
    rooms = [Watched(bundle, frames(f.pictures, rng, 2)) for f, rng in films(long_lie, stride=2)]
    assert not any(GOT_UP in watched.labels for watched in rooms)
    nearly_all(watched.status.posture is Posture.ON_FLOOR for watched in rooms)


def test_putting_the_light_out_on_lying_down_opens_none(bundle):
    def outcome(film, rng):
        lain = np.argmax(film.people[0].stances == Stance.RESTING) + rng.integers(5, 30)
        pictures = np.concatenate([film.pictures[:lain], film.pictures[-40:] // 60])
        return not Watched(bundle, frames(pictures, rng)).incidents

    nearly_all(itertools.starmap(outcome, films(seats.lie_on_bed)))


def test_lying_in_a_rest_zone_is_never_a_long_lie(bundle):
    for film, rng in films(seats.lie_on_bed, count=4):
        items = with_tail(frames(film.pictures, rng), 25)
        watched = Watched(bundle, items, [bed_zone(film)], long_lie_seconds=20)
        assert not watched.incidents
        assert ON_FLOOR not in watched.labels


def test_a_fall_beside_the_bed_counts(bundle):
    def outcome(film, rng):
        _, top, _, bottom, _ = film.people[0].sightings[-1]
        bed = bed_zone(film)
        if (top + bottom) / 2 / film.pictures.shape[1] < bed.bottom:
            return None  # the far side, where the bed hides the floor
        return Watched(bundle, frames(film.pictures, rng), [bed]).incidents

    outcomes = itertools.starmap(outcome, films(falls.roll_off_bed, count=None))
    nearly_all(itertools.islice((each for each in outcomes if each is not None), ROOMS))


def test_a_fall_whose_frames_were_lost_is_raised_within_ten_seconds(bundle):
    def outcome(film, rng):
        (fall,) = film.people[0].falls
        shown = frames(film.pictures, rng)
        del shown[fall.start - 2 : fall.landed + 8]
        incidents = Watched(bundle, with_tail(shown, 6)).incidents
        return incidents and incidents[0].opened <= fall.landed / FRAME_RATE + 10

    nearly_all(itertools.starmap(outcome, films(falls.topple)))


def test_a_fall_at_two_frames_a_second(bundle):
    rooms = films(falls.topple)
    nearly_all(Watched(bundle, frames(film.pictures, rng)[::5]).incidents for film, rng in rooms)


def test_a_fall_after_ten_still_minutes(bundle):
    (film, rng), *_ = films(falls.topple, count=1)
    shown = frames(film.pictures, rng)
    later = (Frame(frame.time + 600, frame.picture) for frame in shown[1:])
    events = Watched(bundle, itertools.chain(with_tail(shown[:1], 600), later)).events
    expected = [event for event in Watched(bundle, shown).events if event.label == FALL]
    found = [event.emitted - 600 for event in events if event.label == FALL]
    assert found == pytest.approx([event.emitted for event in expected], abs=0.5)
    assert found


def test_lying_down_unnoticed_becomes_a_long_lie(bundle):
    def outcome(film, rng):
        items = with_tail(frames(film.pictures, rng), 25)
        watched = Watched(bundle, items, long_lie_seconds=20)
        return watched.incidents and watched.status.posture is Posture.ON_FLOOR

    nearly_all(itertools.starmap(outcome, films(floor.lie_on_floor)))


def test_lying_with_the_feet_to_the_camera_is_not_sitting(bundle):
    rooms = films(look_alikes.lie_back)
    nearly_all(ON_FLOOR in Watched(bundle, frames(f.pictures, rng)).labels for f, rng in rooms)


def test_getting_up_is_seen(bundle):
    rooms = films(falls.topple, lambda actor: actor.wait(4), floor.get_up)
    nearly_all(GOT_UP in Watched(bundle, frames(f.pictures, rng)).labels for f, rng in rooms)


def test_someone_helped_up_unseen_is_no_longer_on_the_floor(bundle):
    film, rng = next(films(falls.topple, lambda actor: actor.wait(12, 0)))
    assert Watched(bundle, frames(film.pictures, rng)).status.posture is Posture.ON_FLOOR
    unlit, empty = (
        still.repeat(100, axis=0) for still in (film.pictures[:1] // 60, film.pictures[:1])
    )
    watched = Watched(bundle, frames(np.concatenate([film.pictures, unlit, empty]), rng))
    assert watched.status.posture is not Posture.ON_FLOOR


def test_a_visitor_walking_past_is_not_the_fallen_person_getting_up(bundle):
    def visitor(resident, camera):
        passer = Actor(resident.rng, *camera.spot(resident.rng, in_view=False))
        passer.wait(resident.tick / FRAME_RATE + 4, 0)
        passer.walk_to(*(resident.now[[Axis.X, Axis.Z]] - [0, 0.5]))
        passer.wait(2)
        passer.walk_to(*camera.spot(resident.rng, in_view=False))
        return passer

    for film, rng in films(falls.topple, company=visitor, count=3 * ROOMS):
        assert GOT_UP not in Watched(bundle, frames(film.pictures, rng)).labels


def lamp_switched(pictures, rng):
    return degrade.lit(pictures, degrade.lamp(pictures, len(pictures) // 2, rng), 0, rng)


def night_mode(pictures, rng):
    half = len(pictures) // 2
    return np.concatenate([pictures[:half], degrade.dark(pictures[half:], rng)])


def exposure_steps(pictures, rng):
    gains = np.repeat(rng.uniform(0.5, 1.2, len(pictures)), 15)[: len(pictures), None, None]
    return degrade.lit(pictures, gains, 0, rng)


def bumped(pictures, rng):
    return degrade.bumped(pictures, len(pictures) // 2, rng)


@pytest.mark.parametrize("upset", [lamp_switched, night_mode, exposure_steps, bumped])
def test_changes_of_light_and_a_bump_open_no_incident(bundle, upset):
    for film, rng in films(daily.idle):
        assert not Watched(bundle, frames(upset(film.pictures, rng), rng)).incidents


def test_darkness_reads_as_cannot_see_and_keeps_a_person_on_the_floor(bundle):
    (film, rng), *_ = films(falls.topple, count=1)
    pictures = np.concatenate([film.pictures, film.pictures[-1:].repeat(900, axis=0) // 60])
    watched = Watched(bundle, frames(pictures, rng))
    assert watched.status.seeing is Condition.DARK
    assert watched.status.posture is Posture.ON_FLOOR
    assert [incident.alarmed for incident in watched.incidents] == [True]


@pytest.mark.parametrize("thing", [props.pet, props.dropped_thing, props.curtain, props.door])
def test_pets_and_things_are_not_people(bundle, thing):
    watched = (Watched(bundle, frames(film.pictures, rng)) for film, rng in films(things=[thing]))
    nearly_all(not each.incidents and ON_FLOOR not in each.labels for each in watched)


def test_television_is_not_a_person(bundle):
    for film, rng in films(things=[props.curtain], television=True):
        assert not Watched(bundle, frames(film.pictures, rng)).events


def test_an_ignored_zone_hides_what_happens_in_it(bundle):
    (film, rng), *_ = films(falls.topple, count=1)
    everything = Zone(kind="ignore", left=0, top=0, right=1, bottom=1)
    assert not Watched(bundle, frames(film.pictures, rng), [everything]).events


def test_a_microphone_that_gives_zeros_is_reported_and_video_decides(bundle):
    (film, rng), *_ = films(falls.topple, count=1)
    shown = frames(film.pictures, rng)
    zeros = [Block(frame.time, np.zeros(1600, np.float32)) for frame in shown]
    watched = Watched(bundle, itertools.chain(*zip(shown, zeros, strict=True)))
    assert watched.status.hearing is Condition.SILENT
    assert FALL in watched.labels
    assert watched.events == Watched(bundle, shown).events


def test_a_camera_that_stops_just_after_a_fall_still_raises_it(bundle):
    def outcome(film, rng):
        landed = film.people[0].falls[0].landed
        detector = Detector(bundle)
        shown = frames(film.pictures, rng)[: landed + 3]
        events = [event for frame in shown for event in detector.feed(frame)]
        events += detector.advance(landed / FRAME_RATE + 5)
        assert detector.status.seeing is Condition.ABSENT
        return FALL in [event.label for event in events]

    nearly_all(itertools.starmap(outcome, films(falls.topple)))
