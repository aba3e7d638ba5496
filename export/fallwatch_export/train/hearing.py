"""Trains the [hearing] part: features, tandem net, HMMs, rescoring, then their tuning."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from fallwatch.detect.events import BACKGROUND, FALL
from fallwatch.detect.hearing import HearingSpec, grid_of
from fallwatch.detect.sound_segments import STREAM
from fallwatch.errors import InputError
from fallwatch.models.tables import Files, Tables, nest
from fallwatch.models.tandem import TandemSpec
from fallwatch_export.convert.fixed_point import convert_hmms
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.scenes import SceneRecipe
from fallwatch_export.corpus.sound_examples import Example, examples_of, hold_out, sounds_of
from fallwatch_export.corpus.sounds import Recording, read_recordings
from fallwatch_export.recipes.hearing import HearingRecipe
from fallwatch_export.train import hmm
from fallwatch_export.train.selection import select_features

log = logging.getLogger(__name__)
changed = msgspec.structs.replace


def train_hearing(
    recipe: HearingRecipe, clips: Sequence[Clip], seed: int
) -> tuple[HearingSpec, Files]:
    ordered = sorted(clips, key=lambda clip: (clip.source, clip.path))
    recordings = read_recordings(ordered, recipe.labels, recipe.use_videos).values()
    try:
        return train_on_recordings(recipe, list(recordings), seed)
    except _TooLittle as error:
        sources = ", ".join(sorted({str(clip.source) for clip in clips}))
        ignored = "" if recipe.use_videos else " (it leaves out clips that have video)"
        raise InputError(f"{sources}: [hearing] {error}{ignored}") from None


class _TooLittle(ValueError):
    pass


def train_on_recordings(
    recipe: HearingRecipe, recordings: Sequence[Recording], seed: int
) -> tuple[HearingSpec, Files]:
    from fallwatch_export.train import hearing_tuning as tuning

    data = _Data(recipe, recordings, seed)
    if recipe.select:
        data.select(recipe.select)
    tandem, files = data.add_tandem() if recipe.tandem else (None, {})

    modelled = [label for label in data.classes if label != FALL or not recipe.spotting]
    sequences = [
        hmm.Recording({STREAM: each.rows}, each.segments(modelled)) for each in data.examples
    ]
    hmm_spec, hmm_files = convert_hmms(hmm.train_hmms(sequences, recipe.hmm, seed))
    files = nest("tandem", files) | nest("hmm", hmm_files)
    spec = HearingSpec(
        sound=recipe.sound,
        batch_ticks=recipe.batch_ticks,
        columns=data.columns,
        tandem=tandem,
        hmm=hmm_spec,
        reporting=changed(recipe.reporting, least_score=0),
    )
    if recipe.insertion_penalties:
        spec = tuning.with_best_penalty(spec, Tables(files), data.held, recipe.insertion_penalties)
    if recipe.rescoring:
        from fallwatch_export.train.rescoring import train_rescoring

        rescoring, rescoring_files = train_rescoring(
            recipe.rescoring, data.examples, modelled, seed
        )
        spec, files = changed(spec, rescoring=rescoring), files | rescoring_files
        if recipe.rescoring.confusable is None:
            spec = tuning.with_substitutions(spec, Tables(files), data.held)
    spec = tuning.with_calibration(spec, Tables(files), data.held)
    if recipe.spotting:
        spotting = tuning.fit_spotting(recipe.spotting, spec, data.held)
        spec = changed(spec, spotting=spotting)
    return changed(spec, reporting=recipe.reporting), files


class _Data:
    """The training and held-out examples, as they pass through the stages before the HMM."""

    def __init__(self, recipe: HearingRecipe, recordings: Sequence[Recording], seed: int) -> None:
        self._recipe, self._seed = recipe, seed
        self._kept, held = hold_out(recordings, recipe.held_out)
        labels = {mark.label for recording in self._kept for mark in recording.marks}
        self.classes = (BACKGROUND, *sorted(labels - {BACKGROUND}))
        if len(self.classes) < 2:
            raise _TooLittle("has no labelled sound to learn from")
        if recipe.spotting and FALL not in labels:
            raise _TooLittle(f"has no sound labelled {FALL!r} to learn from")
        untimed = any(recording.kind for recording in recordings)
        self._scenes = recipe.scenes or (SceneRecipe() if untimed else None)
        self.columns: tuple[int, ...] = ()
        self.examples = self._mix(0, {})
        scenes = changed(self._scenes, hours=recipe.held_out_hours) if self._scenes else None
        self.held = examples_of(sounds_of(held, scenes, [seed, 1]), recipe.sound)

    def _mix(self, number: int, emphasis: Mapping[Recording, float]) -> list[Example]:
        sounds = sounds_of(self._kept, self._scenes, [self._seed, 0, number], emphasis)
        return examples_of(sounds, self._recipe.sound, self.columns)

    def select(self, count: int) -> None:
        rows = np.concatenate([example.rows for example in self.examples])
        targets = np.concatenate([example.targets(self.classes) for example in self.examples])
        self.columns = tuple(sorted(select_features(rows, targets, count, self._seed)))
        self.examples, self.held = (
            [replace(example, rows=example.rows.take(self.columns, axis=1)) for example in examples]
            for examples in (self.examples, self.held)
        )

    def add_tandem(self) -> tuple[TandemSpec, Files]:
        from fallwatch_export.train import tandem

        recipe, grid = self._recipe.tandem, grid_of(self._recipe.sound, self.columns)
        assert recipe
        net = tandem.train_net(
            recipe, self._recipe.spotting, grid, self.classes, self.examples, self._mix, self._seed
        )
        spec = TandemSpec("", recipe.layers, self.classes, recipe.delay, recipe.append)
        count = self._recipe.batch_ticks * self._recipe.sound.rows_per_tick
        spec, files = tandem.export_net(net, spec, recipe.format, self.examples, count)
        posteriors = [net.log_posteriors(example.rows) for example in self.examples]
        held_posteriors = [net.log_posteriors(example.rows) for example in self.held]
        files |= tandem.fit_transform(np.concatenate(posteriors))
        self.examples, self.held = (
            [tandem.with_tandem(*pair, spec, Tables(files)) for pair in zip(*both, strict=True)]
            for both in ((self.examples, posteriors), (self.held, held_posteriors))
        )
        return spec, files
