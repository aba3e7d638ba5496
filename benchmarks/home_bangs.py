"""Homes with a bang of their own: real takes of one sound, played in one simulated room."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from fallwatch.capture.signals import SAMPLE_RATE, Block
from fallwatch_export.corpus import acoustics, sounds
from fallwatch_export.corpus.labels import Clip

BANGS = ("impact", "footstep", "door_clapping", "doorslam", "knock", "drawer")
TAKES = 5
# A sound played slower comes from a heavier thing, which is what the model takes for a body.
SPEEDS = (1.0, 0.7, 0.5, 0.4, 0.3)
COLOUR_DB = 6
SLOT_SECONDS, LEAD_SECONDS, LONGEST_SECONDS = 4, 1, 3


def families(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    """Runs of five takes that are numbered together, such as impactWood_heavy_000 to _004."""
    named = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.path):
        if clip.spans[0].label in BANGS:
            named[re.sub(r"[-_]?\d+$", "", clip.path.stem)].append(clip)
    return {
        f"{name} {first // TAKES + 1}": takes[first : first + TAKES]
        for name, takes in named.items()
        for first in range(0, min(len(takes), 4 * TAKES) - TAKES + 1, TAKES)
    }


def samples_of(clip: Clip) -> np.ndarray:
    return sounds.hear(clip.path).samples.astype(np.float32)


@dataclass
class Home:
    response: np.ndarray
    tone: np.ndarray
    talk: Sequence[Clip]
    random: np.random.Generator

    @classmethod
    def made(cls, seed: Sequence[int], talk: Sequence[Clip]) -> "Home":
        random = np.random.default_rng(seed)
        room = acoustics.room_response(random)
        response = acoustics.in_series(room, acoustics.microphone_response(random, COLOUR_DB))
        return cls(
            response, acoustics.room_tone(random, 2 * SLOT_SECONDS * SAMPLE_RATE), talk, random
        )

    def play(self, samples: np.ndarray, speed: float = 1.0) -> np.ndarray:
        """One slot: at a level of its own, over the room's tone and, one time in three, talk."""
        length = SLOT_SECONDS * SAMPLE_RATE
        sound = soxr.resample(samples, speed, 1.0)[: LONGEST_SECONDS * SAMPLE_RATE]
        slot = np.zeros(length, np.float32)
        slot[round(LEAD_SECONDS * SAMPLE_RATE) :][: len(sound)] = sound
        slot = acoustics.in_series(slot, self.response)
        slot *= 0.2 * 10 ** self.random.uniform(-0.3, 0.3) / np.abs(slot).max()
        if self.random.random() < 1 / 3:
            talk = np.resize(samples_of(self.talk[self.random.integers(len(self.talk))]), length)
            slot += 0.2 * 10 ** self.random.uniform(-1.5, -0.75) * talk
        return slot + 4e-4 * self.tone[self.random.integers(length) :][:length]


def blocks_of(pieces: Iterable[np.ndarray]) -> Iterator[Block]:
    kept, counted = itertools.tee(pieces)
    for piece, start in zip(kept, itertools.accumulate(map(len, counted), initial=0), strict=False):
        yield Block(start / SAMPLE_RATE, piece.astype(np.float32))
