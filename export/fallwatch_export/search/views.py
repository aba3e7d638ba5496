"""What a recording is reduced to for searching: a model's log odds, or plain features."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fallwatch.senses import Sense

Vector = NDArray[np.float32]

# Raise this when the plain vectors change, so that an index does not mix the old with the new.
PLAIN_VERSION = 1
PLAIN_SIZE = 256
LEVEL_REMOVED = 0.8  # what all features share, such as how busy a clip is, would swamp the rest
# The squared distance that scores 0.5: about that between two unrelated clips.
HALF_SCORE_DISTANCE = {"sound": 0.15, "video": 0.003}


class View(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def senses(self) -> tuple[Sense, ...]: ...

    @property
    def size(self) -> int: ...

    def reader(self) -> Callable[[Path], Vector]: ...

    def likeness(self, vectors: np.ndarray, example: Vector) -> np.ndarray:
        """From 0 to 1."""


@dataclass(frozen=True)
class ModelView:
    folder: Path
    name: str
    senses: tuple[Sense, ...]
    labels: tuple[str, ...]
    exclusive: bool

    @classmethod
    def of(cls, folder: Path) -> "ModelView":
        from fallwatch.models.bundle import load_manifest
        from fallwatch.models.identity import model_id

        manifest = load_manifest(folder, "tag")
        name = f"model {model_id(manifest.checksums).hex()}"
        exclusive = manifest.tagging is not None and manifest.tagging.exclusive
        return cls(folder.absolute(), name, manifest.streams, manifest.labels, exclusive)

    @property
    def size(self) -> int:
        return len(self.labels)

    def reader(self) -> Callable[[Path], Vector]:
        from fallwatch.models.bundle import load_bundle
        from fallwatch.tag.tagger import Tagger

        return Tagger(load_bundle(self.folder, "tag")).tag

    def likeness(self, vectors: np.ndarray, example: Vector) -> np.ndarray:
        """By the angle between log odds. With two labels that would be all or nothing, hence 1."""
        if self.exclusive:
            vectors, example = (v - v.mean(axis=-1, keepdims=True) for v in (vectors, example))
        lengths = (np.einsum("ij,ij->i", vectors, vectors) + 1) * (example @ example + 1)
        return (1 + (vectors @ example + 1) / np.sqrt(lengths)) / 2


@dataclass(frozen=True)
class PlainView:
    """Moments of the modulation features, or of SIFT and motion, on fixed random axes."""

    sense: Sense
    size: int = PLAIN_SIZE

    @property
    def name(self) -> str:
        return f"{self.sense} {PLAIN_VERSION}"

    @property
    def senses(self) -> tuple[Sense, ...]:
        return (self.sense,)

    def reader(self) -> Callable[[Path], Vector]:
        return self._read

    def _read(self, path: Path) -> Vector:
        from fallwatch.tag.describe import describe, width_of
        from fallwatch.tag.spec import Features, Modulation, Motion, Sift
        from fallwatch.tag.summaries import RowMoments

        kinds: list[Features] = [Modulation()] if self.sense == "sound" else [Sift(), Motion()]
        moments = {kind: RowMoments(None, width_of(kind)) for kind in kinds}
        totals = {kind: moments[kind].empty() for kind in kinds}
        for piece in describe(path, kinds):
            for kind, rows in piece.items():
                moments[kind].add(totals[kind], rows)
        blocks = [
            block for kind in kinds for block in np.split(moments[kind].vector(totals[kind]), 3)
        ]
        vector = np.concatenate([block - LEVEL_REMOVED * block.mean() for block in blocks])
        return vector @ _axes(len(vector))

    def likeness(self, vectors: np.ndarray, example: Vector) -> np.ndarray:
        squares = np.vecdot(vectors, vectors) + example @ example - 2 * (vectors @ example)
        return 1 / (1 + np.maximum(squares, 0) / HALF_SCORE_DISTANCE[self.sense])


@functools.cache
def _axes(width: int) -> NDArray[np.float32]:
    """From the legacy generator, whose numbers NumPy promises never to change."""
    signs = 2 * np.random.RandomState(0).randint(2, size=(width, PLAIN_SIZE)) - 1
    return (signs / np.sqrt(width * PLAIN_SIZE)).astype(np.float32)
