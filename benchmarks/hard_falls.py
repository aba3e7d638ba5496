"""Left-out falls made harder, and the sensitivity settings. Video alone, unless a row says so.

python benchmarks/hard_falls.py FOLDS
"""

import heapq
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.detect.detector import Detector
from fallwatch.detect.events import FALL, Event
from fallwatch.detect.sensitivity import ODDS_OF, Sensitivity
from fallwatch.models.bundle import Bundle
from fallwatch.senses import SENSES
from fallwatch_export.corpus import degrade
from fallwatch_export.corpus.degrade import Pictures
from fallwatch_export.corpus.labels import Span
from fallwatch_export.corpus.recorded_trails import SOURCE_RATE, played, read_pictures
from fallwatch_export.evaluate.metrics import count_falls
from left_out import labelled, strangers

Items = Sequence[Block | Frame]


def frames(pictures: Pictures, every: int = 1) -> list[Frame]:
    return [Frame(tick / FRAME_RATE, picture) for tick, picture in enumerate(pictures)][::every]


def detect(bundle: Bundle, shown: Items, sensitivity: Sensitivity = "normal") -> list[Event]:
    heard = any(isinstance(item, Block) for item in shown)
    detector = Detector(bundle, SENSES if heard else ["video"], sensitivity=sensitivity)
    return [event for item in shown for event in detector.feed(item)] + detector.finish()


def made_harder(source: Pictures, sound: Items, fall: Span) -> dict[str, tuple[Items, Span]]:
    seconds = len(source) / SOURCE_RATE
    plain, slow = played(source, 0, seconds, 1), played(source, 0, seconds, 0.5)
    start, end = fall.start, fall.end
    timed = start is not None and end is not None
    hidden = frames(degrade.hidden(plain, 0, 2 / 3, 1))
    cases = {
        "half speed": (
            frames(slow),
            replace(fall, start=2 * start, end=2 * end) if timed else fall,
        ),
        "lower third hidden": (hidden, fall),
        "lower third hidden, with any sound": (
            list(heapq.merge(sound, hidden, key=lambda item: item.time)),
            fall,
        ),
        "5 frames a second": (frames(plain, 2), fall),
        "2 frames a second": (frames(plain, 5), fall),
        "dark and noisy": (frames(degrade.dark(plain, np.random.default_rng(0))), fall),
    }
    if timed and start > 2:  # there must be someone to see before the gap
        held = frames(played(source, 0, end + 10, 1))
        shown = [frame for frame in held if not start <= frame.time <= end]
        cases["the fall's frames lost (10 s allowed)"] = (shown, replace(fall, end=end + 7))
    return cases


def main(folds: Path) -> None:
    hits: Counter[str] = Counter()
    totals: Counter[str] = Counter()

    def tally(name: str, hit: object) -> None:
        hits[name] += bool(hit)
        totals[name] += 1

    for clip, bundle in strangers(folds, labelled("falls")).items():
        source, (span,) = read_pictures(clip), clip.spans
        plain = frames(played(source, 0, len(source) / SOURCE_RATE, 1))
        for sensitivity in ODDS_OF:
            count = count_falls([span], detect(bundle, plain, sensitivity))
            if span.label == FALL:
                tally(f"sensitivity {sensitivity}: falls found", count.found)
            else:
                tally(f"sensitivity {sensitivity}: other clips flagged", count.false)
        if span.label == FALL:
            sound = list(read_media(clip.path, ["sound"]))
            for name, (shown, fall) in made_harder(source, sound, span).items():
                tally(f"found, {name}", count_falls([fall], detect(bundle, shown)).found)
    for name in sorted(totals):
        print(f"{name:48} {hits[name]:3} of {totals[name]}  {hits[name] / totals[name]:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
