"""What is remembered of a bed, with a net that says what each test tells it to."""

import itertools

import numpy as np
import pytest

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.detector import Detector
from fallwatch.detect.events import ON_FLOOR
from fallwatch.detect.zones import Zone
from fallwatch.models.body_net import BodyNet, Stance
from fallwatch.models.bundle import load_bundle
from fallwatch.models.identity import SHIPPED_MODEL
from support.staged import frames

BED, BESIDE_BED = (80, 50), (80, 70)
NO_FALL, NEARLY_A_FALL = -6, -1


def fidgeting(places, rng):
    """A square that never looks the same twice, at each place in turn."""
    pictures = np.tile(rng.integers(100, 140, (120, 160), np.uint8), (len(places), 1, 1))
    for picture, (x, y) in zip(pictures, places, strict=True):
        picture[y - 18 : y + 18, x - 18 : x + 18] = rng.integers(0, 255, (36, 36))
    return pictures


@pytest.fixture
def reads_as_on_floor(monkeypatch):
    """For stages of (seconds, place, what the net says, its odds of a fall)."""

    def watch(*stages, zones=()):
        rng = np.random.default_rng(0)
        detector, labels = Detector(load_bundle(SHIPPED_MODEL), ["video"], zones=zones), set()
        places = [place for seconds, place, *_ in stages for _ in range(seconds * FRAME_RATE)]
        shown = iter(frames(fidgeting(places, rng), rng))
        for seconds, _, stance, odds in stages:
            said = odds, [float(each is stance) for each in Stance]
            monkeypatch.setattr(BodyNet, "read", lambda *_, said=said: said)
            for frame in itertools.islice(shown, seconds * FRAME_RATE):
                labels |= {event.label for event in detector.feed(frame)}
        return ON_FLOOR in labels

    return watch


IN_BED = 20, BED, Stance.RESTING, NO_FALL


def test_a_brief_doubt_does_not_put_someone_in_bed_on_the_floor(reads_as_on_floor):
    doubt = 10, BED, Stance.FLOOR, NO_FALL
    assert reads_as_on_floor(doubt)
    assert not reads_as_on_floor(IN_BED, doubt)


def test_someone_taken_at_first_to_be_in_bed_is_found_on_the_floor_in_the_end(reads_as_on_floor):
    assert reads_as_on_floor(IN_BED, (22, BED, Stance.FLOOR, NO_FALL))


def test_a_minute_on_the_floor_outweighs_any_time_in_bed(reads_as_on_floor):
    assert reads_as_on_floor((200, *IN_BED[1:]), (62, BED, Stance.FLOOR, NO_FALL))


def test_the_floor_beside_the_bed_counts_at_once(reads_as_on_floor):
    assert reads_as_on_floor(IN_BED, (4, BESIDE_BED, Stance.FLOOR, NO_FALL))


def test_leaving_a_rest_zone_for_the_floor_counts_however_near(reads_as_on_floor):
    bed = Zone("rest", 0, 0, 0.56, 1)
    assert reads_as_on_floor(IN_BED, (4, (98, 50), Stance.FLOOR, NO_FALL), zones=[bed])


def test_a_hint_of_a_fall_ends_the_rest(reads_as_on_floor):
    assert reads_as_on_floor(IN_BED, (4, BED, Stance.FLOOR, NEARLY_A_FALL))


def test_getting_up_ends_the_rest(reads_as_on_floor):
    up = 3, BED, Stance.UPRIGHT, NO_FALL
    assert reads_as_on_floor(IN_BED, up, (4, BED, Stance.FLOOR, NO_FALL))
