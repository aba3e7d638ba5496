"""Trains the watching part: on simulated rooms first, then on the recordings among them."""

import logging
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

import fallwatch_export.simulate
from fallwatch.detect.watching import WatchingSpec
from fallwatch.features import scene, tracks
from fallwatch.models.tables import Files
from fallwatch_export.convert.body_onnx import BOTH_MEMORIES, exported
from fallwatch_export.corpus import degrade, simulated_trails, trails
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recorded_trails import recorded_trails
from fallwatch_export.corpus.trails import Trail
from fallwatch_export.recipes.watching import WatchingRecipe
from fallwatch_export.train import body_net

log = logging.getLogger(__name__)

FILMS_A_BATCH = 250


def train_watching(
    recipe: WatchingRecipe, clips: Sequence[Clip], seed: int
) -> tuple[WatchingSpec, Files]:
    net = body_net.Reader(seed)
    net.load_state_dict(
        _pretrained(recipe.films, recipe.simulated_steps, recipe.simulated_rate, seed)
    )
    recorded = [
        trail
        for clip in tqdm(clips, "following recordings", disable=None)
        for trail in recorded_trails(clip, recipe.lying_labels, recipe.takes, seed)
    ]
    log.info("watching: learning from %d recorded trails among simulated ones", len(recorded))
    pools = [pool for pool in (recorded, _simulated(recipe.films, seed)) if pool]
    body_net.fit(net, pools, recipe.mixed_steps, recipe.mixed_rate, seed)
    spec = WatchingSpec(
        memory_width=BOTH_MEMORIES,
        fall_threshold=recipe.fall_threshold,
        decide_ticks=recipe.decide_ticks,
    )
    return spec, exported(net, max(pools[0], key=lambda trail: trail.fallen.sum()))


def _simulated(films: int, seed: int) -> list[Trail]:
    batches = [
        range(films)[start : start + FILMS_A_BATCH] for start in range(0, films, FILMS_A_BATCH)
    ]
    return [
        trail
        for batch in tqdm(batches, "simulating rooms", disable=None)
        for trail in simulated_trails.simulated_trails(seed, batch)
    ]


@cached(fallwatch_export.simulate, degrade, trails, simulated_trails, scene, tracks, body_net)
def _pretrained(films: int, steps: int, rate: float, seed: int) -> dict[str, Any]:
    """It has seen no recording, so every fold can start from it."""
    pool = _simulated(films, seed)
    log.info("watching: learning from %d simulated trails", len(pool))
    net = body_net.Reader(seed)
    body_net.fit(net, [pool], steps, rate, seed)
    return net.state_dict()
