"""The descriptors of three clips in two dimensions, around the global GMM (thesis 3.3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from scipy.linalg import eigh
from sklearn.neighbors import kneighbors_graph

from fallwatch.models.bundle import load_bundle
from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import Rows
from fallwatch.models.pca import Pca
from fallwatch.tag.describe import describe, width_of
from fallwatch.tag.spec import Supervector, System
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.train.tagging import labels_of

POINTS, PIECES, NEIGHBOURS, CLIPS_SEARCHED = 500, 50, 8, 500
RIDGE = 1e-6


@dataclass(frozen=True)
class Panel:
    title: str
    points: list[tuple[float, float, int]]  # x and y from 0 to 1, and the likeliest Gaussian


def vector_picture(model: Path, clips: Sequence[Clip]) -> list[Panel]:
    """Two clips of one label and one of another. Empty for a model with no supervector."""
    bundle = load_bundle(model, "tag")
    systems = bundle.manifest.tagging.systems if bundle.manifest.tagging else ()
    number = next((i for i, s in enumerate(systems) if isinstance(s.summary, Supervector)), None)
    if number is None or not (shown := _two_alike_and_another(clips)):
        return []
    system, tables = systems[number], bundle.tables.under(f"tagging.{number}")
    samples = [_some_rows(clip, system) for clip in shown]
    if system.projection:
        samples = list(map(Pca(tables.under("projection"), width_of(system.features)).of, samples))
    every = np.concatenate(samples)
    if len(every) <= NEIGHBOURS or every.shape[1] < 2:
        return []
    means = tables.array("means", np.float32, (None, None)) @ locality_preserving_axes(every)
    means = (means - means.min(axis=0)) / np.maximum(np.ptp(means, axis=0), 1e-12)
    ubm, panels = Gmms(tables.under("ubm")), []
    for clip, rows in zip(shown, samples, strict=True):
        posteriors = ubm.posteriors(rows)
        points = zip(*(posteriors @ means).T.tolist(), posteriors.argmax(1).tolist(), strict=True)
        title = f"{', '.join(sorted(labels_of(clip)))}: {clip.path.name}"
        panels.append(Panel(title, list(points)))
    return panels


def locality_preserving_axes(rows: Rows) -> np.ndarray:
    """The two directions along which neighbours stay closest (He and Niyogi, 2003)."""
    centred = (rows - rows.mean(axis=0)).astype(np.float64)
    graph = kneighbors_graph(centred, NEIGHBOURS)
    graph = graph.maximum(graph.T)
    spread = centred.T @ (np.asarray(graph.sum(axis=1)) * centred)
    spread += RIDGE * (np.trace(spread) + 1) * np.eye(len(spread))
    return eigh(centred.T @ (graph @ centred), spread)[1][:, -2:]


def _two_alike_and_another(clips: Sequence[Clip]) -> list[Clip]:
    pairs = combinations(clips[:CLIPS_SEARCHED], 2)
    alike = next(([a, b] for a, b in pairs if labels_of(a) == labels_of(b)), [])
    others = [clip for clip in clips if alike and labels_of(clip) != labels_of(alike[0])]
    return alike + others[-1:]


def _some_rows(clip: Clip, system: System) -> Rows:
    pieces = islice(describe(clip.path, [system.features]), PIECES)
    rows = np.concatenate([piece[system.features] for piece in pieces])
    return rows[np.random.default_rng(0).permutation(len(rows))[:POINTS]]
