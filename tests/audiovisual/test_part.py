"""The audiovisual part, from made-up recordings to events."""

from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import Block
from fallwatch.detect.audiovisual import Audiovisual, EventFinder
from fallwatch.detect.detector import detect_events
from fallwatch.detect.events import Event
from fallwatch.errors import InputError
from fallwatch.features.two_streams import StreamSettings
from fallwatch.models.bundle import load_bundle, save_bundle
from fallwatch.models.tables import Tables
from fallwatch.senses import SENSES
from fallwatch_export.corpus.labels import Clip, Span
from fallwatch_export.corpus.spoilt_sound import spoilt
from fallwatch_export.corpus.two_streams import take_of
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.audiovisual import train_audiovisual
from fallwatch_export.train.bundle import train_bundle
from fallwatch_export.train.stream_weights import best_threshold, coarse_to_fine
from support.media import write_media

SECONDS = 6


def film(path, seed, falls_at, silent=False):
    """A box stands, drifts sideways, and at `falls_at` drops for a second with a rumble."""
    random = np.random.default_rng(seed)
    room, box = (
        cv2.GaussianBlur(random.integers(0, 256, shape, np.uint8), (0, 0), 1)
        for shape in ((120, 160), (44, 28))
    )
    sound, pictures = random.normal(0, 0.01, SECONDS * 16_000), []
    for tick in range(SECONDS * 10):
        top = 10 + (0 if falls_at is None else 5 * int(np.clip(tick - 10 * falls_at, 0, 10)))
        left = 30 + 2 * min(tick, 12)
        pictures.append(room // 2 + random.integers(0, 4, room.shape, np.uint8))
        pictures[-1][top : top + 44, left : left + 28] = box
    if falls_at is not None:
        sound[round(16_000 * falls_at) :][:16_000] *= 20
    # The file's bytes seed its simulated rooms, and Matroska would put a random id among them.
    settings = {"video_codec": "ffv1", "options": {"fflags": "+bitexact"}}
    write_media(path, sound=None if silent else sound, pictures=pictures, **settings)
    span = Span(None, None, "daily") if falls_at is None else Span(falls_at, falls_at + 1, "fall")
    return Clip(path, (span,), f"room{seed % 2}", path.parent / "labels.csv")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """The last two are for testing."""
    folder = tmp_path_factory.mktemp("films")
    times = (2.0, 3.0, None, 2.5, 3.5, 2.2, 2.8, 3.2, 2.7, None)
    return [film(folder / f"{seed}.mkv", seed, at, seed == 5) for seed, at in enumerate(times)]


def trained(folder, clips, name, **changes):
    recipe = load_recipe(name)
    part = msgspec.structs.replace(recipe.audiovisual, **changes)
    save_bundle(
        folder, *train_bundle(msgspec.structs.replace(recipe, audiovisual=part), clips[:-2])
    )
    return load_bundle(folder)


@pytest.fixture(scope="module")
def two_stream(tmp_path_factory, clips):
    return trained(tmp_path_factory.mktemp("two-stream") / "model", clips, "two-stream")


def assert_finds_the_fall(events, sensed):
    (event,) = events
    assert (event.label, event.sensed) == ("fall", sensed)
    assert event.start < 3.2 < event.end <= event.emitted <= SECONDS + 0.1
    assert 0.5 <= event.score <= 1


@pytest.mark.parametrize(
    ("name", "system", "sensed"),
    [
        ("coupled", "coupled-from-multi", ("sound", "video")),
        ("tandem-two-stream", "multi-stream", ("sound", "video")),
        ("thesis-audiovisual", "coupled-from-single", ("sound", "video")),
        ("thesis-audiovisual", "sound", ("sound",)),
        ("thesis-audiovisual", "video", ("video",)),
    ],
)
def test_each_system_finds_a_new_fall_and_no_other(tmp_path, clips, name, system, sensed):
    bundle = trained(tmp_path / "model", clips, name, system=system)
    assert_finds_the_fall(detect_events(bundle, read_media(clips[-2].path)), sensed)
    assert not list(detect_events(bundle, read_media(clips[-1].path)))


@pytest.mark.parametrize("senses", [("sound", "video"), ("sound",), ("video",)])
def test_either_sense_may_be_absent(two_stream, clips, senses):
    assert_finds_the_fall(detect_events(two_stream, read_media(clips[-2].path, senses)), senses)
    assert not list(detect_events(two_stream, read_media(clips[-1].path, senses)))


def test_a_dead_microphone_leaves_the_camera_as_it_is_alone(two_stream, clips):
    items = [
        replace(item, samples=0 * item.samples) if isinstance(item, Block) else item
        for item in read_media(clips[-2].path)
    ]
    alone = detect_events(two_stream, read_media(clips[-2].path, ("video",)))
    assert list(detect_events(two_stream, items)) == list(alone)


def test_a_fall_in_the_last_moments_of_a_recording_is_told(two_stream, clips):
    items = [item for item in read_media(clips[-2].path) if item.time < 3.8]
    assert_finds_the_fall(detect_events(two_stream, items), ("sound", "video"))


def test_an_event_that_never_ends_is_told_once_after_five_seconds(two_stream):
    spec, tables = two_stream.manifest.audiovisual, two_stream.tables.under("audiovisual")
    stream = tables.under("hmm").under("video")
    # The last Gaussian belongs to the fall's last state.
    mean = stream.array("means", np.int16, (None, None))[-1:]
    row = mean / stream.array("gain", np.float32, (None,)) + stream.array(
        "centre", np.float32, (None,)
    )
    finder = EventFinder(spec, tables)
    events = [event for _ in range(200) for event in finder.push({"video": row}, 1)]
    assert [(event.label, round(event.emitted)) for event in events] == [("fall", 5)]
    assert not finder.finish()


def test_a_bundle_that_does_not_fit_its_settings_is_refused(clips):
    spec, files = train_audiovisual(load_recipe("two-stream").audiovisual, clips[:-2], 0)
    with pytest.raises(InputError, match=r"video\.projection: has shape"):
        Audiovisual(spec, Tables({**files, "video.projection": files["sound.projection"]}))
    with pytest.raises(InputError, match="thresholds"):
        Audiovisual(msgspec.structs.replace(spec, thresholds={"both": 1.0}), Tables(files))


def test_too_few_timed_events_are_refused(clips):
    with pytest.raises(InputError, match=r"labels\.csv: .* two clips with sound"):
        train_audiovisual(load_recipe("two-stream").audiovisual, [clips[0], clips[2], clips[5]], 0)


def test_white_noise_has_the_level_asked_for(clips):
    clean = list(read_media(clips[0].path, ("sound",)))
    sound, noisy = (
        np.concatenate([block.samples for block in blocks])
        for blocks in (clean, spoilt(clean, clips[0].path, 20))
    )
    assert (noisy - sound).std() / sound.std() == pytest.approx(0.1, rel=0.02)


def test_another_room_changes_the_sound_but_not_its_timing_or_the_pictures(clips):
    own, other, again = (take_of(clips[0], SENSES, StreamSettings(), None, n) for n in (0, 1, 1))
    np.testing.assert_array_equal(own.streams["video"], other.streams["video"])
    np.testing.assert_array_equal(again.streams["sound"], other.streams["sound"])
    assert not np.allclose(own.streams["sound"], other.streams["sound"], 0, 0.1, equal_nan=True)
    onsets = [np.nanargmax(np.diff(take.streams["sound"][:, 0])) for take in (own, other)]
    assert abs(onsets[0] - onsets[1]) <= 1


def test_the_search_closes_in_on_the_best_weight():
    for best in (0, 0.37, 0.9):
        assert coarse_to_fine(lambda x, best=best: -abs(x - best)) == pytest.approx(
            best, abs=1 / 64
        )


def test_the_threshold_parts_true_events_from_false_ones_and_rises_with_their_cost():
    def outcomes(true, false):
        spans = [Span(1, 2, "fall")]
        events = [Event(1, 2, "fall", true, 2, ()), Event(8, 9, "fall", false, 9, ())]
        return [(spans, events)]

    f, threshold = best_threshold(outcomes(100, 4), 1)
    assert f > 0.99
    assert 4 < threshold < best_threshold(outcomes(100, 4), 10)[1] < 100
