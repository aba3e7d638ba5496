"""Recordings and mixed scenes as labelled feature rows, with a part held out for tuning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import SAMPLE_RATE
from fallwatch.detect.clock import TICK_SAMPLES
from fallwatch.features.sound import SoundFeatures, SoundSettings
from fallwatch.features.sound_bands import Rows
from fallwatch_export.corpus.labels import Span
from fallwatch_export.corpus.scenes import Scene, SceneRecipe, mix_scenes, takes_of
from fallwatch_export.corpus.sounds import Mark, Recording, paint
from fallwatch_export.corpus.timing import runs

FEWEST_TO_SPLIT_BY_FILE = 4
BLOCK_SAMPLES = 60 * SAMPLE_RATE


@dataclass(frozen=True)
class Example:
    """Row i is about the time (i + 1/2) / `rate` - `lag`."""

    rows: Rows
    rate: int
    lag: float
    marks: tuple[Mark, ...]
    spans: list[Span]
    placed: tuple[tuple[float, float, Recording], ...]
    log_posteriors: Rows | None = None  # the tandem net's, once it has made the rows

    @property
    def seconds(self) -> float:
        return len(self.rows) / self.rate

    def targets(self, labels: Sequence[str], stride: int = 1, delay: int = 0) -> NDArray[np.int64]:
        """The index of each row's label, at one row in `stride`, and `delay` of those late."""
        rows = np.arange(len(self.rows) // stride) + 0.5 - delay
        return paint(self.marks, labels, rows * stride / self.rate - self.lag)

    def segments(self, labels: Sequence[str]) -> list[tuple[int, int, str]]:
        """The start row, end row and label of each event. `labels` begins with background."""
        targets = self.targets(labels)
        return [(start, end, labels[targets[start]]) for start, end in runs(targets)]


def hold_out(
    recordings: Sequence[Recording], share: float
) -> tuple[list[Recording], list[Recording]]:
    """Holds out the last of each kind, since neighbours by name often share a source.

    If there are few timed recordings, it is the end of each that is held out.
    """
    kinds: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        kinds[recording.kind].append(recording)
    kept, held = [], []
    for kind, members in kinds.items():
        if not kind and len(members) < FEWEST_TO_SPLIT_BY_FILE:
            kept += [each.cut(0, each.seconds * (1 - share), kind) for each in members]
            held += [each.cut(each.seconds * (1 - share), each.seconds, kind) for each in members]
        else:
            split = len(members) - max(round(len(members) * share), len(members) > 1)
            kept += members[:split]
            held += members[split:]
    return kept, held or kept


def sounds_of(
    recordings: Sequence[Recording],
    scenes: SceneRecipe | None,
    seed: Sequence[int],
    emphasis: Mapping[Recording, float] | None = None,
) -> Iterator[Recording]:
    """The timed recordings as they are, then scenes mixed from all of them."""
    timed = (recording for recording in recordings if not recording.kind)
    return chain(timed, mix_scenes(takes_of(recordings), scenes, seed, emphasis) if scenes else ())


def examples_of(
    recordings: Iterable[Recording], sound: SoundSettings, columns: Sequence[int] = ()
) -> list[Example]:
    examples = []
    for recording in recordings:
        samples = np.pad(recording.samples, (0, -len(recording.samples) % TICK_SAMPLES))
        features = SoundFeatures(sound)
        starts = range(0, len(samples), BLOCK_SAMPLES)
        rows = np.concatenate([features.push(samples[at : at + BLOCK_SAMPLES]) for at in starts])
        examples.append(
            Example(
                rows.take(columns, axis=1) if columns else rows,
                sound.rows_per_second,
                sound.lag_seconds,
                recording.marks,
                recording.spans(),
                recording.placed if isinstance(recording, Scene) else (),
            )
        )
    return examples
