import numpy as np
import pytest

from fallwatch.detect.watching import Watching
from fallwatch.models.tables import Tables
from fallwatch_export.corpus.labels import read_labels
from fallwatch_export.corpus.recorded_trails import recorded_trails
from fallwatch_export.corpus.simulated_trails import simulated_trails
from fallwatch_export.recipes.watching import WatchingRecipe
from fallwatch_export.train.watching import train_watching

TINY = WatchingRecipe(
    films=6, simulated_steps=2, takes=1, mixed_films=3, look_alikes=3, mixed_steps=2
)


@pytest.fixture(scope="module")
def fall(data):
    clips = read_labels([data / "falls" / "labels.csv"])
    return next(clip for clip in clips if clip.group == "urfall" and clip.spans[0].label == "fall")


def test_simulated_trails_are_seeded_and_every_glimpse_has_a_possible_stance():
    once, again = (simulated_trails(3, range(8)) for _ in range(2))
    assert any((trail.fallen == 1).any() for trail in once)
    for trail, twin in zip(once, again, strict=True):
        np.testing.assert_array_equal(trail.planes, twin.planes)
        assert trail.stances.any(axis=1).all()


def test_a_recording_is_marked_fallen_from_its_label_on(fall):
    marked = [trail for trail in recorded_trails(fall, (), 0, 0) if (trail.fallen == 1).any()]
    assert len(marked) == 1
    assert marked[0].ticks[marked[0].fallen == 1][0] / 10 == pytest.approx(
        fall.spans[0].end, abs=0.2
    )


def test_training_is_seeded_and_gives_a_net_that_the_board_loads(fall):
    spec, files = train_watching(TINY, [fall], 0)
    Watching(spec, Tables(files))
    assert train_watching(TINY, [fall], 0)[1] == files
