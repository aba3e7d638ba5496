"""A recording as heard in another room, or with white noise; the same for one file every time."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fallwatch.capture.signals import Block, Frame, Samples
from fallwatch_export.corpus import acoustics
from fallwatch_export.corpus.cache import file_digest

ROOM_TONE_DB = 10, 35  # below the recording
MICROPHONE_COLOUR_DB = 6


def spoilt(
    items: Iterable[Block | Frame], path: Path, snr_db: float | None, room: int = 0
) -> Iterable[Block | Frame]:
    """The noise is `snr_db` below the whole recording's power. Room 0 is the recording's own."""
    if snr_db is None and not room:
        return items
    changed = list(items)
    blocks = {index: item for index, item in enumerate(changed) if isinstance(item, Block)}
    if not blocks:
        return changed
    rng = np.random.default_rng([int(file_digest(path), 16), room])
    samples = np.concatenate([block.samples for block in blocks.values()])
    if room:
        samples = _in_another_room(samples, rng)
    if snr_db is not None:
        samples = _with(samples, rng.standard_normal(len(samples), np.float32), snr_db)
    ends = np.cumsum([len(block.samples) for block in blocks.values()])
    for (index, block), part in zip(blocks.items(), np.split(samples, ends[:-1]), strict=True):
        changed[index] = replace(block, samples=part)
    return changed


def _in_another_room(samples: Samples, rng: np.random.Generator) -> Samples:
    echoing = acoustics.in_series(samples, acoustics.room_response(rng))
    heard = _with(echoing, acoustics.room_tone(rng, len(samples)), rng.uniform(*ROOM_TONE_DB))
    return acoustics.in_series(heard, acoustics.microphone_response(rng, MICROPHONE_COLOUR_DB))


def _with(samples: Samples, noise: Samples, snr_db: float) -> Samples:
    return samples + np.float32(samples.std() / 10 ** (snr_db / 20)) * noise
