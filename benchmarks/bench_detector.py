"""The shipped model's CPU, sound and video, against Farneback flow on the same pictures.

Recordings are decoded beforehand. Without the public data, the demo's scene stands in.
"""

import itertools

import cv2

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.capture.tail import with_tail
from fallwatch.demo.scene import scene
from fallwatch.detect.detector import Detector
from fallwatch.models.bundle import load_bundle
from fallwatch.models.identity import SHIPPED_MODEL
from left_out import DATA
from timing import best_times

STILL_SECONDS = 60
SETTLE_SECONDS = 20
Items = list[Block | Frame]


def recordings() -> list[Items]:
    if paths := sorted(DATA.glob("falls/le2i/[chl]*.mp4"))[::12]:
        return [list(read_media(path)) for path in paths]
    return [list(scene())]


def pictures_of(items: Items) -> list:
    return [item.picture for item in items if isinstance(item, Frame)]


def main() -> None:
    cv2.setNumThreads(1)
    bundle, clips, rounds = load_bundle(SHIPPED_MODEL), recordings(), 5
    end = clips[0][-1].time + SETTLE_SECONDS
    tail = list(with_tail(clips[0], SETTLE_SECONDS + STILL_SECONDS))
    settling, still = ([item for item in tail if (item.time >= end) == late] for late in (0, 1))
    fresh = iter([Detector(bundle) for _ in range(rounds * len(clips))])
    settled = [Detector(bundle) for _ in range(rounds)]
    for detector in settled:
        feed(detector, settling)
    pictures = pictures_of(clips[0])[: 3 * FRAME_RATE + 1]
    times = best_times(
        {
            "Farneback": lambda: [flow(*pair) for pair in itertools.pairwise(pictures)],
            "a person moving": lambda: [feed(next(fresh), clip) for clip in clips],
            "a still, quiet room": lambda: feed(settled.pop(), still),
        },
        rounds,
    )
    frames = (
        len(pictures) - 1,
        sum(len(pictures_of(clip)) for clip in clips),
        len(pictures_of(still)),
    )
    costs = {
        name: times[name] / count * FRAME_RATE for name, count in zip(times, frames, strict=True)
    }
    for name, cost in costs.items():
        print(f"{name:20} {1000 * cost:6.2f} ms of CPU a second  1/{costs['Farneback'] / cost:.1f}")


def feed(detector: Detector, items: Items) -> None:
    for item in items:
        detector.feed(item)


def flow(before, now):
    return cv2.calcOpticalFlowFarneback(before, now, None, 0.5, 3, 15, 3, 5, 1.2, 0)


if __name__ == "__main__":
    main()
