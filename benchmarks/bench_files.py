"""Reading 1080p beside OpenCV's reader, start-up, and `detect` on short and long recordings."""

import tempfile
from collections import deque
from pathlib import Path

import cv2

from commands import timed
from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, picture_size
from recordings import SECONDS, repeat, write_clip
from timing import best_times

FPS = 30


def read_with_opencv(path: Path) -> None:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    for index in range(FPS * SECONDS):
        capture.grab()
        if index % (FPS // FRAME_RATE) == 0:
            grey = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2GRAY)
            cv2.resize(grey, picture_size(1920, 1080), interpolation=cv2.INTER_AREA)


def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    full_hd = write_clip(folder / "1080p.mp4", (1920, 1080), FPS)
    times = best_times(
        {
            "fallwatch": lambda: deque(read_media(full_hd, ["video"]), maxlen=0),
            "OpenCV": lambda: read_with_opencv(full_hd),
        },
        rounds=5,
    )
    for name, seconds in times.items():
        print(
            f"1080p H.264 at {FPS} fps, {name}: {1000 * seconds / SECONDS:.0f} ms of CPU a second"
        )
    print(f"  OpenCV / fallwatch: {times['OpenCV'] / times['fallwatch']:.2f}")
    timed("--help", "--help")
    sound = write_clip(folder / "sound.mp4", None)
    for kind, clip, lengths in (("1080p", full_hd, (1, 60)), ("sound", sound, (1, 8 * 60))):
        for minutes in lengths:
            long = repeat(clip, folder / "long.mp4", 60 * minutes)
            timed(f"detect, {minutes} min of {kind}", "detect", long)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
