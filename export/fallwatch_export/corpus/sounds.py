"""Labelled clips as sound in memory, with a time for every label."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import NDArray
from tqdm import tqdm

from fallwatch.capture import downmix, files, tracks
from fallwatch.capture.files import probe, read_media
from fallwatch.capture.signals import SAMPLE_RATE
from fallwatch.detect.clock import TICK_SAMPLES, ticks_of
from fallwatch.detect.events import BACKGROUND, FALL
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.labels import Clip, Span
from fallwatch_export.corpus.spreadsheet import normal_name
from fallwatch_export.corpus.timing import active_times, impact_time, runs


class Mark(NamedTuple):
    start: float
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Recording:
    """Where marks overlap, the later one counts. `kind` is the label file's word for the whole."""

    samples: NDArray[np.floating]
    marks: tuple[Mark, ...]
    kind: str = ""

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def spans(self) -> list[Span]:
        """The events as they are to be scored: no overlaps, and no background."""
        labels = [BACKGROUND, *{mark.label for mark in self.marks} - {BACKGROUND}]
        painted = paint(self.marks, labels, np.arange(0.005, self.seconds, 0.01))
        return [
            Span(start / 100, end / 100, labels[painted[start]]) for start, end in runs(painted)
        ]

    def cut(self, start: float, end: float, kind: str) -> "Recording":
        first, last = max(round(start * SAMPLE_RATE), 0), round(end * SAMPLE_RATE)
        samples = self.samples[first:last]
        start, seconds = first / SAMPLE_RATE, len(samples) / SAMPLE_RATE
        moved = (
            Mark(max(mark.start - start, 0), min(mark.end - start, seconds), mark.label)
            for mark in self.marks
        )
        return Recording(samples, tuple(mark for mark in moved if mark.end > mark.start), kind)


class Labelling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`classes` gives the label files' words for each class; `others` is the class of the rest.

    With no `others`, each other word is a class. An untimed clip of one of the `impacts` classes
    holds one thud; any other untimed clip is its class wherever it is loud.
    """

    classes: dict[str, tuple[str, ...]] = {}
    others: str | None = None
    impacts: tuple[str, ...] = (FALL,)

    def __post_init__(self) -> None:
        """Spells each word as the label reader will."""
        classes = {
            normal_name(name): tuple(map(normal_name, words))
            for name, words in self.classes.items()
        }
        force_setattr(self, "classes", classes)
        force_setattr(self, "others", self.others and normal_name(self.others))
        force_setattr(self, "impacts", tuple(map(normal_name, self.impacts)))

    def class_of(self, word: str) -> str:
        named = (name for name, words in self.classes.items() if word == name or word in words)
        return next(named, word if word == BACKGROUND else self.others or word)


@dataclass(frozen=True)
class Heard:
    samples: NDArray[np.float16]
    gain: float  # the recording's level; `samples` peak at 1, where half precision is finest
    has_video: bool


@cached(files, tracks, downmix)
def hear(path: Path) -> Heard:
    ticks = [tick.samples for tick in ticks_of(read_media(path, ["sound"]))]
    pieces = [np.zeros(TICK_SAMPLES, np.float32) if tick is None else tick for tick in ticks]
    samples = np.concatenate(pieces) if pieces else np.empty(0, np.float32)
    samples -= samples.sum() / max(len(samples), 1)
    gain = float(np.abs(samples).max(initial=0))
    return Heard((samples / (gain or 1)).astype(np.float16), gain, "video" in probe(path).senses)


def read_recordings(
    clips: Sequence[Clip], labelling: Labelling, with_video: bool = True
) -> dict[Clip, Recording]:
    """Clips that have no sound are left out."""
    recordings = {}
    for clip in tqdm(clips, "Reading sound", disable=None, leave=False):
        heard = hear(clip.path)
        if heard.gain and (with_video or not heard.has_video):
            recordings[clip] = _marked(clip, heard.samples, labelling)
    return recordings


def _marked(clip: Clip, samples: NDArray[np.floating], labelling: Labelling) -> Recording:
    marks, kind = [], ""
    for span in clip.spans:
        label = labelling.class_of(span.label)
        if span.start is not None and span.end is not None:
            times = [(span.start, min(span.end, len(samples) / SAMPLE_RATE))]
        else:
            kind = span.label
            times = [impact_time(samples)] if label in labelling.impacts else active_times(samples)
        marks += [Mark(start, end, label) for start, end in times if end > start]
    # An impact is short, and must not be hidden by the talk around it.
    marks.sort(key=lambda mark: (mark.label != BACKGROUND, mark.label in labelling.impacts))
    return Recording(samples, tuple(marks), kind)


def paint(marks: Sequence[Mark], labels: Sequence[str], times: NDArray) -> NDArray[np.int64]:
    """The index of the label at each of the rising `times`; 0 where there is none."""
    painted = np.zeros(len(times), np.int64)
    for mark in marks:
        first, last = np.searchsorted(times, (mark.start, mark.end))
        painted[first : max(last, first + 1)] = (
            labels.index(mark.label) if mark.label in labels else 0
        )
    return painted
