"""`train`, `evaluate`, `tag`, `search` and `locate` on pictures, as users call them.

Each has a small job and one ten times it. The clips and pictures are made up.
"""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from commands import timed
from recordings import repeat, write_clip

CLIPS, PICTURES, SIZE = 12, 20, (320, 240)


def tagging(folder: Path) -> None:
    clips = [write_clip(folder / f"{seed}.mp4", SIZE, seed=seed) for seed in range(10 * CLIPS)]
    model, one = folder / f"tagger{CLIPS}", ("--jobs", 1)
    for count in (CLIPS, 10 * CLIPS):
        (shelf := folder / str(count)).mkdir()
        for clip in clips[:count]:
            (shelf / clip.name).hardlink_to(clip)
        rows = [f"{seed}.mp4,way {seed % 2},{seed // 2 % 3}" for seed in range(count)]
        (labels := shelf / "labels.csv").write_text("\n".join(["file,label,group", *rows]))
        out, known = folder / f"tagger{count}", ("--model", model, "--allow-training-files")
        timed(f"train, {count} videos", "train", labels, "--recipe", "actions", "--out", out, *one)
        timed(f"evaluate, {count} videos", "evaluate", labels, *known, *one)
        timed(f"tag, {count} videos", "tag", *clips[:count], "--model", model)
        search = ("search", shelf, "--label", "way 1", "--model", model, *one)
        timed(f"search, indexing {count} videos", *search)
        timed(f"search, {count} videos indexed", *search)
    for seconds in (32, 320):
        long = repeat(clips[0], folder / "long.mp4", seconds)
        timed(f"tag, one video of {seconds} s", "tag", long, "--model", model)


def locating(folder: Path) -> None:
    random, rows = np.random.default_rng(0), ["file,left,top,right,bottom,label,group"]
    pictures = [folder / f"{number}.png" for number in range(10 * PICTURES)]
    for path in pictures:
        grey = cv2.GaussianBlur(random.integers(0, 256, SIZE[::-1], np.uint8), (0, 0), 2)
        left, top = random.integers(200, size=2).tolist()
        grey[top : top + 40, left : left + 100] = 220
        for wheel in (25, 75):
            cv2.circle(grey, (left + wheel, top + 28), 10, 0, -1)
        cv2.imwrite(path, grey)
        rows.append(f"{path.name},{left},{top},{left + 100},{top + 40},cart,yard")
    (boxes := folder / "boxes.csv").write_text("\n".join(rows[: PICTURES + 1]))
    model = folder / "locator"
    timed(f"train, {PICTURES} pictures", "train", boxes, "--recipe", "cars", "--out", model)
    for count in (1, PICTURES, 10 * PICTURES):
        timed(f"locate, {count} of 320 x 240", "locate", *pictures[:count], "--model", model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FALLWATCH_CACHE"] = str(Path(scratch, "cache"))
        tagging(Path(scratch))
        locating(Path(scratch))
