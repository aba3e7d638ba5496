"""Trains each part that a recipe asks for, and joins them into one model."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

import fallwatch.capture
import fallwatch.detect
import fallwatch.features
import fallwatch.models
import fallwatch_export.convert
import fallwatch_export.corpus
import fallwatch_export.simulate
import fallwatch_export.train
from fallwatch.detect.events import FALL
from fallwatch.errors import InputError
from fallwatch.models.manifest import Manifest
from fallwatch.models.tables import Files, nest
from fallwatch.senses import SENSES, Sense
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recordings import check_recordings, fingerprint
from fallwatch_export.recipes.recipe import Recipe
from fallwatch_export.train.audiovisual import train_audiovisual
from fallwatch_export.train.hearing import train_hearing
from fallwatch_export.train.watching import train_watching

log = logging.getLogger(__name__)


class Trainer(NamedTuple):
    train: Callable[[Any, Sequence[Clip], int], tuple[Any, Files]]
    senses: tuple[Sense, ...]  # it is given the clips that have any of these


TRAINERS: dict[str, Trainer] = {
    # By the part's name in the recipe and the manifest.
    "hearing": Trainer(train_hearing, ("sound",)),
    "audiovisual": Trainer(train_audiovisual, SENSES),
    "watching": Trainer(train_watching, ("video",)),
}


def train_bundle(recipe: Recipe, clips: Sequence[Clip]) -> tuple[Manifest, Files]:
    """The arguments for `save_bundle`."""
    clips = [clip.renamed(dict.fromkeys(recipe.fall_labels, FALL)) for clip in clips]
    contents = check_recordings(clips)
    specs: dict[str, Any] = {}
    files: Files = {}
    used: set[Clip] = set()
    for name, part_recipe in recipe.parts.items():
        senses = set(TRAINERS[name].senses)
        usable = [clip for clip in clips if senses & set(contents[clip].senses)]
        if not usable:
            sources = ", ".join(sorted({str(clip.source) for clip in clips}))
            raise InputError(f"{sources}: [{name}] needs {' or '.join(senses)}; no clip has any")
        log.info("%s: training on %d clips", name, len(usable))
        started = time.monotonic()
        specs[name], part_files = _train_part(name, part_recipe, usable, recipe.seed)
        log.info("%s: ready after %.0f s", name, time.monotonic() - started)
        files |= nest(name, part_files)
        used.update(usable)

    labels = tuple(dict.fromkeys(label for spec in specs.values() for label in spec.labels))
    manifest = Manifest(
        labels=labels,
        fall_labels=tuple(label for label in labels if label in (FALL, *recipe.fall_labels)),
        streams=tuple(s for s in SENSES if any(s in spec.senses for spec in specs.values())),
        synonyms=recipe.synonyms,
        recipe=msgspec.to_builtins(recipe),
        training_files=tuple(sorted({fingerprint(clip) for clip in used})),
        **specs,
    )
    return manifest, files


@cached(
    fallwatch.capture,
    fallwatch.detect,
    fallwatch.features,
    fallwatch.models,
    fallwatch_export.convert,
    fallwatch_export.corpus,
    fallwatch_export.simulate,
    fallwatch_export.train,
)
def _train_part(name: str, recipe: Any, clips: Sequence[Clip], seed: int) -> tuple[Any, Files]:
    """Cached, so a fold that takes nothing usable from a part does not train it again."""
    return TRAINERS[name].train(recipe, clips, seed)
