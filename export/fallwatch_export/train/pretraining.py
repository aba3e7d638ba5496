"""The watching net's first lessons, from more simulated films than memory would hold at once."""

import logging
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib.externals.loky import ProcessPoolExecutor

import fallwatch_export.simulate
from fallwatch.features import scene, tracks
from fallwatch_export.corpus import awkward_films, degrade, simulated_trails, trails
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.trails import Trail
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.simulate.film import Film
from fallwatch_export.simulate.look_alikes import look_alike
from fallwatch_export.simulate.script import random_film
from fallwatch_export.spread import in_batches, on_one_thread, workers
from fallwatch_export.train import body_batches, body_fit, body_net

log = logging.getLogger(__name__)

FILMS_A_REEL = 250
REELS_KEPT = 14
LOOK_ALIKE_SHARE = 0.1
REFRESHER_GAPS = 0.25
SIMULATION = fallwatch_export.simulate, degrade, trails, simulated_trails, scene, tracks
SUPPLIED = Path(__file__).with_name("pretrained.pt")

Weights = dict[str, torch.Tensor]


def pretrained(films: int, steps: int, rate: float, seed: int) -> Weights:
    """It has seen no recording, so every fold can start from it, and the usual one is supplied."""
    supplied = torch.load(SUPPLIED)
    if supplied["settings"] == (films, steps, rate, seed):
        log.info("watching: starting from the supplied weights")
        return supplied["weights"]
    return _taught(films, steps, rate, seed)


def resupply() -> None:
    """For `make pretrained`, after a change to the simulator, the glimpse or the net."""
    recipe = load_recipe("home")
    part = recipe.watching
    assert part is not None
    settings = part.films, part.simulated_steps, part.simulated_rate, recipe.seed
    torch.save({"settings": settings, "weights": _taught(*settings)}, SUPPLIED)


@cached(*SIMULATION, body_batches, body_fit, body_net)
def _taught(films: int, steps: int, rate: float, seed: int) -> Weights:
    log.info("watching: learning from %d simulated films", films)
    net = body_net.Reader(seed)
    source = _passing(range(films), steps * body_fit.STEP_GLIMPSES, seed)
    body_fit.fit(net, [source], steps, rate, seed)
    return net.state_dict()


@cached(*SIMULATION, awkward_films)
def refresher(first: int, films: int, look_alikes: int, awkward: int, seed: int) -> list[Trail]:
    """More films, to keep what the first taught while it learns from recordings.

    Those taught it to trust its memory. Gaps teach it to look afresh when pictures were lost.
    """
    numbers = range(first, first + films + look_alikes + awkward)
    others = numbers[films:]
    with workers(None):
        usual = _filmed(numbers[:films], seed, gaps=REFRESHER_GAPS)
        alike = _filmed(others[:look_alikes], seed, script=look_alike)
        hard = _filmed(others[look_alikes:], seed, script=awkward_films.awkward_film)
    # Half teach only the stance. As so many more examples of no fall, they would cost falls.
    for trail in alike[::2]:
        trail.fallen[:] = trails.UNKNOWN
    return usual + alike + hard


def _filmed(films: range, seed: int, **how: Any) -> list[Trail]:
    shoot = partial(simulated_trails.simulated_trails, seed, **how)
    return [trail for reel in in_batches(shoot, films, "filming") for trail in reel]


def _passing(films: range, glimpses: int, seed: int) -> Iterator[Trail]:
    """Draws on the latest reels, at a pace that gets through the films in this many glimpses."""
    kept: deque[list[Trail]] = deque(maxlen=REELS_KEPT)
    for number, reel in enumerate(_reels(films, seed)):
        kept.append(reel)
        source = body_batches.shuffled([trail for each in kept for trail in each], seed + number)
        yield from body_batches.drawn(source, glimpses * FILMS_A_REEL / len(films))
    yield from source


def _reels(films: range, seed: int) -> Iterator[list[Trail]]:
    """Another process shoots the next ones meanwhile."""
    shoot = partial(simulated_trails.simulated_trails, seed, script=_any_film)
    with ProcessPoolExecutor(1) as studio:
        shooting: deque[Any] = deque()
        for start in range(0, len(films), FILMS_A_REEL):
            reel = films[start : start + FILMS_A_REEL]
            shooting.append(studio.submit(on_one_thread, shoot, reel))
            if len(shooting) > 2:
                yield shooting.popleft().result()
        yield from (each.result() for each in shooting)


def _any_film(rng: np.random.Generator, stride: int) -> Film:
    return (look_alike if rng.random() < LOOK_ALIKE_SHARE else random_film)(rng, stride)
