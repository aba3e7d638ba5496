"""Tables 4.1 and 4.2 of Zhuang 2011 on Le2i, leaving out each room with sound.

Usage: python benchmarks/thesis_audiovisual.py [RECIPE]

Each system is trained at each noise level, saved as a bundle, and decoded by the board's code from
the cached rows of the board's front ends.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from msgspec.structs import replace

from fallwatch.detect.audiovisual import EventFinder
from fallwatch.detect.events import BACKGROUND, FALL
from fallwatch.models.bundle import load_bundle, save_bundle
from fallwatch.models.hmm import HmmClassifier
from fallwatch.models.reduction import Reduction
from fallwatch.senses import SENSES
from fallwatch_export.corpus.splits import Fold, folds
from fallwatch_export.corpus.two_streams import Take, take_of
from fallwatch_export.evaluate.metrics import Tally, aed_tally
from fallwatch_export.recipes.audiovisual import System
from fallwatch_export.recipes.recipe import Recipe, load_recipe
from fallwatch_export.train.bundle import train_bundle
from fallwatch_export.train.stream_weights import events_in
from le2i import le2i_with_sound

SNRS = (10.0, 20.0, 30.0, None)
SYSTEMS = get_args(System)
# What is not a fall is cut into pieces about as long as one.
PIECE_SECONDS = 1.2


def segments(take: Take) -> Iterator[tuple[str, np.ndarray]]:
    """The label and rows of each cut segment. Only rows that have both senses are kept."""
    complete = np.all([~np.isnan(rows[:, 0]) for rows in take.streams.values()], 0)
    piece = round(PIECE_SECONDS * take.rows_per_second)
    for start, end, label in take.recording().spans():
        pieces = [(at, at + piece) for at in range(start, end - piece + 1, piece)]
        for first, last in [(start, end)] if label == FALL else pieces:
            if len(rows := first + np.flatnonzero(complete[first:last])):
                yield label, rows


def room_scores(recipe: Recipe, fold: Fold) -> tuple[float, float]:
    """Balanced accuracy and AED-ACC."""
    with tempfile.TemporaryDirectory() as scratch:
        save_bundle(Path(scratch) / "model", *train_bundle(recipe, fold.train))
        bundle = load_bundle(Path(scratch) / "model")
    spec, tables = bundle.manifest.audiovisual, bundle.tables.under("audiovisual")
    finder, classifier = EventFinder(spec, tables), HmmClassifier(spec.hmm, tables.under("hmm"))
    takes = [take_of(clip, SENSES, spec.features, recipe.audiovisual.snr_db) for clip in fold.test]
    widths = {sense: takes[0].streams[sense].shape[1] for sense in spec.senses}
    reductions = {s: Reduction(tables.under(s), width, spec.tandem) for s, width in widths.items()}
    tally, right = Tally(), defaultdict(list)
    for take in takes:
        reduced = take.reduced(reductions)
        events = [e for e in events_in(reduced, finder, spec.senses) if spec.margin_of(e) >= 0]
        tally += aed_tally(take.clip.spans, events, [FALL])
        for label, rows in segments(take):
            scores = classifier.scores({s: each[rows] for s, each in reduced.streams.items()})
            right[label].append(scores[label] == 0)
    return np.mean([np.mean(right[label]) for label in (FALL, BACKGROUND)]), tally.f


def cell_scores(recipe: Recipe, snr_db: float | None, system: str) -> np.ndarray:
    """In percent: (rooms, tables). Noise in the sound does not reach the video-only system."""
    part = replace(recipe.audiovisual, system=system, snr_db=None if system == "video" else snr_db)
    clips, recipe = le2i_with_sound(), replace(recipe, audiovisual=part)
    return 100 * np.array([room_scores(recipe, fold) for fold in folds(clips, clips)])


def main(name: str = "thesis-audiovisual") -> None:
    recipe = load_recipe(name)
    rows = {snr: [cell_scores(recipe, snr, system) for system in SYSTEMS] for snr in SNRS}
    for table, title in enumerate(("4.1, balanced accuracy", "4.2, AED-ACC")):
        print(f"\nTable {title} of {name}: %, mean and standard error over the rooms\n")
        print("| SNR |", " | ".join(SYSTEMS), "|\n" + "|---" * (len(SYSTEMS) + 1) + "|")
        for snr, cells in rows.items():
            rooms = (cell[:, table] for cell in cells)
            texts = (f"{r.mean():.1f} ± {r.std(ddof=1) / len(r) ** 0.5:.1f}" for r in rooms)
            print(f"| {'clean' if snr is None else f'{snr:.0f} dB'} |", " | ".join(texts), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
