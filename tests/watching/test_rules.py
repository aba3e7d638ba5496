"""The net is scripted: a figure walks in and stands, and then the net sees it on the floor."""

import numpy as np
import pytest

from fallwatch.detect.clock import Tick
from fallwatch.detect.events import FALL, ON_FLOOR
from fallwatch.detect.watching import Watching
from fallwatch.models.body_net import BodyNet, Stance
from fallwatch.models.bundle import load_bundle
from fallwatch.models.identity import SHIPPED_MODEL

HALTS, FALLS, ENDS = 20, 34, 70


def room(seed):
    return np.random.default_rng(seed).integers(60, 200, (15, 20)).repeat(8, 0).repeat(8, 1)


def picture(tick, then):
    later = tick >= FALLS
    seen = room(later and then == "the whole view changes").astype(np.uint8)
    left, top = 30 + 2 * min(tick, HALTS), 60 if later and then == "it moves" else 30
    if later and then == "it sinks":
        top = min(36 + 3 * (tick - FALLS), 75)
    seen[top:100, left : left + 20] = 10
    seen[0, 0] = tick  # not a frozen picture
    return seen


def watching_with(monkeypatch, read):
    monkeypatch.setattr(BodyNet, "read", read)
    bundle = load_bundle(SHIPPED_MODEL)
    return Watching(bundle.manifest.watching, bundle.tables.under("watching"))


def labels_given(monkeypatch, fall_odds, then, every=1, low_ticks=0):
    def read(*_):
        odds, stance = (fall_odds, Stance.FLOOR) if tick >= FALLS else (-3, Stance.UPRIGHT)
        stance = Stance.LOW if FALLS <= tick < FALLS + low_ticks else stance
        return odds, [float(each is stance) for each in Stance]

    watching, labels = watching_with(monkeypatch, read), []
    for tick in range(ENDS):
        seen = None if tick % every else picture(tick, then)
        labels += [event.label for event in watching.step(Tick(tick, None, seen))]
    return labels


@pytest.mark.parametrize(
    ("then", "falls"), [("nothing moves", 0), ("it moves", 1), ("the whole view changes", 1)]
)
def test_a_track_that_has_not_moved_since_it_stood_has_not_fallen(monkeypatch, then, falls):
    assert labels_given(monkeypatch, 9, then).count(FALL) == falls


@pytest.mark.parametrize(("then", "falls"), [("it moves", 0), ("it sinks", 1)])
def test_a_movement_too_brief_for_a_body_needs_better_odds(monkeypatch, then, falls):
    labels = labels_given(monkeypatch, 1.5, then, low_ticks=8)
    assert (labels.count(FALL), labels.count(ON_FLOOR)) == (falls, 1)


@pytest.mark.parametrize(("low_ticks", "falls"), [(0, 1), (8, 0)])
def test_plunging_to_the_floor_is_a_fall_whatever_its_odds(monkeypatch, low_ticks, falls):
    labels = labels_given(monkeypatch, -3, "it sinks", low_ticks=low_ticks)
    assert labels == [FALL] * falls + [ON_FLOOR]


@pytest.mark.parametrize(("every", "fall_odds", "falls"), [(2, -3, 0), (5, -3, 1), (5, 9, 1)])
def test_reaching_the_floor_in_too_few_pictures_is_one_fall(monkeypatch, every, fall_odds, falls):
    assert labels_given(monkeypatch, fall_odds, "it moves", every) == [FALL] * falls + [ON_FLOOR]


def test_a_fall_guessed_from_a_gap_shows_in_the_chance_of_a_fall(monkeypatch):
    def read(*_):
        stances = {Stance.LOW: 0.7, Stance.FLOOR: 0.3} if tick >= FALLS else {Stance.UPRIGHT: 1}
        return -3, [stances.get(each, 0) for each in Stance]

    watching, chances = watching_with(monkeypatch, read), []
    for tick in range(ENDS):
        seen = None if HALTS < tick < FALLS else picture(tick, "it sinks")
        events = watching.step(Tick(tick, None, seen))
        chances += [watching.fall_chance for event in events if event.label == FALL]
    assert chances == [pytest.approx(0.5)]
