"""Trains the audiovisual part: single-stream, multi-stream or coupled HMMs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from fallwatch.detect.audiovisual import AudiovisualSpec
from fallwatch.detect.events import BACKGROUND
from fallwatch.errors import InputError
from fallwatch.models.reduction import Reduction
from fallwatch.models.tables import Files, Tables, nest
from fallwatch.models.tandem import Layer, TandemSpec
from fallwatch.senses import Sense
from fallwatch_export.convert.fixed_point import convert_hmms
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.two_streams import Take, take_of
from fallwatch_export.recipes.audiovisual import AudiovisualRecipe
from fallwatch_export.train.coupled import couple
from fallwatch_export.train.hmm import HmmSet, Recording, train_hmms
from fallwatch_export.train.projection import (
    discriminant_axes,
    phase_names,
    phased_rows,
    principal_axes,
)
from fallwatch_export.train.stream_weights import Trial, tuned


class Fitted(NamedTuple):
    hmms: HmmSet  # in floats
    reductions: dict[Sense, Reduction]
    spec: AudiovisualSpec  # with no weights or thresholds yet
    files: Files


def train_audiovisual(
    recipe: AudiovisualRecipe, clips: Sequence[Clip], seed: int
) -> tuple[AudiovisualSpec, Files]:
    """Every label that has times gets an HMM. The rest is background."""
    takes = takes_of(recipe, clips)
    trials = []
    for held_out in _tuning_folds(takes, recipe.tuning_folds):
        rest = [take for take in takes if take.clip not in held_out]
        # A fold that holds all there is of a sense leaves nothing to learn it from.
        if all(_examples_with(sense, rest) for sense in recipe.senses):
            _, reductions, spec, files = fit(recipe, rest, seed)
            unseen = [take.reduced(reductions) for take in takes if take.clip in held_out]
            trials.append(Trial(spec, files, unseen))
    *_, spec, files = fit(recipe, takes, seed)
    return tuned(spec, trials, recipe.total_weight, recipe.false_cost), files


def takes_of(recipe: AudiovisualRecipe, clips: Sequence[Clip]) -> list[Take]:
    """The clips in which a sense of the recipe works, then those with sound in other rooms."""
    progress = tqdm(clips, "features", unit="clip", disable=None, leave=False)
    takes = [take_of(clip, recipe.senses, recipe.features, recipe.snr_db) for clip in progress]
    for sense in recipe.senses:
        if _examples_with(sense, takes) < 2:
            raise InputError(
                f"{clips[0].source}: [audiovisual] needs at least two clips with {sense}"
                " and an event that has times"
            )
    heard = [take.clip for take in takes if "sound" in recipe.senses and take.has("sound")]
    return [take for take in takes if any(map(take.has, recipe.senses))] + [
        take_of(clip, recipe.senses, recipe.features, recipe.snr_db, room + 1)
        for room in range(recipe.other_rooms)
        for clip in tqdm(heard, "other rooms", unit="clip", disable=None, leave=False)
    ]


def fit(recipe: AudiovisualRecipe, takes: Sequence[Take], seed: int) -> Fitted:
    takes = _timed(takes)
    unreduced = [take.recording() for take in takes]
    layers, classes = tuple(map(Layer, recipe.tandem)), tuple(phase_names(unreduced))
    tandem = TandemSpec("net.onnx", layers, classes, delay=0, append=False) if layers else None
    files: Files = {}
    reductions = {}
    for sense in recipe.senses:
        tables = _reduction_tables(recipe, tandem, unreduced, sense, seed)
        reductions[sense] = Reduction(Tables(tables), takes[0].streams[sense].shape[1], tandem)
        files |= nest(sense, tables)
    hmms = _hmms(recipe, [take.reduced(reductions).recording() for take in takes], seed)
    hmm, tables = convert_hmms(hmms)
    spec = AudiovisualSpec(recipe.features, hmm, {}, tandem)
    return Fitted(hmms, reductions, spec, files | nest("hmm", tables))


def _reduction_tables(
    recipe: AudiovisualRecipe,
    tandem: TandemSpec | None,
    recordings: Sequence[Recording],
    sense: Sense,
    seed: int,
) -> Files:
    rows, phases = phased_rows(recordings, sense)
    if tandem:
        from fallwatch_export.train.phase_net import train_phase_net  # PyTorch is slow to import

        return train_phase_net(tandem, rows, phases, seed)
    if recipe.features.context:
        return {"projection": discriminant_axes(rows, phases)}
    if sense == "sound":
        return {"projection": np.eye(rows.shape[1], dtype=np.float32)}
    return {"projection": principal_axes(rows, recipe.video_components)}


def _hmms(recipe: AudiovisualRecipe, recordings: Sequence[Recording], seed: int) -> HmmSet:
    def train(*senses: str) -> HmmSet:
        seen = [Recording({s: r.streams[s] for s in senses}, r.segments) for r in recordings]
        # The weights say which stream leads the alignment, so one alone has no use for them.
        alone = replace(recipe.hmm, decoding=replace(recipe.hmm.decoding, weights={}))
        return train_hmms(seen, recipe.hmm if len(senses) > 1 else alone, seed)

    if recipe.system == "coupled-from-single":
        return couple(train("sound"), train("video"), recordings, recipe.hmm)
    model = train(*recipe.senses)
    if recipe.system == "coupled-from-multi":
        return couple(model, model, recordings, recipe.hmm)
    return model


def _examples_with(sense: Sense, takes: Sequence[Take]) -> int:
    return sum(take.has(sense) and _events_in(take.clip) > 0 for take in _timed(takes))


def _events_in(clip: Clip) -> int:
    return sum(span.start is not None and span.label != BACKGROUND for span in clip.spans)


def _timed(takes: Sequence[Take]) -> list[Take]:
    """Leaves out a clip that holds an event at an unknown time: it can only help to tune."""
    events = {s.label for take in takes for s in take.clip.spans if s.start is not None}
    events.discard(BACKGROUND)
    return [
        t for t in takes if not any(s.start is None and s.label in events for s in t.clip.spans)
    ]


def _tuning_folds(takes: Sequence[Take], most: int) -> list[set[Clip]]:
    """Deals out the clips, first those that have events and every sense, so each fold gets some.

    Not the groups: with a few rooms, a model that lacks one is far worse than the final model,
    and gives it the wrong weights and too low a threshold.
    """
    order = sorted(takes, key=lambda t: not (_events_in(t.clip) and all(map(t.has, t.streams))))
    clips = list(dict.fromkeys(take.clip for take in order))
    return [set(clips[fold::most]) for fold in range(min(most, len(clips)))]
