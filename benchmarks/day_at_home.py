"""A day of composed home life through the detector and the alarm's rules, with nobody answering.

SOUND_FOLDS is the folder that sound_falls.py filled. Each of its bundles takes an equal share of
the hours, composed from the clips that it left out.
"""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, takewhile
from pathlib import Path

import click
import msgspec
import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import SAMPLE_RATE, Block, Frame
from fallwatch.capture.tail import with_tail
from fallwatch.config import Config
from fallwatch.detect.detector import Detector, detect_events
from fallwatch.detect.events import FALL, POSSIBLE_FALL, Condition, Event, Status
from fallwatch.models.bundle import Bundle
from fallwatch.models.tables import Tables
from fallwatch.senses import SENSES
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.scenes import Scene
from fallwatch_export.corpus.sounds import Labelling, hear, read_recordings
from fallwatch_export.evaluate.alarms import Raised, run_with_alarm
from fallwatch_export.evaluate.metrics import count_falls
from home_life import EPISODE_SECONDS, episodes
from left_out import labelled, strangers
from sound_data import SOUND_SETS, THRESHOLDS, at_threshold, fold_bundles, folds_of

CONFIG = Config()
# A countdown that footsteps have lengthened runs out in this time.
TAIL_SECONDS = 2 * CONFIG.confirm_seconds + 5
# Lying on the floor is left out: it is meant to raise an alarm.
DAILY = ("daily", "jump", "pick_up", "sit", "stand", "walk")
DARK_SEED, FALLS_SEED, LIT_SEED = 1, 2, 3
folder_type = click.Path(exists=True, file_okay=False, path_type=Path)


def life(
    folder: Path, hours: float, seed: int, falling: bool = False
) -> Iterator[tuple[Bundle, str, Scene]]:
    folds, bundles = folds_of(SOUND_SETS), fold_bundles(folder)
    for fold, bundle in bundles.items():
        takes = read_recordings([clip for clip in folds if folds[clip] == fold], Labelling())
        for episode in episodes([*takes.values()], hours / len(bundles), [seed, fold], falling):
            yield bundle, *episode


def blocks(samples: np.ndarray) -> Iterator[Block]:
    starts = range(0, len(samples), SAMPLE_RATE)
    seconds = (Block(at / SAMPLE_RATE, samples[at : at + SAMPLE_RATE]) for at in starts)
    return with_tail(seconds, TAIL_SECONDS)


class Replay:
    """Stands in for a detector in the dark, with the events that one gave."""

    status = Status(hearing=Condition.OK, seeing=Condition.DARK)

    def __init__(self, events: Sequence[Event]) -> None:
        self._events = deque(events)

    def feed(self, item: Block) -> list[Event]:
        due = sum(event.emitted <= item.time for event in self._events)
        return [self._events.popleft() for _ in range(due)]

    def finish(self) -> list[Event]:
        return list(self._events)

    def raised(self) -> list[Raised]:
        clock = (Block(time, np.empty(0)) for time in np.arange(EPISODE_SECONDS + TAIL_SECONDS))
        return run_with_alarm(self, clock, CONFIG)[1]


def tally(events: Sequence[Event], raised: Sequence[Raised]) -> Counter:
    return Counter(
        questions=len(raised),
        alarms=sum(incident.alarmed for incident in raised),
        unclear=sum(event.label == POSSIBLE_FALL for event in events),
    )


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("sound_folds", type=folder_type)
@click.option("--hours", default=12.0)
@click.option("--fall-hours", default=2.0, help="Of the same rooms, with a fall every 13 s.")
def dark(sound_folds: Path, hours: float, fall_hours: float) -> None:
    """Sound alone, at the bundles' own threshold and, by each event's score, at others."""
    rows: dict[float | None, Counter] = defaultdict(Counter)
    for bundle, activity, scene in life(sound_folds, hours, DARK_SEED):
        events, raised = run_with_alarm(Detector(bundle), blocks(scene.samples), CONFIG)
        rows[None] += tally(events, raised) + Counter(sounds=len(scene.placed))
        for incident in raised:
            print(f"  {activity}: {cause(incident, events, scene)}", flush=True)
        for threshold in THRESHOLDS:
            moved = at_threshold(events, threshold)
            rows[threshold] += tally(moved, Replay(moved).raised())
    for bundle, _, scene in life(sound_folds, fall_hours, FALLS_SEED, falling=True):
        events = list(detect_events(bundle, blocks(scene.samples)))
        spans = [span for span in scene.spans() if span.label == FALL]
        for threshold, row in rows.items():
            row["falls"] += len(spans)
            row["found"] += len(count_falls(spans, at_threshold(events, threshold)).found)
            row["told"] += len(count_falls(spans, at_threshold(events, 0)).found)
    print(f"{hours:g} h in the dark, {rows[None]['sounds']} sounds; {rows[None]['falls']} falls")
    print("threshold  questions  alarms  unclear sounds  falls: a question  or a notice")
    for threshold, row in rows.items():
        print(
            f"{threshold or 'own':>9} {row['questions']:10} {row['alarms']:7} {row['unclear']:15}"
            f" {row['found'] / row['falls']:18.1%} {row['told'] / row['falls']:12.1%}"
        )


def cause(incident: Raised, events: Sequence[Event], scene: Scene) -> str:
    told = [f"{e.label} {e.score:.3f}" for e in events if 0 <= e.emitted - incident.opened <= 1]
    near = [take.kind for start, end, take in scene.placed if start <= incident.opened <= end + 3]
    return f"{', '.join(told)} at {incident.opened:.0f} s, during {' and '.join(near) or 'its bed'}"


class JoinedTables(Tables):
    def __init__(self, seeing: Bundle, hearing: Bundle) -> None:
        self._seeing, self._hearing = seeing, hearing

    def under(self, prefix: str) -> Tables:
        return (self._hearing if prefix == "hearing" else self._seeing).tables.under(prefix)


def joined(seeing: Bundle, hearing: Bundle) -> Bundle:
    """Each sense comes from the bundle that left out what it will be given."""
    manifest = msgspec.structs.replace(
        seeing.manifest, hearing=hearing.manifest.hearing, streams=SENSES
    )
    return replace(seeing, manifest=manifest, tables=JoinedTables(seeing, hearing))


def shown(clip: Clip, scene: Scene) -> Iterator[Block | Frame]:
    """The clip, with its own sound added to the scene's, and then its last picture."""
    own, samples = hear(clip.path), scene.samples.copy()
    samples[: len(own.samples)] += own.samples[: len(samples)] * np.float32(own.gain)
    frames = with_tail(read_media(clip.path, ["video"]), None)
    frames = takewhile(lambda frame: frame.time < EPISODE_SECONDS + TAIL_SECONDS, frames)
    return heapq.merge(blocks(samples), frames, key=lambda item: item.time)


@main.command()
@click.argument("sound_folds", type=folder_type)
@click.argument("video_folds", type=folder_type)
@click.option("--hours", default=12.0)
def lit(sound_folds: Path, video_folds: Path, hours: float) -> None:
    """Each episode opens with a daily clip. `fallwatch evaluate --keep` fills VIDEO_FOLDS."""
    daily = [clip for clip in labelled("falls") if clip.spans[0].label in DAILY]
    watchers, total = strangers(video_folds, daily), Counter()
    for (hearing, activity, scene), clip in zip(
        life(sound_folds, hours, LIT_SEED), cycle(watchers)
    ):
        detector = Detector(joined(watchers[clip], hearing))
        events, raised = run_with_alarm(detector, shown(clip, scene), CONFIG)
        total += tally(events, raised)
        for incident in raised:
            print(f"  {clip.path.name}, {activity}: {cause(incident, events, scene)}", flush=True)
    print(
        f"{hours:g} h lit, with {len(watchers)} daily clips in turn: {total['questions']}"
        f" questions, {total['alarms']} alarms, {total['unclear']} unclear sounds"
    )


if __name__ == "__main__":
    main()
