import numpy as np
import pytest
import torch

from fallwatch.detect.watching import Watching
from fallwatch.features.tracks import Glimpse
from fallwatch.models.body_net import BodyNet, Stance
from fallwatch.models.tables import Tables
from fallwatch_export.convert.body_onnx import exported
from fallwatch_export.corpus.awkward_films import awkward_film
from fallwatch_export.corpus.labels import read_labels
from fallwatch_export.corpus.recorded_trails import recorded_trails
from fallwatch_export.corpus.simulated_trails import simulated_trails
from fallwatch_export.corpus.smudge import smudged
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.recipes.watching import WatchingRecipe
from fallwatch_export.train.body_batches import batch_of, shuffled
from fallwatch_export.train.body_fit import fit
from fallwatch_export.train.body_net import MEMORY_WIDTH, Reader, mirrored
from fallwatch_export.train.pretraining import SUPPLIED, pretrained
from fallwatch_export.train.watching import train_watching

TINY = WatchingRecipe(
    films=6,
    simulated_steps=2,
    takes=1,
    mixed_films=3,
    look_alikes=3,
    awkward_films=3,
    mixed_steps=2,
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


def test_an_awkward_film_is_marked_as_a_fall_only_where_a_person_goes_down():
    kinds = set()
    for number in range(12):
        (person,) = awkward_film(np.random.default_rng([3, number]), 2).people
        stays_up = (person.stances == Stance.UPRIGHT).all()
        assert not (stays_up and person.falls)
        assert all(person.stances[fall.landed // 2] == Stance.FLOOR for fall in person.falls)
        kinds.add((stays_up, len(person.falls)))
    assert kinds == {(True, 0), (False, 0), (False, 1)}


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


def test_the_shipped_recipe_starts_from_supplied_weights_that_still_read_the_simulators_films():
    recipe, net = load_recipe("home"), Reader(0)
    settings = (
        recipe.watching.films,
        recipe.watching.simulated_steps,
        recipe.watching.simulated_rate,
    )
    assert torch.load(SUPPLIED)["settings"] == (*settings, recipe.seed)
    net.load_state_dict(pretrained(*settings, recipe.seed))
    trails = simulated_trails(2**31, range(40))
    odds = [net.follow(torch.tensor(t.planes).float(), torch.tensor(t.facts))[:, 0] for t in trails]
    called = torch.cat(odds).detach().numpy() > 0
    truth = np.concatenate([trail.fallen for trail in trails])
    assert called[truth == 1].mean() > 0.6
    assert called[truth == 0].mean() < 0.01


def test_a_recipe_with_other_settings_learns_from_its_own_films():
    own = pretrained(TINY.films, TINY.simulated_steps, TINY.simulated_rate, 0)
    torch.testing.assert_close(own, Reader(0).state_dict(), rtol=0, atol=0.01)
    assert not torch.equal(own["judge.weight"], Reader(0).judge.weight)


def test_a_batch_shows_the_net_each_glimpse_times_its_gains():
    batch = batch_of(simulated_trails(3, range(4)), np.random.default_rng(0))
    glimpses = torch.arange(len(batch.planes)).flip(0)
    expected = batch.planes * batch.gains[..., None, None]
    torch.testing.assert_close(batch.seen(glimpses), expected[glimpses])


def test_fitting_learns_a_trails_stances_and_gives_the_same_net_each_time():
    trail = max(simulated_trails(3, range(8)), key=lambda trail: (trail.fallen == 1).sum())
    seen = torch.tensor(trail.planes).float(), torch.tensor(trail.facts)

    def right(net):
        return trail.stances[np.arange(len(trail.ticks)), net.follow(*seen)[:, 1:].argmax(1)].mean()

    nets = [Reader(0), Reader(0)]
    before = right(nets[0])
    for net in nets:
        fit(net, [shuffled([trail], 0)], steps=15, rate=0.03, seed=0)
    assert before < 0.6 < 0.9 < right(nets[0])
    torch.testing.assert_close(*(net.state_dict() for net in nets), rtol=0, atol=0)


def test_the_exported_net_reads_a_trail_and_its_mirror_image_alike():
    trail = max(simulated_trails(3, range(4)), key=lambda trail: len(trail.ticks))
    net = BodyNet(Tables(exported(Reader(0), trail)), MEMORY_WIDTH)

    def readings(planes, facts):
        memory = net.blank_memory()
        looks = zip(planes.numpy(), facts.numpy(), strict=True)
        return np.array([np.hstack(net.read(Glimpse(None, *look), memory)) for look in looks])

    seen = torch.tensor(trail.planes), torch.tensor(trail.facts)
    assert np.ptp(readings(*seen), axis=0).min() > 0.01
    np.testing.assert_allclose(readings(*mirrored(*seen)), readings(*seen), atol=1e-4)
