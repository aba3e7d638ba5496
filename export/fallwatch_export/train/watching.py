"""Trains the watching part: on simulated rooms first, then on the recordings among them."""

import logging
from collections.abc import Sequence

from tqdm import tqdm

from fallwatch.detect.watching import WatchingSpec
from fallwatch.models.tables import Files
from fallwatch_export.convert.body_onnx import exported
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recorded_trails import recorded_trails
from fallwatch_export.corpus.smudge import smudged
from fallwatch_export.corpus.trails import Trail
from fallwatch_export.recipes.watching import WatchingRecipe
from fallwatch_export.train import body_batches, body_fit, body_net
from fallwatch_export.train.pretraining import Weights, pretrained, refresher

log = logging.getLogger(__name__)


def train_watching(
    recipe: WatchingRecipe, clips: Sequence[Clip], seed: int
) -> tuple[WatchingSpec, Files]:
    start = pretrained(recipe.films, recipe.simulated_steps, recipe.simulated_rate, seed)
    recorded = [
        trail
        for clip in tqdm(clips, "following recordings", disable=None)
        for trail in recorded_trails(clip, recipe.lying_labels, recipe.takes, seed)
    ]
    log.info("watching: learning from %d recorded trails among simulated ones", len(recorded))
    counts = recipe.mixed_films, recipe.look_alikes, recipe.awkward_films
    simulated = refresher(recipe.films, *counts, seed)
    pools = [pool for pool in (recorded, simulated) if pool]
    # Runs from one start stay close enough to be averaged, which evens out the luck of each.
    runs = [_mixed(start, pools, recipe, seed + run) for run in range(recipe.mixed_runs)]
    net = body_net.Reader(seed)
    net.load_state_dict({name: sum(run[name] for run in runs) / len(runs) for name in start})
    spec = WatchingSpec(
        memory_width=body_net.MEMORY_WIDTH,
        fall_threshold=recipe.fall_threshold,
        decide_ticks=recipe.decide_ticks,
    )
    return spec, exported(net, max(pools[0], key=lambda trail: trail.fallen.sum()))


def _mixed(start: Weights, pools: list[list[Trail]], recipe: WatchingRecipe, seed: int) -> Weights:
    net = body_net.Reader(seed)
    net.load_state_dict(start)
    sources = [
        smudged(body_batches.shuffled(pool, seed), [seed, n]) for n, pool in enumerate(pools)
    ]
    body_fit.fit(net, sources, recipe.mixed_steps, recipe.mixed_rate, seed)
    return net.state_dict()
