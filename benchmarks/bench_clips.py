"""`train`, `evaluate`, `tag` and `search` as users call them, on a small job and one ten times it.

The clips are made up, a second long. `python benchmarks/bench_clips.py 250` sets the small job's
clips; from 201, the large job is past the 2,000 at which training stops keeping every clip.
"""

import os
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np

from commands import timed
from fallwatch_export.search.folder import recordings_in
from fallwatch_export.search.index import open_index
from fallwatch_export.search.views import ModelView, PlainView

RATE, CLASSES, INDEXED = 16_000, 10, 50_000


def write_corpus(folder: Path, count: int) -> Path:
    folder.mkdir()
    random, seconds = np.random.default_rng(count), np.arange(RATE) / RATE
    rows = ["file,label,group"]
    for number in range(count):
        kind = number % CLASSES
        hertz, beats = (
            300 * 1.3**kind * random.uniform(0.8, 1.25),
            (2 + kind) * random.uniform(0.8, 1.25),
        )
        sound = np.sin(2 * np.pi * hertz * seconds) * np.sin(np.pi * beats * seconds) ** 2
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((8000 * sound + random.normal(0, 500, RATE)).astype("<i2").tobytes())
        rows.append(f"{number}.wav,tone {kind},{number // CLASSES % 2}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def commands(folder: Path, count: int, model: Path) -> None:
    """All but `train` use `model`, so that only the job grows."""
    labels, one = write_corpus(folder / str(count), count), ("--jobs", 1)
    timed(
        f"train, {count} clips",
        "train",
        labels,
        "--recipe",
        "codebook",
        "--out",
        folder / f"m{count}",
        *one,
    )
    timed(
        f"evaluate, {count} clips",
        "evaluate",
        labels,
        "--model",
        model,
        "--allow-training-files",
        *one,
    )
    timed(f"tag, {count} clips", "tag", *labels.parent.glob("*.wav"), "--model", model)
    timed(
        f"search, indexing {count} clips",
        "search",
        labels.parent,
        "--like",
        labels.parent / "0.wav",
        *one,
    )


def large_index(folder: Path, example: Path, model: Path, count: int) -> None:
    """Links to one clip, with variations of its vector put straight into the index."""
    library, index = folder / f"library{count}", folder / f"{count}.sqlite"
    for number in range(count):
        (shelf := library / str(number // 500)).mkdir(parents=True, exist_ok=True)
        (shelf / f"{number}.wav").hardlink_to(example)
    present, random = recordings_in(library)[0], np.random.default_rng(0)
    for view in (ModelView.of(model), PlainView("sound")):
        vector = view.reader()(example)
        with open_index(index, view.name) as stored:
            stored.add(
                {
                    name: (stamp, (vector + random.normal(size=view.size)).astype("<f4").tobytes())
                    for name, stamp in present.items()
                }
            )
    search = ("search", library, "--index", index)
    timed(f"search {count} by label", *search, "--label", "tone 1", "--model", model)
    timed(f"search {count} by example", *search, "--like", example)
    timed(f"search {count} by example and model", *search, "--like", example, "--model", model)
    (library / "new.wav").hardlink_to(example)
    timed(f"search {count} by example, one file new", *search, "--like", example)


def main(small: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["FALLWATCH_CACHE"] = str(folder / "cache")
        model = folder / f"m{small}"
        for count in (small, 10 * small):
            commands(folder, count, model)
        timed("tag, 1 clip", "tag", folder / str(small) / "0.wav", "--model", model)
        for number, count in enumerate((INDEXED // 10, INDEXED)):
            large_index(folder, folder / str(small) / f"{number}.wav", model, count)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
