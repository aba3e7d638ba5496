"""Trains each part that a recipe asks for, and joins them into one model."""

import logging
import pkgutil
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

import fallwatch.capture
import fallwatch.detect
import fallwatch.features
import fallwatch.models
import fallwatch.tag
import fallwatch_export.convert
import fallwatch_export.corpus
import fallwatch_export.simulate
import fallwatch_export.train
from fallwatch.capture.files import Contents
from fallwatch.detect.events import FALL
from fallwatch.errors import InputError
from fallwatch.models.manifest import Manifest
from fallwatch.models.tables import Files, nest
from fallwatch.senses import SENSES, Sense
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recordings import check_recordings, fingerprint
from fallwatch_export.recipes.recipe import Recipe

log = logging.getLogger(__name__)


class Trainer(NamedTuple):
    # From (recipe, clips, seed) to (spec, files). Named, so that PyTorch loads only if needed.
    train: str
    senses: tuple[Sense, ...]  # it is given the clips that have any of these


TRAINERS: dict[str, Trainer] = {
    # By the part's name in the recipe and the manifest.
    "hearing": Trainer("fallwatch_export.train.hearing:train_hearing", ("sound",)),
    "audiovisual": Trainer("fallwatch_export.train.audiovisual:train_audiovisual", SENSES),
    "watching": Trainer("fallwatch_export.train.watching:train_watching", ("video",)),
    "repeats": Trainer("fallwatch_export.train.repeats:train_repeats", ("sound",)),
    "tagging": Trainer("fallwatch_export.train.tagging:train_tagging", SENSES),
}


def train_bundle(recipe: Recipe, clips: Sequence[Clip]) -> tuple[Manifest, Files]:
    """The arguments for `save_bundle`."""
    clips = [clip.renamed(dict.fromkeys(recipe.fall_labels, FALL)) for clip in clips]
    contents = check_recordings(clips)
    specs: dict[str, Any] = {}
    files: Files = {}
    used: set[Clip] = set()
    for name, part_recipe in recipe.parts.items():
        usable = _usable(name, recipe, contents)
        log.info("%s: training on %d clips", name, len(usable))
        started = time.monotonic()
        specs[name], part_files = _train_part(name, part_recipe, usable, recipe.seed)
        log.info("%s: ready after %.0f s", name, time.monotonic() - started)
        files |= nest(name, part_files)
        used.update(usable)

    labels = tuple(dict.fromkeys(label for spec in specs.values() for label in spec.labels))
    manifest = Manifest(
        task=recipe.task,
        labels=labels,
        fall_labels=tuple(label for label in labels if label in (FALL, *recipe.fall_labels)),
        streams=tuple(s for s in SENSES if any(s in spec.senses for spec in specs.values())),
        synonyms=recipe.synonyms,
        recipe=msgspec.to_builtins(recipe),
        training_files=tuple(sorted({fingerprint(clip) for clip in used})),
        **specs,
    )
    return manifest, files


def _usable(name: str, recipe: Recipe, contents: dict[Clip, Contents]) -> list[Clip]:
    """A detector's part makes do with any of its senses; a tagger needs them all."""
    senses = recipe.tagging.senses if recipe.tagging else TRAINERS[name].senses
    enough, joined = (all, " and ") if recipe.tagging else (any, " or ")
    usable = [clip for clip, held in contents.items() if enough(s in held.senses for s in senses)]
    if not usable:
        sources = ", ".join(sorted({str(clip.source) for clip in contents}))
        raise InputError(f"{sources}: [{name}] needs {joined.join(senses)}; no clip has any")
    return usable


@cached(
    fallwatch.capture,
    fallwatch.detect,
    fallwatch.features,
    fallwatch.models,
    fallwatch.tag,
    fallwatch_export.convert,
    fallwatch_export.corpus,
    fallwatch_export.simulate,
    fallwatch_export.train,
)
def _train_part(name: str, recipe: Any, clips: Sequence[Clip], seed: int) -> tuple[Any, Files]:
    """Cached, so a fold that takes nothing usable from a part does not train it again."""
    return pkgutil.resolve_name(TRAINERS[name].train)(recipe, clips, seed)
