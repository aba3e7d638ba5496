import msgspec
import numpy as np
import pytest
import soxr
from msgspec.structs import replace

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import Block
from fallwatch.detect.clock import Tick, ticks_of
from fallwatch.detect.detector import detect_events
from fallwatch.detect.hearing import Hearing, Reporting
from fallwatch.errors import InputError
from fallwatch.models.bundle import load_bundle, save_bundle
from fallwatch.models.tables import Tables
from fallwatch.models.tandem import TandemNet
from fallwatch_export.corpus.labels import read_labels
from fallwatch_export.corpus.scenes import SceneRecipe
from fallwatch_export.corpus.sounds import Mark, Recording
from fallwatch_export.recipes.hearing import HearingRecipe, RescoringRecipe
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.bundle import train_bundle
from fallwatch_export.train.hearing import train_hearing, train_on_recordings
from support.media import write_media
from support.sounds import RATE, hiss, over, rustle, thud, whistle

SOUNDS = {"fall": thud, "female_scream": whistle, "paper": rustle}


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sounds"), np.random.default_rng(0)
    rows = ["file,start,end,label,group"]
    for label, make in SOUNDS.items():
        for number in range(8):
            write_media(folder / f"{label}{number}.wav", sound=over(hiss(2, rng), (0.6, make(rng))))
            rows.append(f"{label}{number}.wav,,,{label},g{number % 2}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return read_labels([folder / "labels.csv"])


@pytest.fixture(scope="module")
def home(clips, tmp_path_factory):
    """The shipped recipe, trained briefly."""
    recipe = load_recipe("home-hearing")
    hearing = replace(
        recipe.hearing,
        held_out_hours=0.05,
        scenes=replace(recipe.hearing.scenes, hours=0.1, weights={}, beds=()),
        tandem=replace(recipe.hearing.tandem, rounds=3, epochs=25),
    )
    folder = tmp_path_factory.mktemp("home") / "model"
    save_bundle(folder, *train_bundle(replace(recipe, hearing=hearing), clips))
    return load_bundle(folder)


def heard(bundle, samples):
    return list(detect_events(bundle, [Block(0, samples)]))


def test_falls_and_screams_are_told_with_their_times(home, rng):
    room = over(hiss(12, rng), (1, rustle(rng)), (4, thud(rng)), (8, whistle(rng)))
    fall, scream = heard(home, room)
    assert (fall.label, scream.label) == ("fall", "scream")
    assert (fall.start, scream.start, scream.end) == pytest.approx((4, 8, 8.8), abs=0.4)
    assert fall.emitted < 6
    assert 0.5 < fall.score <= 1


@pytest.mark.parametrize(
    ("seconds", "start", "level"),
    [(4, 0.2, 0.002), (4, 3.4, 0.002), (12, 9, 0), (125, 121, 0.002)],
    ids=["at the start", "at the end", "out of digital silence", "after the gate closed"],
)
def test_a_fall_is_heard_wherever_it_comes(home, rng, seconds, start, level):
    (fall,) = heard(home, over(hiss(seconds, rng, level), (start, thud(rng))))
    assert fall.label == "fall"
    assert fall.start == pytest.approx(start, abs=0.6)
    assert fall.end <= fall.emitted <= seconds


@pytest.mark.parametrize("change", ["44.1 kHz", "48 kHz", "dead channel", "offset", "quiet"])
def test_the_microphone_makes_no_difference(home, rng, tmp_path, change):
    room = over(hiss(8, rng), (1, thud(rng)), (5, whistle(rng)))
    sound, rate = {
        "44.1 kHz": (soxr.resample(room, RATE, 44_100), 44_100),
        "48 kHz": (soxr.resample(room, RATE, 48_000), 48_000),
        "dead channel": (np.stack([0 * room, room], axis=1), RATE),
        "offset": (room + 0.3, RATE),
        "quiet": (room * 10 ** (-30 / 20), RATE),
    }[change]
    write_media(tmp_path / "room.wav", sound=sound, rate=rate)
    events = list(detect_events(home, read_media(tmp_path / "room.wav")))
    assert [event.label for event in events] == ["fall", "scream"]
    assert [e.start for e in events] == pytest.approx(
        [e.start for e in heard(home, room)], abs=0.11
    )


@pytest.mark.parametrize("ticks", range(60, 64))
def test_a_fall_is_told_once_wherever_a_batch_or_a_lost_tick_falls(home, rng, ticks):
    assert home.manifest.hearing.batch_ticks == 4
    hearing, start = Hearing(home.manifest.hearing, home.tables.under("hearing")), ticks / 10 - 0.6
    sound = list(ticks_of([Block(0, over(hiss(ticks / 10, rng), (start, thud(rng))))]))
    sound[ticks - 40] = Tick(ticks - 40, None, None)
    (fall,) = [event for tick in sound for event in hearing.step(tick)] + hearing.finish()
    assert fall.label == "fall"
    assert fall.start == pytest.approx(start, abs=0.6)
    assert fall.emitted == pytest.approx(ticks / 10)


def test_the_net_rests_in_a_quiet_room(home, rng, monkeypatch):
    calls, push = [], TandemNet.push
    monkeypatch.setattr(TandemNet, "push", lambda *args: calls.append(1) or push(*args))
    assert heard(home, hiss(60, rng)) == []
    assert 0 < len(calls) * home.manifest.hearing.batch_ticks < 100


def test_a_fall_just_before_the_microphone_dies_is_told_and_then_there_is_no_evidence(home, rng):
    hearing = Hearing(home.manifest.hearing, home.tables.under("hearing"))
    sound = list(ticks_of([Block(0, over(hiss(3, rng), (2.4, thud(rng))))]))
    events, evidence = [], []
    for tick in [*sound, *(Tick(index, None, None) for index in range(30, 60))]:
        events += hearing.step(tick)
        evidence.append(hearing.fall_evidence)
    assert [event.label for event in events] == ["fall"]
    assert evidence[20] < 0 < max(evidence[30:40])
    assert evidence[-1] is None


@pytest.fixture(scope="module")
def thesis(clips):
    """Every stage of the thesis at once, small."""
    recipe = load_recipe("aed-tandem-supervector").hearing
    small = replace(
        recipe,
        select=20,
        held_out_hours=0.02,
        scenes=SceneRecipe(hours=0.06, snr_db=(15, 30)),
        tandem=replace(
            recipe.tandem,
            layers=(replace(recipe.tandem.layers[0], channels=32),),
            epochs=60,
            format="tflite-int8",
        ),
        hmm=replace(recipe.hmm, mixtures=2, labels={}),
        rescoring=RescoringRecipe(mixtures=8),
    )
    return train_hearing(small, clips, seed=0)


def listen(spec, files, samples):
    hearing = Hearing(spec, Tables(files))
    events = [event for tick in ticks_of([Block(0, samples)]) for event in hearing.step(tick)]
    return events + hearing.finish()


def three_sounds(rng):
    return over(hiss(12, rng, 0.005), (2, rustle(rng)), (5, thud(rng)), (8, whistle(rng)))


def test_the_thesis_system_detects_whatever_classes_it_is_given(thesis, rng):
    events = listen(*thesis, three_sounds(rng))
    assert [event.label for event in events] == ["paper", "fall", "female_scream"]
    assert [event.start for event in events] == pytest.approx([2, 5, 8], abs=0.15)


def test_rescoring_recovers_events_that_the_first_pass_left_as_background(thesis, rng):
    spec, files = thesis
    decoding = replace(spec.hmm.decoding, insertion_penalty=10_000)
    deaf = replace(spec, hmm=replace(spec.hmm, decoding=decoding))
    sound = three_sounds(rng)

    def labels(*allowed):
        rescoring = replace(spec.rescoring, substitutable=allowed)
        return {event.label for event in listen(replace(deaf, rescoring=rescoring), files, sound)}

    assert labels() == labels("paper") == set()
    assert labels("background") == set(SOUNDS)


def test_a_piece_is_as_strong_as_the_nets_peak_for_its_label(thesis, rng):
    spec, files = thesis
    spec, tables = replace(spec, rescoring=None), Tables(files)
    rows = rng.normal(0, 3, (600, spec.hmm.widths["sound"])).astype("f4").cumsum(axis=0) / 10
    posteriors = rng.dirichlet(np.ones(len(spec.tandem.classes)), len(rows)).astype("f4")
    segmenter = spec.segmenter(tables)
    blocks = zip(np.split(rows, 120), np.split(np.log(posteriors), 120), strict=True)
    pieces = [piece for block in blocks for piece in segmenter.push(*block)] + segmenter.skip()
    assert len(pieces) > 1
    for piece in pieces:
        peak = posteriors[piece.start : piece.end, spec.tandem.classes.index(piece.label)].max()
        assert piece.strength == pytest.approx(np.log(peak / (1 - peak)), abs=1e-3)


def test_a_fall_that_goes_on_is_told_once_at_five_seconds_or_dropped(rng):
    def recording(*times):
        sound = over(hiss(30, rng), *((start, whistle(rng, end - start)) for start, end in times))
        return Recording(sound, tuple(Mark(start, end, "fall") for start, end in times))

    recipe = load_recipe("fall-gmm").hearing
    small = replace(recipe, hmm=replace(recipe.hmm, mixtures=4), insertion_penalties=())
    small = replace(small, sound=replace(small.sound, memory_seconds=600))
    spec, files = train_on_recordings(small, [recording((12, 13), (18, 22)) for _ in range(6)], 0)
    sound = recording((10, 11), (16, 28)).samples

    dropping = listen(spec, files, sound)
    telling = listen(replace(spec, reporting=Reporting()), files, sound)

    assert [event.start for event in dropping] == pytest.approx([10], abs=0.1)
    assert [event.start for event in telling] == pytest.approx([10, 16], abs=0.1)
    assert telling[1].emitted < 22.5


def test_any_missing_or_misshapen_table_is_refused(thesis):
    spec, files = thesis
    for name, content in files.items():
        for damaged in (None, content[:-1] if isinstance(content, bytes) else content[..., None]):
            if isinstance(damaged, bytes):
                damaged = damaged[: len(damaged) // 2]
            with pytest.raises(InputError):
                Hearing(spec, Tables(files | {name: damaged}))


def test_spotting_needs_falls_to_learn_from(clips):
    others = [clip for clip in clips if clip.spans[0].label != "fall"]
    with pytest.raises(InputError, match=r"labels\.csv: \[hearing\] has no sound labelled 'fall'"):
        train_hearing(load_recipe("home-hearing").hearing, others, seed=0)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"select": 40}, "cannot select 40 of 39"),
        ({"spotting": {}}, "spotting needs a tandem net"),
        ({"tandem": {"layers": [{"channels": 4, "taps": 3, "stride": 3}]}}, "must divide"),
        ({"tandem": {"layers": [{"channels": 4, "bands": 64}]}}, "layer 1 takes more bands"),
        ({"reporting": {"gate_db": 6}}, "needs contrast"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_before_training(table, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(table, HearingRecipe)


def test_the_thesis_recipes_differ_only_in_their_stages():
    full = load_recipe("aed-tandem-supervector").hearing
    assert load_recipe("aed-tandem").hearing == replace(full, rescoring=None)
    assert load_recipe("aed-hmm-supervector").hearing == replace(full, tandem=None)
    assert load_recipe("aed-hmm").hearing == replace(full, tandem=None, rescoring=None)
    falls = load_recipe("fall-supervector").hearing
    assert load_recipe("fall-gmm").hearing == replace(falls, rescoring=None)
