"""Tests a model on recordings that it has not seen, or a recipe one left-out group at a time."""

import logging
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fallwatch.errors import InputError
from fallwatch.models.bundle import check_destination, load_bundle, save_bundle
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
    known = set(load_bundle(model).manifest.training_files)
    seen = [clip for clip in clips if fingerprint(clip) in known]
    if seen and not allow_seen:
        raise InputError(
            f"{model}: was trained on {len(seen)} of these {len(clips)} recordings, such as"
            f" {seen[0].path}; use --recipe, or --allow-training-files for a flattering score"
        )
    run = run_clips(model, clips, conditions, jobs)
    run.seen_in_training = len(seen)
    return run


def run_recipe(
    recipe: Recipe,
    clips: Sequence[Clip],
    tested: Sequence[Clip],
    conditions: Conditions,
    jobs: int = 1,
    keep: Path | None = None,
) -> Run:
    """Each fold is scored through its bundle on disk, which stays under `keep` if given."""
    only = conditions.only
    if only and not any(only in TRAINERS[name].senses for name in recipe.parts):
        raise InputError(f"--only {only}: no part of the recipe uses {only}")
    plan = list(folds(clips, tested))
    run = Run()
    with tempfile.TemporaryDirectory() as scratch:
        names = [re.sub(r"[^\w-]+", "-", str(fold.group))[:100] for fold in plan]
        models = [(keep or Path(scratch)) / f"{i}-{name}" for i, name in enumerate(names, 1)]
        for model in models:
            check_destination(model)
        for number, (fold, model) in enumerate(zip(plan, models, strict=True), 1):
            log.info("Fold %d of %d: leaving out %s", number, len(plan), fold.group)
            save_bundle(model, *train_bundle(recipe, fold.train))
            run.extend(run_clips(model, fold.test, conditions, jobs))
    return run
