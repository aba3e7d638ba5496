"""Trains the supervector SVM that gives sound segments a second opinion (thesis 2.4)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fallwatch.detect.events import BACKGROUND
from fallwatch.detect.sound_segments import RescoringSpec
from fallwatch.features.sound_bands import Rows
from fallwatch.models.supervector import Supervectors
from fallwatch.models.tables import Files, Tables, nest
from fallwatch_export.corpus.sound_examples import Example
from fallwatch_export.corpus.timing import runs
from fallwatch_export.recipes.hearing import RescoringRecipe
from fallwatch_export.train.supervector import train_supervectors, train_svm

MOST_EVENTS = 400  # of each label
MOST_WINDOWS = 2000  # of background


def train_rescoring(
    recipe: RescoringRecipe, examples: Sequence[Example], labels: Sequence[str], seed: int
) -> tuple[RescoringSpec, Files]:
    rng = np.random.default_rng(seed)
    window = max(round(recipe.window_seconds * examples[0].rate), 1)
    # An event that the first pass misses reaches the SVM inside a window of background.
    windowed = recipe.confusable is None or BACKGROUND in recipe.confusable
    by_label: dict[str, list[Rows]] = defaultdict(list)
    for example in examples:
        for label, rows in _cuts(example, labels, window, windowed, rng):
            by_label[label].append(rows)
    chosen = []
    for label, cuts in by_label.items():
        most = MOST_WINDOWS if label == BACKGROUND else MOST_EVENTS
        chosen += [(label, cuts[index]) for index in rng.permutation(len(cuts))[:most]]

    descriptors = np.concatenate([rows for _, rows in chosen])
    files = train_supervectors(descriptors, recipe.mixtures, recipe.relevance, seed)
    supervectors = Supervectors(Tables(files))
    vectors = np.stack([supervectors.of(rows) for _, rows in chosen])
    known, svm_files = train_svm(vectors, [label for label, _ in chosen], recipe.cost)
    spec = RescoringSpec(known, recipe.confusable or (), window)
    return spec, nest("supervector", files) | nest("svm", svm_files)


def _cuts(
    example: Example, labels: Sequence[str], window: int, windowed: bool, rng: np.random.Generator
) -> Iterator[tuple[str, Rows]]:
    for start, end, label in example.segments(labels):
        yield label, example.rows[start:end]
        if windowed:
            first = max((start + end) // 2 - int(rng.integers(window)), 0)
            yield label, example.rows[first : first + window]
    for start, end in runs(example.targets(labels) == 0):
        for first in range(start, end, window):
            yield BACKGROUND, example.rows[first : min(first + window, end)]
