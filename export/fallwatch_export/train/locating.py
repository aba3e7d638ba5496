"""Trains the locator: a vocabulary, then an SVM for each label's search and window."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import numpy as np
from numpy.random import Generator

from fallwatch.errors import InputError
from fallwatch.features.sift import sift
from fallwatch.models.box_search import ANY_SHAPE, Box
from fallwatch.models.gmm import Gmms
from fallwatch.models.kernels import Rows
from fallwatch.models.locating_spec import LocatingSpec, Shape
from fallwatch.models.locator import reduced
from fallwatch.models.manifest import Manifest
from fallwatch.models.pca import Pca
from fallwatch.models.tables import Files, Tables, nest
from fallwatch.models.visual_words import VOCABULARIES, Vocabulary
from fallwatch.models.window import Window
from fallwatch_export.corpus.box_samples import Sample, jittered
from fallwatch_export.corpus.boxes import Picture, read_boxes, with_pixels
from fallwatch_export.corpus.recordings import fingerprint
from fallwatch_export.recipes.locating import LocatingRecipe
from fallwatch_export.recipes.recipe import Recipe
from fallwatch_export.train.codebook import kmeans_words
from fallwatch_export.train.pca import train_pca
from fallwatch_export.train.supervector import train_supervectors, train_svm
from fallwatch_export.train.wccn import train_wccn

log = logging.getLogger(__name__)

VOCABULARY_PICTURES, VOCABULARY_ROWS = 200, 40_000
LEAST_WEIGHT = np.float32(1e-4)
# The search may give boxes this many times beyond the shapes and the least height of training.
SHAPE_SLACK = 1.25
SHAPE_QUANTILE = 0.02
MOST_EXAMPLES, MOST_EXAMPLE_BYTES = 15_000, 2 << 30
NOTHING = ""

Example = tuple[str, Rows]


def train_locator(recipe: Recipe, label_files: Sequence[str]) -> tuple[Manifest, Files]:
    """The arguments for `save_bundle`."""
    return train_on_pictures(recipe, read_boxes(label_files))


def train_on_pictures(recipe: Recipe, pictures: Sequence[Picture]) -> tuple[Manifest, Files]:
    assert recipe.locating
    spec, files = fit(recipe.locating, pictures, recipe.seed)
    manifest = Manifest(
        task="locate",
        labels=spec.labels,
        fall_labels=(),
        streams=("video",),
        locating=spec,
        recipe=msgspec.to_builtins(recipe),
        training_files=tuple(sorted(map(fingerprint, {picture.clip for picture in pictures}))),
    )
    return manifest, nest("locating", files)


def fit(
    recipe: LocatingRecipe, pictures: Sequence[Picture], seed: int
) -> tuple[LocatingSpec, Files]:
    random, source = np.random.default_rng(seed), pictures[0].clip.source
    chosen = [pictures[i] for i in sorted(random.permutation(len(pictures))[: recipe.pictures])]
    log.info("locating: training on %d pictures", len(chosen))
    samples = [
        Sample(grey, picture.objects).zoomed(reduced(grey, recipe.search.pixels)[1])
        for picture, grey in with_pixels(chosen)
    ]
    objects = [each for sample in samples for each in sample.objects]
    labels, boxes = sorted({label for label, _ in objects}), [box for _, box in objects]
    if not labels:
        raise InputError(f"{source}: no picture to train on has a box")
    files = _train_vocabulary(recipe, samples, random, seed)
    vocabulary = VOCABULARIES[recipe.words](Tables(files))
    examples = _gathered(_search_examples(recipe, vocabulary, samples, boxes, random))
    if NOTHING not in examples[0]:
        raise InputError(f"{source}: the boxes fill every picture; add some that hold no object")
    files |= nest("search", _planes(*examples, labels, recipe.normalised, recipe.cost))
    if recipe.window:
        window = Window(recipe.window, vocabulary)
        examples = _gathered(_window_examples(window, samples, boxes, random))
        files |= nest("window", _planes(*examples, labels, 0, recipe.cost))
    shapes = {
        label: _shape(recipe, [b for name, b in objects if name == label]) for label in labels
    }
    return LocatingSpec(recipe.words, recipe.search, shapes, recipe.window), files


def _shape(recipe: LocatingRecipe, boxes: Sequence[Box]) -> Shape:
    if not recipe.keep_shape:
        return ANY_SHAPE
    ends = (SHAPE_QUANTILE, 1 - SHAPE_QUANTILE)
    aspects = np.quantile([box.width / box.height for box in boxes], ends)
    aspects = (aspects * (1 / SHAPE_SLACK, SHAPE_SLACK)).clip(ANY_SHAPE.narrowest, ANY_SHAPE.widest)
    lowest = np.quantile([box.height for box in boxes], SHAPE_QUANTILE) * min(recipe.zoom)
    return Shape(max(int(lowest / SHAPE_SLACK), 1), *aspects.tolist())


def _train_vocabulary(
    recipe: LocatingRecipe, samples: Sequence[Sample], random: Generator, seed: int
) -> Files:
    some = random.permutation(len(samples))[:VOCABULARY_PICTURES]
    each = (
        sift(samples[i].varied(recipe.zoom, random).grey, recipe.search.sift).rows for i in some
    )
    share = VOCABULARY_ROWS // len(some)
    rows = np.concatenate([rows[random.permutation(len(rows))[:share]] for rows in each])
    if not len(rows):
        raise InputError("locating.search.sift: the detector found no point in any picture")
    pca = train_pca(rows, recipe.components)
    rows = Pca(Tables(pca), rows.shape[1]).of(rows)
    if recipe.words == "histogram":
        return nest("pca", pca) | {"keywords": kmeans_words(rows, recipe.mixtures, seed)}
    files = train_supervectors(rows, recipe.mixtures, recipe.relevance, seed)
    weights = Gmms(Tables(files).under("ubm")).posteriors(rows).mean(0) + LEAST_WEIGHT
    return nest("pca", pca) | files | {"weights": weights}


def _search_examples(
    recipe: LocatingRecipe,
    vocabulary: Vocabulary,
    samples: Sequence[Sample],
    like: Sequence[Box],
    random: Generator,
) -> Iterator[Example]:
    for sample in samples:
        empty = [(NOTHING, box) for box in sample.backgrounds(like, 2, random)]
        varied = Sample(sample.grey, (*sample.objects, *empty)).varied(recipe.zoom, random)
        patches = vocabulary.describe(varied.grey, recipe.search.sift)
        for label, box in varied.objects:
            yield label, vocabulary.vector(patches.where(box.holds(patches.points)))


def _window_examples(
    window: Window, samples: Sequence[Sample], like: Sequence[Box], random: Generator
) -> Iterator[Example]:
    for plain in samples:
        for sample in (plain, plain.mirrored()):
            empty = [(NOTHING, box) for box in sample.backgrounds(like, 1, random)]
            for label, box in (*sample.objects, *empty):
                yield label, window.vector(sample.grey, jittered(box, window.spec, random))
        for _, box in plain.objects:
            if miss := plain.near_miss(box, random):
                yield NOTHING, window.vector(plain.grey, miss)


def _gathered(examples: Iterable[Example]) -> tuple[np.ndarray, Rows]:
    names, vectors = [], []
    for name, vector in examples:
        names.append(name)
        vectors.append(vector)
        if len(names) > min(MOST_EXAMPLES, MOST_EXAMPLE_BYTES // vector.nbytes):
            raise InputError(
                f"locating.pictures: lower it; they give over {len(names) - 1} examples"
            )
    return np.array(names), np.array(vectors)


def _planes(names: np.ndarray, vectors: Rows, labels: list[str], damped: int, cost: float) -> Files:
    """Each label against the rest, with the normalisation folded in (eq. 3.27)."""
    # With few examples, all that varies inside a class would be taken for noise.
    wccn = train_wccn(vectors, names, min(damped, len(names) // 4)) if damped else None
    vectors = wccn.of(vectors) if wccn else vectors
    sides = (np.where(names == label, "object", "rest").tolist() for label in labels)
    svms = [train_svm(vectors, side, cost)[1] for side in sides]
    planes, biases = (np.concatenate([svm[key] for svm in svms]) for key in ("weights", "biases"))
    return {"planes": wccn.of(planes) if wccn else planes, "biases": biases}
