"""Runs labelled recordings through a bundle with the board's own code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import joblib
from tqdm import tqdm

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame
from fallwatch.capture.tail import with_tail
from fallwatch.config import Config
from fallwatch.detect.detector import Detector, detect_events
from fallwatch.detect.events import FALL
from fallwatch.errors import InputError
from fallwatch.models.bundle import Bundle, load_bundle
from fallwatch.senses import Sense
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.recordings import check_recordings
from fallwatch_export.evaluate.alarms import run_with_alarm
from fallwatch_export.evaluate.scores import Outcome

CLIPS_PER_JOB = 16
# With fewer than this, starting more processes takes longer than it saves.
CLIPS_WORTH_SHARING = 100


@dataclass(frozen=True)
class Conditions:
    """The same for every clip."""

    only: Sense | None = None
    tail: float = 0.0
    config: Config | None = None


@dataclass
class Run:
    outcomes: list[Outcome] = field(default_factory=list)
    claimed: set[str] = field(default_factory=set)  # the labels that the model can emit
    skipped: list[Clip] = field(default_factory=list)  # they lack every sense in use
    unreadable: list[str] = field(default_factory=list)
    seen_in_training: int = 0

    def extend(self, other: "Run") -> None:
        self.outcomes += other.outcomes
        self.claimed |= other.claimed
        self.skipped += other.skipped
        self.unreadable += other.unreadable


def run_clips(model: Path, clips: Sequence[Clip], conditions: Conditions, jobs: int = 1) -> Run:
    """`jobs` is joblib's: -1 for every core."""
    batches = [clips[i : i + CLIPS_PER_JOB] for i in range(0, len(clips), CLIPS_PER_JOB)]
    parallel = joblib.Parallel(
        jobs if len(clips) >= CLIPS_WORTH_SHARING else 1, return_as="generator"
    )
    results = parallel(joblib.delayed(_run_batch)(model, batch, conditions) for batch in batches)
    run = Run()
    with tqdm(desc="testing", total=len(clips), unit="clip", disable=None, leave=False) as bar:
        for batch, result in zip(batches, results, strict=True):
            run.extend(result)
            bar.update(len(batch))
    return run


def _run_batch(model: Path, clips: Sequence[Clip], conditions: Conditions) -> Run:
    bundle = load_bundle(model)
    senses = bundle.manifest.senses(conditions.only)
    if conditions.config:
        senses = tuple(sense for sense in senses if sense in conditions.config.senses)
    Detector(bundle, senses)  # a fault of the model's must not be blamed on each clip
    run = Run(claimed={_fall_names(bundle).get(label, label) for label in bundle.manifest.labels})
    for clip in clips:
        try:
            if set(senses) & set(check_recordings([clip])[clip].senses):
                run.outcomes.append(_run_clip(bundle, clip, senses, conditions))
            else:
                run.skipped.append(clip)
        except InputError as error:
            run.unreadable.append(str(error))
    return run


def _run_clip(
    bundle: Bundle, clip: Clip, senses: tuple[Sense, ...], conditions: Conditions
) -> Outcome:
    seconds = 0.0

    def timed() -> Iterator[Block | Frame]:
        nonlocal seconds
        for item in read_media(clip.path, senses):
            length = len(item.samples) / SAMPLE_RATE if isinstance(item, Block) else 1 / FRAME_RATE
            seconds = max(seconds, item.time + length)
            yield item

    items = with_tail(timed(), conditions.tail)
    if config := conditions.config:
        detector = Detector(bundle, senses, config.zones, config.sensitivity)
        events, raised = run_with_alarm(detector, items, config)
    else:
        events, raised = list(detect_events(bundle, items, senses)), []
    named = clip.renamed(bundle.manifest.synonyms).renamed(_fall_names(bundle))
    return Outcome(named, seconds, tuple(events), tuple(raised))


def _fall_names(bundle: Bundle) -> dict[str, str]:
    return dict.fromkeys(bundle.manifest.fall_labels, FALL)
