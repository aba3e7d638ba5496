import numpy as np
import pytest
import torch

from fallwatch.detect.watching import Watching
from fallwatch.models.tables import Tables
from fallwatch_export.corpus.labels import read_labels
from fallwatch_export.corpus.recorded_trails import recorded_trails
from fallwatch_export.corpus.simulated_trails import simulated_trails
from fallwatch_export.corpus.smudge import smudged
from fallwatch_export.recipes.watching import WatchingRecipe
from fallwatch_export.train.body_batches import batch_of
from fallwatch_export.train.muon import Muon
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


def test_smudging_differs_each_time_and_keeps_the_trail_its_truth_and_its_way_down():
    trail = max(simulated_trails(3, range(8)), key=lambda trail: (trail.fallen == 1).sum())
    before = trail.planes.copy()
    once, again = smudged(iter([trail, trail]), [0])
    np.testing.assert_array_equal(trail.planes, before)
    assert (once.planes != again.planes).any()
    for each in (once, again):
        np.testing.assert_array_equal(each.fallen, trail.fallen)
        descents = [planes[:, 1].mean(axis=(1, 2)) for planes in (each.planes, before)]
        assert np.corrcoef(descents)[0, 1] > 0.8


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


def test_a_batch_shows_the_net_each_glimpse_times_its_gains():
    batch = batch_of(simulated_trails(3, range(4)), np.random.default_rng(0))
    glimpses = torch.arange(len(batch.planes)).flip(0)
    expected = batch.planes * batch.gains[..., None, None]
    torch.testing.assert_close(batch.seen(glimpses), expected[glimpses])


@pytest.mark.parametrize("shape", [(16, 45), (96, 17), (384, 96)])
def test_muon_moves_a_matrix_as_pytorchs_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (start.clone().requires_grad_() for _ in range(2))
    muon = Muon([ours], weight_decay=0.05)
    reference = torch.optim.Muon([theirs], 0.1, 0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(5):
        ours.grad = theirs.grad = torch.randn(shape)
        muon.step(0.1)
        reference.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()  # bfloat16's rounding
