"""Tests a model on recordings that it has not seen, or a recipe one left-out group at a time."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fallwatch.errors import InputError
from fallwatch.models.bundle import check_destination, load_manifest, save_bundle
from fallwatch.models.manifest import Manifest
from fallwatch.models.tables import Files
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recordings import fingerprint
from fallwatch_export.corpus.splits import folds
from fallwatch_export.evaluate.outcomes import Conditions, Run, run_clips
from fallwatch_export.recipes.recipe import Recipe
from fallwatch_export.train.bundle import TRAINERS, train_bundle

log = logging.getLogger(__name__)


def run_model(
    model: Path, clips: Sequence[Clip], conditions: Conditions, jobs: int, allow_seen: bool
) -> Run:
    seen = count_seen(model, clips, allow_seen)
    run = run_clips(model, clips, conditions, jobs)
    run.seen_in_training = seen
    return run


def run_recipe(
    recipe: Recipe,
    clips: Sequence[Clip],
    tested: Sequence[Clip],
    conditions: Conditions,
    jobs: int = 1,
    keep: Path | None = None,
) -> Run:
    only = conditions.only
    if only and not any(only in TRAINERS[name].senses for name in recipe.parts):
        raise InputError(f"--only {only}: no part of the recipe uses {only}")
    run = Run()
    for model, left_out in trained_folds(recipe, clips, tested, keep):
        run.extend(run_clips(model, left_out, conditions, jobs))
    return run


def count_seen(model: Path, clips: Sequence[Clip], allowed: bool) -> int:
    """How many of the clips the model was trained on. Unless that is allowed, any is an error."""
    known = set(load_manifest(model).training_files)
    seen = [clip for clip in clips if fingerprint(clip) in known]
    if seen and not allowed:
        raise InputError(
            f"{model}: was trained on {len(seen)} of these {len(clips)} recordings, such as"
            f" {seen[0].path}; use --recipe, or --allow-training-files for a flattering score"
        )
    return len(seen)


def trained_folds(
    recipe: Recipe,
    clips: Sequence[Clip],
    tested: Sequence[Clip],
    keep: Path | None,
    train: Callable[[Recipe, list[Clip]], tuple[Manifest, Files]] = train_bundle,
) -> Iterator[tuple[Path, list[Clip]]]:
    """Each fold's bundle on disk, and the clips that it left out. Bundles stay under `keep`."""
    plan = list(folds(clips, tested))
    with tempfile.TemporaryDirectory() as scratch:
        names = [re.sub(r"[^\w-]+", "-", str(fold.group))[:100] for fold in plan]
        models = [(keep or Path(scratch)) / f"{i}-{name}" for i, name in enumerate(names, 1)]
        for model in models:
            check_destination(model)
        for number, (fold, model) in enumerate(zip(plan, models, strict=True), 1):
            log.info("Fold %d of %d: leaving out %s", number, len(plan), fold.group)
            save_bundle(model, *train(recipe, fold.train))
            yield model, fold.test
