"""Each clip's rows of features, kept on disk so that a corpus need not fit in memory."""

import math
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture import downmix, files, tracks
from fallwatch.features import (
    excerpt,
    low_level,
    modulation,
    motion_patches,
    pooling,
    sift,
    sound_bands,
    sound_cepstra,
)
from fallwatch.models.kernels import Rows
from fallwatch.tag import describe
from fallwatch.tag.spec import Features, Mfcc, Modulation, Motion, Pooled, Sift
from fallwatch_export.cache_folder import cache_folder
from fallwatch_export.corpus.cache import file_digest, key_of
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.spread import in_batches

BLOCK_VALUES = 1 << 22
STORED = np.dtype("<f2")
_SOUND = (excerpt, sound_bands, sound_cepstra)
CODE = {
    Mfcc: _SOUND,
    Pooled: (*_SOUND, low_level, pooling),
    Modulation: (*_SOUND, modulation),
    Sift: (sift,),
    Motion: (motion_patches,),
}


@dataclass(frozen=True)
class ClipRows:
    """One kind of features for some clips. Its fields change whenever the rows would."""

    folder: str
    names: tuple[str, ...]
    width: int

    def __len__(self) -> int:
        return len(self.names)

    def take(self, indices: Sequence[int] | NDArray[np.intp]) -> "ClipRows":
        return ClipRows(self.folder, tuple(self.names[index] for index in indices), self.width)

    def path(self, index: int) -> Path:
        return Path(self.folder, self.names[index])

    def blocks(self, index: int) -> Iterator[Rows]:
        size = max(BLOCK_VALUES // self.width, 1) * self.width
        with self.path(index).open("rb") as file:
            while len(values := np.fromfile(file, STORED, size)):
                yield values.astype(np.float32).reshape(-1, self.width)

    def sample(self, count: int, seed: int) -> tuple[Rows, NDArray[np.intp]]:
        """About `count` rows, as many from each clip, and the clip that each came from."""
        random = np.random.default_rng(seed)
        parts, owners = [np.empty((0, self.width), STORED)], []
        for index in np.sort(random.permutation(len(self))[:count]):
            if self.path(index).stat().st_size:
                rows = np.memmap(self.path(index), STORED, "r").reshape(-1, self.width)
                quota = min(math.ceil(count / len(self)), len(rows))
                parts.append(rows[np.sort(random.choice(len(rows), quota, replace=False))])
                owners += [index] * quota
        return np.concatenate(parts, dtype=np.float32), np.array(owners, np.intp)


def clip_rows(clips: Sequence[Clip], wanted: Sequence[Features]) -> dict[Features, ClipRows]:
    """Describes the clips that are not yet on disk, so a run that was cut off goes on."""
    names = tuple(file_digest(clip.path)[:32] for clip in clips)
    stores = {}
    for features in wanted:
        key = key_of([features, CODE[type(features)], describe, downmix, files, tracks])
        folder = cache_folder(f"rows/{key[:32]}")
        stores[features] = ClipRows(str(folder), names, describe.width_of(features))
    work = []
    for index, clip in enumerate(clips):
        targets = {features: store.path(index) for features, store in stores.items()}
        if missing := {features: path for features, path in targets.items() if not path.exists()}:
            work.append((clip.path.absolute(), missing))
    for _ in in_batches(_store, work, "describing"):
        pass
    return stores


def _store(work: Sequence[tuple[Path, dict[Features, Path]]]) -> None:
    for recording, targets in work:
        partials = {key: path.with_name(f".{uuid.uuid4().hex}") for key, path in targets.items()}
        with ExitStack() as stack:
            for partial in partials.values():
                stack.callback(partial.unlink, missing_ok=True)
            opened = {key: stack.enter_context(path.open("wb")) for key, path in partials.items()}
            for piece in describe.describe(recording, list(targets)):
                for features, rows in piece.items():
                    opened[features].write(rows.astype(STORED).tobytes())
            for features, file in opened.items():
                file.close()
                partials[features].replace(targets[features])
