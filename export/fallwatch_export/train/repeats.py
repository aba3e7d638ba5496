"""The axes of a signature, and the known falls that keep a marked bang from hiding a real one."""

from collections.abc import Sequence

import numpy as np

from fallwatch.capture.signals import SAMPLE_RATE, Samples
from fallwatch.detect.events import FALL
from fallwatch.detect.repeats_spec import RepeatsSpec
from fallwatch.errors import InputError
from fallwatch.features.signature import bang_shape
from fallwatch.models.pca import Pca
from fallwatch.models.tables import Files, Tables
from fallwatch.tag.spec import Projection
from fallwatch_export.corpus import acoustics
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.sounds import hear
from fallwatch_export.corpus.timing import impact_time
from fallwatch_export.train.clip_projection import train_projection

FEWEST_FALLS, MOST_FALLS = 20, 1000
ROOMS_PER_FALL, COLOUR_DB = 3, 6
MOST_AXES, SHAPES_PER_AXIS = 64, 8
MARGIN_SECONDS, SEARCH_SECONDS = 1.0, 0.2
NOISES = 40
NOISY_SHARE, NOISE_DB, TONE_DB = 1 / 3, (-30, -15), (-60, -45)


def train_repeats(_: RepeatsSpec, clips: Sequence[Clip], seed: int) -> tuple[RepeatsSpec, Files]:
    random = np.random.default_rng(seed)
    shuffled = [clips[index] for index in random.permutation(len(clips))]
    falls = [(clip, span) for clip in shuffled for span in clip.spans if span.label == FALL]
    others = [clip for clip in shuffled if all(span.label != FALL for span in clip.spans)]
    noises = [hear(clip.path).samples.astype(np.float32) for clip in others[:NOISES]]
    shapes = []
    for clip, span in falls[:MOST_FALLS]:
        samples = hear(clip.path).samples.astype(np.float32)
        if span.start is not None and span.end is not None:
            start, end = span.start, span.end
        else:
            start, end = impact_time(samples)
        skipped = max(start - MARGIN_SECONDS, 0)
        samples = samples[
            round(skipped * SAMPLE_RATE) : round((end + MARGIN_SECONDS) * SAMPLE_RATE)
        ]
        if samples.any():
            for take in (
                samples,
                *(_elsewhere(samples, noises, random) for _ in range(ROOMS_PER_FALL)),
            ):
                shapes.append(bang_shape(take, start - skipped - SEARCH_SECONDS, end - skipped))
    rows = np.array([shape for shape in shapes if shape is not None])
    if len(rows) < FEWEST_FALLS * (1 + ROOMS_PER_FALL):
        raise InputError(
            f"{clips[0].source}: [repeats] needs {FEWEST_FALLS} falls that can be heard"
        )
    axes = Projection(components=min(MOST_AXES, len(rows) // SHAPES_PER_AXIS), whiten=True)
    files = train_projection(axes, rows, np.zeros(len(rows), np.intp), seed)
    known = Pca(Tables(files), rows.shape[1]).of(rows)
    return RepeatsSpec(), files | {"falls": known.astype(np.float16)}


def _elsewhere(samples: Samples, noises: list[Samples], random: np.random.Generator) -> Samples:
    """In another room, through another microphone."""
    room = acoustics.room_response(random)
    response = acoustics.in_series(room, acoustics.microphone_response(random, COLOUR_DB))
    moved = acoustics.in_series(samples, response)
    moved /= np.abs(moved).max()
    if noises and random.random() < NOISY_SHARE:
        noise = np.resize(noises[random.integers(len(noises))], len(moved))
        moved += noise * 10 ** (random.uniform(*NOISE_DB) / 20)
    return moved + acoustics.room_tone(random, len(moved)) * 10 ** (random.uniform(*TONE_DB) / 20)
