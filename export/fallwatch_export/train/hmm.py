"""One HMM for each label, joined by a bigram (Zhuang 2011, 2.1)."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec
import numpy as np

from fallwatch.detect.events import BACKGROUND
from fallwatch.errors import InputError
from fallwatch.models.hmm import Decoding, Streams
from fallwatch_export.train.baum_welch import Example, Hmm, batches_of, length_of, reestimate
from fallwatch_export.train.bigram import train_bigram
from fallwatch_export.train.gmm import Floats, Gmm, Scale, sizes_up_to, split

log = logging.getLogger(__name__)

# A label with little data gets fewer mixtures than the recipe asks for.
ROWS_PER_GAUSSIAN = 20

States = Annotated[int, msgspec.Meta(ge=1, le=16)]
Mixtures = Annotated[int, msgspec.Meta(ge=1, le=1024)]


class Size(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    states: States | None = None
    mixtures: Mixtures | None = None


class HmmRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    states: States = 3
    mixtures: Mixtures = 8
    iterations: Annotated[int, msgspec.Meta(ge=1, le=100)] = 4  # after each doubling of mixtures
    variance_floor: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.01  # of a dimension's variance
    labels: dict[str, Size] = {}  # exceptions to `states` and `mixtures`
    decoding: Decoding = msgspec.field(default_factory=Decoding)

    def size_of(self, label: str) -> tuple[int, int]:
        size = self.labels.get(label, Size())
        return size.states or self.states, size.mixtures or self.mixtures


@dataclass(frozen=True)
class Recording:
    """Rows at one rate for each stream. None, or a row of NaN, is missing.

    Segments are (start row, end row, label); a label of None leaves its rows out of training.
    The rest is background.
    """

    streams: Streams
    segments: Sequence[tuple[int, int, str | None]]

    def spans(self) -> Iterator[tuple[int, int, str]]:
        """Every labelled span, background's too, in order."""
        rows = min((len(block) for block in self.streams.values() if block is not None), default=0)
        reached = 0
        for start, end, label in [*sorted(self.segments, key=lambda s: s[:2]), (rows, rows, None)]:
            start, end = min(max(start, 0), rows), min(end, rows)
            if start > reached:
                yield reached, start, BACKGROUND
            if label is not None and end > start:
                yield start, end, label
            reached = max(reached, end)


@dataclass(frozen=True)
class HmmSet:
    hmms: dict[str, Hmm]  # by label
    bigram: Floats  # see train_bigram
    decoding: Decoding


def train_hmms(recordings: Sequence[Recording], recipe: HmmRecipe, seed: int) -> HmmSet:
    scales = scales_of(recordings, recipe)
    examples = examples_of(recordings, scales, recipe)
    hmms = {}
    for label, cut in examples.items():
        log.info("training the HMM for %s on %d examples", label, len(cut))
        hmms[label] = _train_hmm(label, cut, scales, recipe, seed)
    for label, cut in examples.items():
        for name in scales:
            if BACKGROUND in hmms and not _rows_present(cut, name):
                # A stream never seen with this label should speak neither for it nor against it.
                neutral = _pooled(hmms[BACKGROUND].densities[name])
                hmms[label].densities[name] = [neutral] * len(hmms[label].transitions)
    orders = ([label for *_, label in r.spans() if label in hmms] for r in recordings)
    return HmmSet(hmms, train_bigram(orders, list(hmms)), recipe.decoding)


def scales_of(recordings: Sequence[Recording], recipe: HmmRecipe) -> dict[str, Scale]:
    scales = {}
    for name in dict.fromkeys(name for recording in recordings for name in recording.streams):
        blocks = [rows for r in recordings if (rows := r.streams.get(name)) is not None]
        blocks = [rows[np.isfinite(rows).all(1)] for rows in blocks]
        if not any(map(len, blocks)):
            raise InputError(f"training data: no recording has any {name}")
        scales[name] = Scale.of(np.concatenate(blocks), recipe.variance_floor)
    return scales


def examples_of(
    recordings: Sequence[Recording], scales: Mapping[str, Scale], recipe: HmmRecipe
) -> dict[str, list[Example]]:
    """By label, in order. An event with fewer rows than states has its rows repeated."""
    examples: dict[str, list[Example]] = defaultdict(list)
    for recording in recordings:
        for start, end, label in recording.spans():
            repeats = -(-recipe.size_of(label)[0] // (end - start))
            if repeats > 1 and label == BACKGROUND:
                continue
            example = {}
            for name, scale in scales.items():
                whole = recording.streams.get(name)
                missing = np.broadcast_to(np.float32(np.nan), (end - start, len(scale.mean)))
                rows = missing if whole is None else whole[start:end]
                example[name] = rows if repeats == 1 else rows.repeat(repeats, 0)
            examples[label].append(example)
    if not examples:
        raise InputError("training data: no recording is long enough to train on")
    return dict(sorted(examples.items()))


def topology(label: str, states: int) -> Floats:
    """Left to right without skips; background may also jump between its first and last states."""
    allowed = np.eye(states) + np.eye(states, k=1)
    if label == BACKGROUND:
        allowed[0, -1] = allowed[-1, 0] = 1
    ways_out = allowed.sum(1, keepdims=True)
    ways_out[-1] += 1
    return allowed / ways_out


def _train_hmm(
    label: str,
    examples: Sequence[Example],
    scales: Mapping[str, Scale],
    recipe: HmmRecipe,
    seed: int,
) -> Hmm:
    # One each, so that a stream's mixtures are split as they would be without the other.
    randoms = {name: np.random.default_rng([seed, *label.encode()]) for name in scales}
    states, mixtures = recipe.size_of(label)
    affordable = {
        name: max(_rows_present(examples, name) // (states * ROWS_PER_GAUSSIAN), 1)
        for name in scales
    }
    batches = batches_of(examples, scales, recipe.decoding)
    hmm = Hmm(
        topology(label, states),
        {name: [scale.whole()] * states for name, scale in scales.items()},
        {name: np.arange(states) for name in scales},
    )
    hmm, _ = reestimate(hmm, batches, scales, evenly=True)
    for size in (1, *sizes_up_to(min(mixtures, max(affordable.values())))):
        grown = {
            name: [split(gmm, min(size, affordable[name]), randoms[name]) for gmm in gmms]
            for name, gmms in hmm.densities.items()
        }
        hmm = replace(hmm, densities=grown)
        for _ in range(recipe.iterations):
            hmm, likelihood = reestimate(hmm, batches, scales)
    log.debug("%s: %.2f nats a row", label, likelihood / sum(map(length_of, examples)))
    return hmm


def _rows_present(examples: Sequence[Example], name: str) -> int:
    return sum(int(np.isfinite(example[name][:, 0]).sum()) for example in examples)


def _pooled(gmms: Sequence[Gmm]) -> Gmm:
    return Gmm(
        np.concatenate([gmm.weights for gmm in gmms]) / len(gmms),
        np.concatenate([gmm.means for gmm in gmms]),
        np.concatenate([gmm.variances for gmm in gmms]),
    )
