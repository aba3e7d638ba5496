"""Trains each system of a tagger, and their late fusion."""

import functools
import logging
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fallwatch.errors import InputError
from fallwatch.models.kernels import Rows
from fallwatch.models.tables import Files, Tables, nest
from fallwatch.tag import classifiers, summaries
from fallwatch.tag.spec import System, TaggingSpec
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.clip_rows import ClipRows, clip_rows
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recordings import fingerprint
from fallwatch_export.corpus.splits import group_of
from fallwatch_export.recipes.tagging import TaggingRecipe
from fallwatch_export.spread import in_batches, on_one_thread
from fallwatch_export.train import calibration, clip_classifiers, kernel_svm, wccn
from fallwatch_export.train.clip_classifiers import Targets
from fallwatch_export.train.summaries import train_summary

CLIPS_PER_BATCH = 200

log = logging.getLogger(__name__)


def train_tagging(
    recipe: TaggingRecipe, clips: Sequence[Clip], seed: int
) -> tuple[TaggingSpec, Files]:
    if len({labels_of(clip) for clip in clips}) < 2:
        raise InputError(f"{clips[0].source}: every clip has the same labels; give clips of others")
    clips = _examples_first(clips, seed)
    labels = tuple(sorted({label for clip in clips for label in labels_of(clip)}))
    truth = truth_of(clips, labels)
    exclusive = bool((truth.sum(axis=1) == 1).all())
    targets = Targets(truth, exclusive, _halves(clips[: recipe.examples]))
    rows = clip_rows(clips, list(dict.fromkeys(system.features for system in recipe.systems)))
    examples = range(len(targets.halves))
    work = [(system, rows[system.features].take(examples)) for system in recipe.systems]
    train = functools.partial(_summary_of, targets.classes, seed)

    files: Files = {}
    opinions = []
    for number, summary in enumerate(list(in_batches(train, work, "summaries", size=1))):
        system = recipe.systems[number]
        log.info("tagging: %s", system.name)
        own, left_out = _train_classifiers(system, summary, rows[system.features], targets)
        files |= nest(str(number), summary | own)
        opinions += left_out
    voices = opinions if recipe.fusion == "weighted" else [np.mean(opinions, axis=0)]
    weights, intercept = calibration.calibrate(voices, targets.known, exclusive)
    files["weights"] = np.resize(weights * len(voices) / len(opinions), len(opinions)).astype("f4")
    files["intercept"] = np.array([intercept], np.float32)
    return TaggingSpec(labels=labels, exclusive=exclusive, systems=recipe.systems), files


def labels_of(clip: Clip) -> frozenset[str]:
    return frozenset(span.label for span in clip.spans)


def truth_of(clips: Sequence[Clip], labels: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([[label in held for label in labels] for held in map(labels_of, clips)], bool)


def _examples_first(clips: Sequence[Clip], seed: int) -> list[Clip]:
    """Each set of labels takes its turn, so that any first few hold the rare ones too."""
    by_content = sorted(clips, key=fingerprint)
    seen: Counter[frozenset[str]] = Counter()
    turns = {}
    for index in np.random.default_rng(seed).permutation(len(clips)):
        clip = by_content[index]
        turns[clip] = seen[labels_of(clip)]
        seen[labels_of(clip)] += 1
    return sorted(turns, key=turns.__getitem__)


def _halves(clips: Sequence[Clip]) -> NDArray[np.bool_]:
    """Whole groups go to one side, unless most clips would then lack their like on the other."""
    groups = [group_of(clip) for clip in clips]
    sizes, sides = [0, 0], {}
    for group, size in Counter(groups).most_common():
        sides[group] = side = sizes[1] < sizes[0]
        sizes[side] += size
    halves = np.array([sides[group] for group in groups])
    kinds = [labels_of(clip) for clip in clips]
    present = set(zip(kinds, halves, strict=True))
    if (
        np.mean([(kind, not side) in present for kind, side in zip(kinds, halves, strict=True)])
        < 0.5
    ):
        halves[sorted(range(len(clips)), key=lambda i: sorted(kinds[i]))] = (
            np.arange(len(clips)) % 2
        )
    return halves


def _summary_of(
    classes: NDArray[np.intp], seed: int, work: Sequence[tuple[System, ClipRows]]
) -> Files:
    [(system, rows)] = work
    return train_summary(system, rows, classes, seed)


@cached(calibration, classifiers, clip_classifiers, kernel_svm, summaries, wccn)
def _train_classifiers(
    system: System, summary: Files, rows: ClipRows, targets: Targets
) -> tuple[Files, list[np.ndarray]]:
    def vectors_of(indices: range) -> Iterator[Rows]:
        encode = functools.partial(_vectors, system, summary, rows.folder, rows.width)
        return in_batches(encode, rows.take(indices).names, system.name, CLIPS_PER_BATCH)

    count = len(targets.halves)
    vectors = np.concatenate(list(vectors_of(range(count))))
    files: Files = {}
    opinions = []
    for index, spec in enumerate(system.classifiers):
        others = vectors_of(range(count, len(rows)))
        own, left_out = on_one_thread(
            clip_classifiers.train_classifier, spec, vectors, others, targets
        )
        files |= nest(str(index), own)
        opinions.append(left_out)
    return files, opinions


def _vectors(system: System, summary: Files, folder: str, width: int, names: Sequence[str]) -> Rows:
    rows = ClipRows(folder, tuple(names), width)
    summariser = summaries.Summariser(system, Tables(summary))
    totals = (summariser.totals_of(rows.blocks(index)) for index in range(len(rows)))
    return np.array([summariser.vector(each) for each in totals])
