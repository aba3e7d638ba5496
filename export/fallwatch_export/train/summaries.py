"""Trains what turns a system's rows into a vector. Systems that share a step train it once."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy import sparse

from fallwatch.errors import InputError
from fallwatch.models import codebook as searching
from fallwatch.models.kernels import Rows
from fallwatch.models.pca import Pca
from fallwatch.models.tables import Files, Tables, nest
from fallwatch.tag.spec import Projection, Supervector, System, Words
from fallwatch.tag.summaries import Summariser
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.clip_rows import ClipRows
from fallwatch_export.train import clip_projection, codebook, gmm
from fallwatch_export.train.supervector import train_supervectors

PROJECTION_VALUES = 20_000_000
ROWS_PER_WORD, FEWEST_ROWS = 8, 60_000
CLIPS_AT_ONCE = 100


def train_summary(system: System, rows: ClipRows, classes: NDArray[np.intp], seed: int) -> Files:
    """The tables of `Summariser`."""
    if not any(rows.path(index).stat().st_size for index in range(len(rows))):
        raise InputError(f"{system.name}: its features find nothing in any clip")
    projection = _projection(system.projection, rows, classes, seed) if system.projection else {}
    files = nest("projection", projection)
    summary = system.summary
    if isinstance(summary, Supervector):
        return files | _ubm(rows, projection, summary.mixtures, summary.relevance, seed)
    if not isinstance(summary, Words):
        return files | _moment_scales(system, files, rows)
    files["words"] = words = _words(rows, projection, summary.words, summary.method, seed)
    if summary.merge_to:
        files["bins"] = _merged_bins(words, summary.merge_to)
    if summary.topics:
        counter = Summariser(replace(system, summary=replace(summary, topics=0)), Tables(files))
        counts = [
            sparse.csr_array(counter.totals_of(rows.blocks(i))[None]) for i in range(len(rows))
        ]
        files["topics"] = _topics(sparse.vstack(counts).astype(np.float32), summary.topics, seed)
    return files


@cached(clip_projection)
def _projection(spec: Projection, rows: ClipRows, classes: NDArray[np.intp], seed: int) -> Files:
    sample, owners = rows.sample(min(PROJECTION_VALUES // rows.width, FEWEST_ROWS), seed)
    return clip_projection.train_projection(spec, sample, classes[owners], seed)


@cached(codebook, searching)
def _words(rows: ClipRows, projection: Files, count: int, method: str, seed: int) -> Rows:
    sample = _projected_sample(rows, projection, max(ROWS_PER_WORD * count, FEWEST_ROWS), seed)
    train = codebook.kmeans_words if method == "kmeans" else codebook.sampled_words
    return train(sample, count, seed)


@cached(gmm)
def _ubm(rows: ClipRows, projection: Files, mixtures: int, relevance: float, seed: int) -> Files:
    sample = _projected_sample(rows, projection, FEWEST_ROWS, seed)
    return train_supervectors(sample, mixtures, relevance, seed)


_merged_bins = cached(codebook)(codebook.merged_bins)
_topics = cached(codebook)(codebook.lda_topics)


def _projected_sample(rows: ClipRows, projection: Files, count: int, seed: int) -> Rows:
    """A few clips at a time, since rows are far wider before they are projected."""
    project = Pca(Tables(projection), rows.width).of if projection else np.asarray
    parts = []
    for first in range(0, len(rows), CLIPS_AT_ONCE):
        some = rows.take(range(first, min(first + CLIPS_AT_ONCE, len(rows))))
        parts.append(project(some.sample(-(-count * len(some) // len(rows)), seed + first)[0]))
    return np.concatenate(parts)


def _moment_scales(system: System, files: Files, rows: ClipRows) -> Files:
    axes = files.get("projection.axes")
    size = 3 * (axes.shape[1] if isinstance(axes, np.ndarray) else rows.width)
    neutral: Files = {"mean": np.zeros(size, np.float32), "gain": np.ones(size, np.float32)}
    plain = Summariser(system, Tables(files | neutral))
    vectors = np.array([plain.vector(plain.totals_of(rows.blocks(i))) for i in range(len(rows))])
    deviation = vectors.std(axis=0)
    gain = 1 / np.where(deviation > clip_projection.CONSTANT, deviation, 1)
    return {"mean": vectors.mean(axis=0), "gain": gain}
