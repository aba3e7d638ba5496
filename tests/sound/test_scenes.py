import numpy as np
import pytest

from fallwatch_export.corpus import acoustics
from fallwatch_export.corpus.labels import Span
from fallwatch_export.corpus.scenes import SceneRecipe, mix_scenes, takes_of
from fallwatch_export.corpus.sound_examples import hold_out
from fallwatch_export.corpus.sounds import Labelling, Mark, Recording
from fallwatch_export.corpus.timing import active_times, impact_time
from support.sounds import RATE, hiss, over, rustle, thud, whistle


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def take(samples, label):
    return Recording(samples, (Mark(0, len(samples) / RATE, label),), label)


@pytest.mark.parametrize("start", [0.0, 0.7, 2.4])
def test_an_impact_is_timed_by_its_thud_and_not_by_louder_sounds(rng, start):
    clip = over(hiss(3, rng), (start, thud(rng)), (1.4, 8 * whistle(rng)))
    found_start, found_end = impact_time(clip)
    assert found_start == pytest.approx(start, abs=0.05)
    assert 0.4 < found_end - found_start < 0.8


def test_a_thud_in_the_middle_of_a_clip_beats_a_louder_one_at_its_edge(rng):
    clip = over(hiss(3, rng), (0, 2 * thud(rng)), (1.3, thud(rng)))
    assert impact_time(clip)[0] == pytest.approx(1.3, abs=0.05)


def test_other_sounds_are_timed_where_they_are_loud(rng):
    clip = over(hiss(6, rng), (0.5, whistle(rng)), (1.6, whistle(rng)), (4, whistle(rng)))
    np.testing.assert_allclose(active_times(clip), [(0.5, 2.4), (4, 4.8)], atol=0.03)


def test_events_are_where_their_labels_say_at_the_snr_asked_for(rng):
    recipe = SceneRecipe(hours=30 / 3600, seconds=30, snr_db=(12, 12))
    (scene,) = mix_scenes([take(whistle(rng), "whistle")], recipe, seed=1)
    inside = np.zeros(len(scene.samples), bool)
    for span in scene.spans():
        inside[round(span.start * RATE) : round(span.end * RATE)] = True
    noise = scene.samples[~inside].var()
    assert len(scene.spans()) > 5
    assert 10 * np.log10(scene.samples[inside].var() / noise - 1) == pytest.approx(12, abs=0.5)


def test_scenes_depend_only_on_their_seed_and_stay_finite(rng):
    takes = [take(thud(rng), "fall"), take(rustle(rng), "paper"), take(hiss(0.01, rng), "tick")]
    recipe = SceneRecipe(
        hours=0.02,
        seconds=6,
        beds=("paper",),
        speed=(0.7, 1.3),
        room_share=1,
        colour_db=8,
        fault_share=0.8,
    )
    first, again, other = (
        np.stack([scene.samples for scene in mix_scenes(takes, recipe, seed)]) for seed in (1, 1, 2)
    )
    assert first.dtype == np.float32
    assert 0 < np.abs(first).max() < 1
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_weights_and_emphasis_set_how_often_a_take_is_drawn(rng):
    takes = [take(whistle(rng, 0.1), kind) for kind in ("never", "plain", "hard")]
    recipe = SceneRecipe(hours=0.03, pause_seconds=(0, 0.1), weights={"never": 0})
    scenes = mix_scenes(takes, recipe, seed=0, emphasis={takes[2]: 4})
    kinds = [placed.kind for scene in scenes for *_, placed in scene.placed]
    assert "never" not in kinds
    assert kinds.count("hard") / kinds.count("plain") == pytest.approx(4, rel=0.25)


def test_a_simulated_microphone_is_causal_and_a_room_rings(rng):
    click = np.zeros(RATE, "f4")
    click[4000] = 1
    coloured = acoustics.in_series(click, acoustics.microphone_response(rng, 8))
    rung = acoustics.in_series(click, acoustics.room_response(rng))
    assert np.abs(coloured[:4000]).max() < 1e-4 < np.abs(coloured[4000:4020]).max()
    assert rung[4300:].var() > 1e4 * rung[:4000].var()


def test_a_later_mark_hides_an_earlier_one():
    marks = (Mark(0, 3, "speech"), Mark(1, 2, "fall"), Mark(2.5, 3, "background"))
    expected = [Span(0, 1, "speech"), Span(1, 2, "fall"), Span(2, 2.5, "speech")]
    assert Recording(np.zeros(3 * RATE), marks).spans() == expected


def test_a_timed_recording_gives_takes_of_its_events_and_pauses(rng):
    takes = takes_of([Recording(hiss(10, rng), (Mark(0.5, 1, "door"), Mark(6, 7, "fall")))])
    assert [(each.kind, each.marks) for each in takes] == [
        ("door", (Mark(0.5, 1, "door"),)),
        ("fall", (Mark(1, 2, "fall"),)),
        ("background", ()),
        ("background", ()),
    ]


def test_no_sound_is_both_kept_and_held_out(rng):
    clips = [take(hiss(0.1, rng), kind) for kind in "a" * 8 + "b" * 2 + "c"]
    long = Recording(np.arange(8 * RATE, dtype="f4"), (Mark(7, 8, "a"),))
    kept, held = hold_out([*clips, long], 0.25)
    assert held[:-1] == [clips[6], clips[7], clips[9]]
    assert not set(kept) & set(held)
    assert kept[-1].samples.max() < held[-1].samples.min()
    assert (kept[-1].marks, held[-1].marks) == ((), (Mark(1, 2, "a"),))


def test_labels_are_mapped_by_the_recipe():
    labelling = Labelling({"Door": ("Door Slam",), "fall": ()}, others="background")
    words = ["door slam", "door", "fall", "cat"]
    assert [labelling.class_of(word) for word in words] == ["door", "door", "fall", "background"]
    assert Labelling().class_of("cat") == "cat"
