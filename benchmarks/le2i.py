"""The Le2i rooms that have sound, found through FALLWATCH_DATA."""

import os
from pathlib import Path

from fallwatch_export.corpus.labels import Clip, read_labels

DATA = Path(os.environ.get("FALLWATCH_DATA") or "../shared/data")
FALL_LABELS = DATA / "falls" / "labels.csv"
ROOMS = ("le2i-coffee", "le2i-home", "le2i-lecture")


def le2i_with_sound() -> list[Clip]:
    return [clip for clip in read_labels([FALL_LABELS]) if clip.group in ROOMS]
