"""Trains the audiovisual part: single-stream, multi-stream or coupled HMMs."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from fallwatch.detect.audiovisual import AudiovisualSpec
from fallwatch.detect.events import BACKGROUND
from fallwatch.errors import InputError
from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files, nest
from fallwatch_export.convert.fixed_point import convert_hmms
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.two_streams import Take, take_of
from fallwatch_export.recipes.audiovisual import AudiovisualRecipe
from fallwatch_export.train.coupled import couple
from fallwatch_export.train.hmm import HmmSet, Recording, train_hmms
from fallwatch_export.train.projection import discriminant_axes, principal_axes
from fallwatch_export.train.stream_weights import Trial, tuned


def train_audiovisual(
    recipe: AudiovisualRecipe, clips: Sequence[Clip], seed: int
) -> tuple[AudiovisualSpec, Files]:
    """Every label that has times gets an HMM. The rest is background."""
    takes = takes_of(recipe, clips)
    trials = []
    for held_out in _tuning_folds(takes, recipe.tuning_folds):
        rest = [take for take in takes if take.clip not in held_out]
        # A fold that holds all there is of a sense leaves nothing to learn it from.
        if all(any(take.has(sense) for take in _timed(rest)) for sense in recipe.senses):
            model, projections = fit(recipe, rest, seed)
            unseen = [take.projected(projections) for take in takes if take.clip in held_out]
            trials.append(Trial(*_export(recipe, model, projections), unseen))
    spec, files = _export(recipe, *fit(recipe, takes, seed))
    return tuned(spec, trials, recipe.total_weight, recipe.false_cost), files


def takes_of(recipe: AudiovisualRecipe, clips: Sequence[Clip]) -> list[Take]:
    """The clips in which a sense of the recipe works."""
    progress = tqdm(clips, "features", unit="clip", disable=None, leave=False)
    takes = [take_of(clip, recipe.senses, recipe.features, recipe.snr_db) for clip in progress]
    for sense in recipe.senses:
        if sum(take.has(sense) and _events_in(take.clip) > 0 for take in _timed(takes)) < 2:
            raise InputError(
                f"{clips[0].source}: [audiovisual] needs at least two clips with {sense}"
                " and an event that has times"
            )
    return [take for take in takes if any(map(take.has, recipe.senses))]


def fit(
    recipe: AudiovisualRecipe, takes: Sequence[Take], seed: int
) -> tuple[HmmSet, dict[str, Rows]]:
    """The float model, and the projection of each of its streams."""
    takes = _timed(takes)
    projections: dict[str, Rows] = {s: _projection(recipe, takes, s) for s in recipe.senses}
    recordings = [take.projected(projections).recording() for take in takes]

    def train(*senses: str) -> HmmSet:
        seen = [Recording({s: r.streams[s] for s in senses}, r.segments) for r in recordings]
        return train_hmms(seen, recipe.hmm, seed)

    if recipe.system == "coupled-from-single":
        return couple(train("sound"), train("video"), recordings, recipe.hmm), projections
    model = train(*recipe.senses)
    if recipe.system == "coupled-from-multi":
        model = couple(model, model, recordings, recipe.hmm)
    return model, projections


def _projection(recipe: AudiovisualRecipe, takes: Sequence[Take], sense: str) -> Rows:
    if recipe.features.context:
        return discriminant_axes([take.recording() for take in takes], sense)
    if sense == "sound":
        return np.eye(recipe.features.sound.width, dtype=np.float32)
    rows = np.concatenate([take.streams[sense] for take in takes])
    return principal_axes(rows[~np.isnan(rows[:, 0])], recipe.video_components)


def _export(
    recipe: AudiovisualRecipe, model: HmmSet, projections: dict[str, Rows]
) -> tuple[AudiovisualSpec, Files]:
    hmm, tables = convert_hmms(model)
    files = nest("hmm", tables) | {f"{s}.projection": axes for s, axes in projections.items()}
    return AudiovisualSpec(recipe.features, hmm, {}), files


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

    Not the groups: with a few rooms, a model that lacks one scores far below the final model,
    and its threshold would be too low.
    """
    order = sorted(takes, key=lambda t: not (_events_in(t.clip) and all(map(t.has, t.streams))))
    return [{take.clip for take in order[fold::most]} for fold in range(min(most, len(order)))]
