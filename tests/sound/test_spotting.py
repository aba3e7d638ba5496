import pytest

from fallwatch.detect.spotting import FallSpotter, Spotting


def spot(*stretches):
    spotter = FallSpotter(Spotting(fall=1, possible_fall=-2, slope=2, intercept=-2), lag=0.7)
    odds = [value for value, ticks in stretches for _ in range(ticks)]
    events = [e for tick, value in enumerate(odds, 1) for e in spotter.push(value, tick / 10)]
    return events + spotter.finish(len(odds) / 10)


@pytest.mark.parametrize(
    ("stretches", "labels"),
    [
        ([(5, 6)], ["fall"]),
        ([(0, 6)], ["possible_fall"]),
        ([(-3, 30)], []),
        ([(5, 1)], []),
        ([(0, 8), (5, 6)], ["fall"]),
        ([(0, 16), (5, 6)], ["possible_fall", "fall"]),
        ([(5, 6), (-8, 5), (5, 6)], ["fall"]),
        ([(5, 6), (-8, 25), (5, 6)], ["fall", "fall"]),
    ],
)
@pytest.mark.parametrize("after", [0, 30])
def test_peaks_become_events(stretches, labels, after):
    assert [event.label for event in spot((-8, 20), *stretches, (-8, after))] == labels


def test_a_fall_is_told_promptly_however_long_the_evidence_grows():
    first = spot((-8, 20), *[(2 + step / 10, 1) for step in range(100)])[0]
    assert first.emitted < 3
    assert 1 < first.start < first.end <= first.emitted


def test_the_score_is_calibrated():
    assert spot((1, 10))[0].score == pytest.approx(0.5)
