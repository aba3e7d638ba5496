"""Learning a home's own bang: the signatures, and the record of which were marked."""

from dataclasses import replace

import numpy as np
import pytest

from fallwatch.alarm.terms import Report
from fallwatch.config import Config
from fallwatch.daemon import learnt as learnt_module
from fallwatch.daemon.learnt import MOST_MARKED, MOST_UNMARKED, Learnt, marked_signatures
from fallwatch.detect.clock import TICK_SAMPLES, Tick
from fallwatch.detect.events import FALL, ON_FLOOR, POSSIBLE_FALL, Event
from fallwatch.detect.repeats import Repeats
from fallwatch.errors import InputError
from fallwatch.models.bundle import load_bundle, save_bundle
from fallwatch.models.manifest import Manifest
from fallwatch.models.tables import nest
from fallwatch_export.corpus.labels import Clip, Span
from fallwatch_export.train.repeats import RepeatsSpec, train_repeats
from support.media import write_media
from support.sounds import RATE, hiss, over, thud

HEARD = Event(1.0, 1.6, FALL, 0.9, 2.2, ("sound",))


def slam(random):
    """A latch, then a door that rings."""
    time = np.arange(RATE // 2) / RATE
    ring = sum(
        np.sin(2 * np.pi * hertz * random.uniform(0.99, 1.01) * time) for hertz in (180, 1250)
    )
    return over((0.2 * ring * np.exp(-8 * time)).astype("f4"), (0.1, hiss(0.03, random, 0.1)))


def scene(make, seed):
    random = np.random.default_rng(seed)
    return over(hiss(2.2, random, 5e-4), (1.0, make(random) * random.uniform(0.5, 1)))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeats")
    clips = [
        Clip(
            write_media(folder / f"{n}.wav", sound=scene(thud, n)),
            (Span(1, 1.5, FALL),),
            "",
            folder,
        )
        for n in range(24)
    ]
    with pytest.raises(InputError, match="needs 20 falls"):
        train_repeats(RepeatsSpec(), clips[:5], 0)
    for seed in (0, 1):
        spec, files = train_repeats(RepeatsSpec(), clips, seed)
        manifest = Manifest(labels=(), fall_labels=(), streams=("sound",), repeats=spec)
        save_bundle(folder / str(seed), manifest, nest("repeats", files))
    return folder / "0", folder / "1"


def judged(model, samples, marks=(), event=HEARD):
    repeats = Repeats(load_bundle(model), lambda: marks)
    for index, tick in enumerate(samples.reshape(-1, TICK_SAMPLES)):
        repeats.hear(Tick(index, tick, None))
    [result] = repeats.judge([event])
    return result


def signatures(model, make, seeds):
    return [judged(model, scene(make, seed)).signature for seed in seeds]


def test_a_marked_bang_becomes_a_notice_and_falls_stay_falls(models):
    marks = signatures(models[0], slam, (100, 101, 102)) + signatures(models[0], thud, [103])
    assert len(marks[0]) <= 136
    assert {judged(models[0], scene(slam, n), marks).label for n in range(200, 210)} == {
        POSSIBLE_FALL
    }
    assert {judged(models[0], scene(thud, n), marks).label for n in range(200, 230)} == {FALL}


def test_marks_never_touch_what_was_seen(models):
    marks = signatures(models[0], slam, (100, 101, 102))
    for event in (
        replace(HEARD, sensed=("video",)),
        replace(HEARD, sensed=("sound", "video")),
        replace(HEARD, label=ON_FLOOR, sensed=("video",)),
    ):
        assert judged(models[0], scene(slam, 100), marks, event) == event


def test_one_mark_or_another_models_or_damaged_ones_do_nothing(models):
    own, others = (signatures(model, slam, (100, 101)) for model in models)
    not_numbers = own[0][:8] + b"\xff" * (len(own[0]) - 8)
    for marks in (own[:1], others, [own[0], own[1][:-1], b"", not_numbers]):
        assert judged(models[0], scene(slam, 100), marks).label == FALL


def test_a_fall_that_made_no_noise_has_no_signature(models):
    for samples in (hiss(2.2, np.random.default_rng(0)), np.zeros(22 * TICK_SAMPLES, "f4")):
        assert judged(models[0], samples).signature == b""


def incident(learnt, name, signature, marked=True, delay=0):
    def report(state, **more):
        return Report(name, "Hall", "fall", state, "", "", 1, "", "2027-01-04T03:00:00Z", **more)

    learnt.heard(0, [replace(HEARD, signature=signature)])
    learnt.reported(delay, report("suspected"))
    learnt.reported(delay, report("resolved", not_a_fall=marked))


def test_marks_outlast_a_restart_and_can_be_forgotten(models, tmp_path):
    config = Config(state_dir=str(tmp_path), model=str(models[0]))
    own, old = (signatures(model, slam, [100])[0] for model in models)
    learnt = Learnt(config)
    incident(learnt, "a", old)
    incident(learnt, "b", own)
    incident(learnt, "real", own, marked=False)
    incident(learnt, "silent", b"")
    incident(learnt, "unrelated", own, delay=60)
    learnt.close()
    learnt = Learnt(config)
    assert [(each.id, each.in_use) for each in learnt.sounds()] == [("b", True), ("a", False)]
    assert marked_signatures(config) == [old, own]
    assert learnt.forget("a") and not learnt.forget("a") and marked_signatures(config) == [own]
    assert learnt.forget() and not marked_signatures(config) and not learnt.sounds()


def test_only_the_latest_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    learnt = Learnt(config := Config(state_dir=str(tmp_path)))
    for number in range(300):
        incident(learnt, str(number), b"%d" % number, marked=number < 50)
    learnt.close()
    assert marked_signatures(config) == [b"%d" % number for number in range(50 - MOST_MARKED, 50)]
    assert (tmp_path / "signatures.json").read_text().count('"id"') == MOST_MARKED + MOST_UNMARKED


def test_a_bad_card_stops_no_alarm_and_a_failed_forgetting_is_told(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "signatures.json").write_text("{damaged")
    monkeypatch.setattr(learnt_module, "write_json", full)
    learnt = Learnt(config := Config(state_dir=str(tmp_path)))
    incident(learnt, "a", b"x")
    with pytest.raises(OSError, match="No space"):
        learnt.forget()
    assert len(learnt.sounds()) == 1 and not marked_signatures(config)
