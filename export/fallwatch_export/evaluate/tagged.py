"""Runs labelled clips through a tagger's bundle, with the code that `tag` uses."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fallwatch.errors import InputError
from fallwatch.models.bundle import load_bundle, load_manifest
from fallwatch.models.kernels import Rows
from fallwatch.tag.chances import log_chances
from fallwatch.tag.describe import describe
from fallwatch.tag.summaries import Vector
from fallwatch.tag.tagger import Tagger
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recordings import check_recordings
from fallwatch_export.evaluate.vector_picture import Panel, vector_picture
from fallwatch_export.spread import in_batches

CLIPS_PER_BATCH = 100
UNKNOWN = -1e9  # the score of a label that a fold's model never met


@dataclass(frozen=True)
class Tagged:
    clip: Clip
    labels: tuple[str, ...]  # its model's
    exclusive: bool
    opinions: Rows
    fused: Vector


@dataclass
class TagRun:
    tagged: list[Tagged] = field(default_factory=list)
    voices: list[str] = field(default_factory=list)
    skipped: int = 0  # they lack a sense
    unreadable: list[str] = field(default_factory=list)
    picture: list[Panel] = field(default_factory=list)

    @functools.cached_property
    def labels(self) -> list[str]:
        known = {label for labels in {each.labels for each in self.tagged} for label in labels}
        return sorted(known | {span.label for each in self.tagged for span in each.clip.spans})

    def scores(self, voices: Sequence[str] = ()) -> np.ndarray:
        """Log probabilities, (clips, labels): the model's, or of the mean of some of its voices."""
        chosen = [self.voices.index(voice) for voice in voices]
        column = {label: index for index, label in enumerate(self.labels)}
        scores = np.full((len(self.tagged), len(column)), UNKNOWN)
        for row, each in zip(scores, self.tagged, strict=True):
            odds = each.opinions[chosen].mean(axis=0) if chosen else each.fused
            row[[column[label] for label in each.labels]] = log_chances(odds, each.exclusive)
        return scores


def run_taggers(tests: Iterable[tuple[Path, Sequence[Clip]]], drawn: bool = False) -> TagRun:
    """Each model on its clips. With `drawn`, the first also gives the picture for a report."""
    run = TagRun()
    for model, clips in tests:
        manifest = load_manifest(model)
        run.voices = manifest.tagging.voices if manifest.tagging else []
        named = [clip.renamed(manifest.synonyms) for clip in clips]
        work = functools.partial(_tag_batch, model.absolute())
        for part in in_batches(work, named, "testing", CLIPS_PER_BATCH):
            run.tagged += part.tagged
            run.skipped += part.skipped
            run.unreadable += part.unreadable
        if drawn and not run.picture:
            run.picture = vector_picture(model, [each.clip for each in run.tagged])
    return run


def _tag_batch(model: Path, clips: Sequence[Clip]) -> TagRun:
    tagger, run = Tagger(load_bundle(model, "tag")), TagRun()
    spec = tagger.spec
    for clip in clips:
        try:
            if not set(spec.senses) <= set(check_recordings([clip])[clip].senses):
                run.skipped += 1
                continue
            opinions = tagger.opinions(describe(clip.path, tagger.features))
        except InputError as error:
            run.unreadable.append(str(error))
        else:
            run.tagged.append(
                Tagged(clip, spec.labels, spec.exclusive, opinions, tagger.fuse(opinions))
            )
    return run
