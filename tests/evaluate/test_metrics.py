import sys
import types
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fallwatch.detect.events import Event
from fallwatch_export.corpus.labels import Clip, Span
from fallwatch_export.evaluate.alarms import Raised
from fallwatch_export.evaluate.intervals import rate_interval, share_interval
from fallwatch_export.evaluate.metrics import Tally, aed_tally, count_falls, event_tally
from fallwatch_export.evaluate.mistakes import confusions, trade_off, worst_mistakes
from fallwatch_export.evaluate.scores import Outcome, Scorer, score_falls, score_incidents

FALL = Span(10, 12, "fall")
ANYWHERE = Span(None, None, "fall")


def event(start, end, label, score=1.0):
    return Event(start, end, label, score, end, ("sound",))


def fall_at(emitted, score=1.0):
    return event(emitted - 1, emitted, "fall", score)


def outcome(spans, events, seconds=60, folder="set", raised=()):
    clip = Clip(Path("a.wav"), tuple(spans), "hall", Path(folder, "labels.csv"))
    return Outcome(clip, seconds, tuple(events), tuple(raised))


@pytest.mark.parametrize(
    ("spans", "events", "tally", "f"),
    [
        ([(0, 10)], [(1, 2)], (1, 1, 1, 1), 1),  # the event's centre is in the label
        ([(1, 2)], [(0, 10)], (1, 1, 1, 1), 1),  # the label's centre is in the event
        ([(0, 4)], [(3, 9)], (1, 0, 1, 0), 0),  # they overlap, but hold neither centre
        ([(0, 10)], [(1, 2), (3, 4), (20, 21)], (1, 1, 3, 2), 0.8),
        ([(1, 2), (3, 4), (20, 21), (30, 31)], [(0, 5)], (4, 2, 1, 1), 2 / 3),
        ([(None, None)], [(50, 51)], (1, 1, 1, 1), 1),
        ([(1, 2)], [], (1, 0, 0, 0), 0),
        ([], [], (0, 0, 0, 0), None),
    ],
)
def test_aed_acc_on_worked_cases(spans, events, tally, f):
    got = aed_tally([Span(*s, "x") for s in spans], [event(*e, "x") for e in events], ["x"])
    assert got == Tally(*tally)
    assert got.f == pytest.approx(f)


def test_aed_acc_needs_the_same_label():
    assert aed_tally([Span(0, 1, "x")], [event(0, 1, "y")], "xy") == Tally(1, 0, 1, 0)


@pytest.mark.filterwarnings("ignore")
def test_event_f_agrees_with_sed_eval(monkeypatch):
    # One of sed_eval's helpers imports this, which setuptools no longer has. Scoring never uses it.
    monkeypatch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))
    from sed_eval.sound_event import EventBasedMetrics

    def listed(items):
        return [{"event_label": i.label, "onset": i.start, "offset": i.end} for i in items]

    random = np.random.default_rng(0)
    peer, totals = EventBasedMetrics(list("xyz"), t_collar=0.2), dict.fromkeys("xyz", Tally())
    for _ in range(40):
        # Crowded, so that a greedy pairing would fall short of the best one.
        starts = random.uniform(1, 2.5, 15)
        spans = [Span(t, t + random.uniform(0.5, 1.5), random.choice(list("xyz"))) for t in starts]
        events = [
            event(
                span.start + random.normal(0, 0.15), span.end + random.uniform(0, 0.5), span.label
            )
            for span in random.choice(spans, 18)
        ]
        peer.evaluate(listed(spans), listed(events))
        totals = {label: totals[label] + event_tally(spans, events, label) for label in totals}
    overall = sum(totals.values(), Tally()).f
    assert 0.3 < overall < 0.9
    assert overall == pytest.approx(peer.overall_f_measure()["f_measure"], abs=1e-12)
    for label, tally in totals.items():
        assert tally.f == pytest.approx(peer.class_wise_f_measure(label)["f_measure"], abs=1e-12)


@pytest.mark.parametrize(
    ("spans", "emitted", "found", "false"),
    [
        ([FALL], [9.9], 0, 1),
        ([FALL], [10], 1, 0),
        ([FALL], [15], 1, 0),
        ([FALL], [15.1], 0, 1),
        ([FALL], [11, 13], 1, 1),
        ([ANYWHERE], [500], 1, 0),
        ([FALL, Span(13, 14, "fall")], [14], 1, 0),
        ([Span(0, 30, "fall"), FALL], [11, 25], 2, 0),
        ([Span(10, 12, "lie_down")], [12], 0, 1),
    ],
)
def test_a_fall_is_found_by_when_it_is_emitted(spans, emitted, found, false):
    count = count_falls(spans, [fall_at(time) for time in emitted] + [event(9, 12, "on_floor")])
    assert (len(count.found), len(count.false)) == (found, false)


def test_fall_totals():
    falls = score_falls(
        [
            outcome([FALL], [fall_at(13), fall_at(40)], seconds=605),
            outcome([FALL], [], seconds=13),
            outcome([ANYWHERE], [fall_at(2)]),
            outcome([], [fall_at(5), fall_at(50)], seconds=590),
            outcome([], [event(1, 2, "possible_fall")], seconds=600),
        ]
    )
    assert (falls.found, falls.labelled) == (2, 3)
    assert (falls.clips_flagged, falls.clips_without_falls) == (1, 2)
    assert (falls.false, falls.hours, falls.false_per_hour) == (3, 0.5, 6)
    assert falls.delay.median == falls.delay.longest == 1


def test_incidents_are_counted_like_falls():
    incidents = score_incidents(
        [
            outcome([FALL], [], raised=[Raised(13, long_lie=False, alarmed=True)]),
            outcome([FALL], [], raised=[Raised(13, long_lie=False, alarmed=False)]),
            outcome([FALL], [], raised=[Raised(200, long_lie=True, alarmed=True)]),
            outcome([], [], raised=[Raised(200, long_lie=True, alarmed=True)]),
            outcome([], [], raised=[Raised(5, long_lie=False, alarmed=False)]),
        ]
    )
    assert (incidents.questions.found, incidents.questions.false) == (2, 2)
    assert (incidents.alarms.found, incidents.alarms.false) == (1, 1)
    assert incidents.long_lies_after_falls == 1


def test_only_classes_known_to_both_sides_are_scored():
    extras = [event(20, 21, label) for label in ("on_floor", "got_up", "possible_fall", "door")]
    outcomes = [
        outcome([FALL, Span(1, 2, "walk")], [event(10, 12, "fall"), *extras], folder="falls"),
        outcome([Span(1, 2, "door")], [event(1, 2, "door")], folder="doors"),
    ]
    scorer = Scorer(["fall", *(e.label for e in extras)], [o.clip for o in outcomes])
    scores = scorer.score(outcomes)
    assert scores.aed_acc == scores.event_f == 1
    assert list(scores.classes) == ["door", "fall"]
    assert scores.unscored == {"door": 1, "got_up": 1, "on_floor": 1, "possible_fall": 1}
    false = outcome([], [event(1, 2, "door"), fall_at(9)], folder="doors")
    assert scorer.score([*outcomes, false]).aed_acc == pytest.approx(2 / 3)


def test_mistakes():
    outcomes = [
        outcome([FALL], [fall_at(12, 0.6)], seconds=1805),
        outcome([FALL, Span(20, 21, "door")], [fall_at(21, 0.9)], seconds=905),
        outcome([Span(None, None, "music")], [fall_at(5, 0.5)], seconds=900),
    ]
    scorer = Scorer(["fall", "door"], [o.clip for o in outcomes])
    assert confusions(outcomes, scorer) == {
        ("fall", "fall"): 1,
        ("fall", ""): 1,
        ("door", "fall"): 1,
        ("music", "fall"): 1,
    }
    points = [
        (p.threshold, p.false_per_hour, p.missed_share) for p in trade_off(outcomes, scorer, True)
    ]
    assert points == [(0.5, 2, 0.5), (0.6, 1, 0.5), (0.9, 1, 1)]
    worst = [mistake.subject for mistake in worst_mistakes(outcomes, scorer, 9)]
    assert worst == [FALL, fall_at(21, 0.9), fall_at(5, 0.5), Span(20, 21, "door")]


@pytest.mark.parametrize(("count", "total"), [(0, 43), (3, 43), (106, 111), (30, 30)])
def test_intervals_agree_with_scipy(count, total):
    wilson = stats.binomtest(count, total).proportion_ci(method="wilson")
    assert share_interval(count, total) == pytest.approx(tuple(wilson))
    low, high = rate_interval(count, 2.5)
    assert stats.poisson.cdf(count, high * 2.5) == pytest.approx(0.025)
    assert stats.poisson.sf(count - 1, low * 2.5) == pytest.approx(0.025 if count else 1)
