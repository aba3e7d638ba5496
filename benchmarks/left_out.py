"""Pairs each recording with a fold's bundle that was not trained on it."""

import os
from collections.abc import Sequence
from pathlib import Path

from fallwatch.models.bundle import Bundle, load_bundle
from fallwatch_export.corpus.labels import Clip, read_labels
from fallwatch_export.corpus.recordings import fingerprint

DATA = Path(os.environ.get("FALLWATCH_DATA") or "../shared/data")


def labelled(*sets: str) -> list[Clip]:
    return read_labels([DATA / name / "labels.csv" for name in sets])


def strangers(folds: Path, clips: Sequence[Clip]) -> dict[Clip, Bundle]:
    """`folds` is the folder that `fallwatch evaluate --keep` filled."""
    bundles = [load_bundle(folder) for folder in sorted(folds.iterdir())]
    known = [(set(bundle.manifest.training_files), bundle) for bundle in bundles]
    return {
        clip: bundle for clip in clips for seen, bundle in known if fingerprint(clip) not in seen
    }
