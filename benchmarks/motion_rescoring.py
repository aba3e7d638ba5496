"""Would a supervector of motion descriptors tell the camera's false falls from its true ones?

FOLDS holds a bundle for each left-out group, as `evaluate --keep` leaves them. The rescorer also
leaves out each group; it learns from the others' true falls, false falls and other motion.
"""

from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from sklearn.metrics import roc_auc_score

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import Frame
from fallwatch.detect.detector import detect_events
from fallwatch.detect.events import FALL
from fallwatch.features.motion_patches import MotionPatches
from fallwatch.models.bundle import Bundle
from fallwatch.models.pca import Pca
from fallwatch.models.supervector import Supervectors
from fallwatch.models.tables import Tables
from fallwatch.tag.classifiers import scorer
from fallwatch.tag.spec import Svm
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.evaluate.metrics import count_falls
from fallwatch_export.train.clip_classifiers import Targets, train_classifier
from fallwatch_export.train.pca import train_pca
from fallwatch_export.train.supervector import train_supervectors
from left_out import labelled, strangers

SECONDS, MIXTURES, ROWS_SAMPLED = 2.0, 32, 40
KEPT_SHARE = 0.99  # of the training groups' falls, which sets the threshold


class Window(NamedTuple):
    group: str
    is_fall: bool
    score: float | None  # the detector's; None if it suspected nothing
    rows: np.ndarray


def windows_of(clip: Clip, bundle: Bundle) -> list[Window]:
    frames = list(read_media(clip.path, ["video"]))
    spans = [span for span in clip.spans if span.label == FALL]
    falls = count_falls(spans, list(detect_events(bundle, frames, ["video"])))
    ends = [(True, event.score, event.emitted) for _, event in falls.found]
    ends += [(False, event.score, event.emitted) for event in falls.false]
    if not spans and not ends:
        ends = [(False, None, liveliest(frames) + SECONDS / 2)]
    windows = []
    for is_fall, score, end in ends:
        patches = MotionPatches()
        rows = [patches.push(frame.picture) for frame in frames if 0 <= end - frame.time <= SECONDS]
        windows.append(Window(clip.group, is_fall, score, np.concatenate(rows)))
    return windows


def liveliest(frames: list[Frame]) -> float:
    pictures = np.array([frame.picture[::4, ::4] for frame in frames], np.int16)
    change = np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2))
    return frames[min(np.convolve(change, np.ones(10), "same").argmax(), len(frames) - 1)].time


def rescored(training: list[Window], tested: list[Window]) -> list[float]:
    """Above 0 to keep a fall."""
    random = np.random.default_rng(0)
    sample = np.concatenate(
        [w.rows[random.permutation(len(w.rows))[:ROWS_SAMPLED]] for w in training]
    )
    pca = Pca(Tables(train_pca(sample)), sample.shape[1])
    supervectors = Supervectors(Tables(train_supervectors(pca.of(sample), MIXTURES, 0, 0)))
    vectors = np.array([supervectors.of(pca.of(window.rows)) for window in training + tested])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    truth = np.array([[window.is_fall] for window in training])
    halves = np.unique([window.group for window in training], return_inverse=True)[1] % 2 == 0
    svm = Svm("linear")
    files, left_out = train_classifier(
        svm, vectors[: len(truth)], [], Targets(truth, False, halves)
    )
    score = scorer(svm, Tables(files), supervectors.size, 1)
    threshold = np.quantile(left_out[truth], 1 - KEPT_SHARE)
    return [float(score(vector)[0] - threshold) for vector in vectors[len(truth) :]]


@click.command(help=__doc__)
@click.argument("folds", type=Path)
def main(folds: Path) -> None:
    pairs = strangers(folds, labelled("falls")).items()
    windows = [window for clip, bundle in pairs for window in windows_of(clip, bundle)]
    results = []
    for group in sorted({window.group for window in windows if window.score is not None}):
        tested = [w for w in windows if w.group == group and w.score is not None]
        margins = rescored([w for w in windows if w.group != group], tested)
        results += [(w.is_fall, w.score, m) for w, m in zip(tested, margins, strict=True)]
    truth, own, margins = map(np.array, zip(*results, strict=True))
    lost, removed = (int(np.sum(margins[side] < 0)) for side in (truth, ~truth))
    print(f"{len(pairs)} clips: {truth.sum()} true and {(~truth).sum()} false suspected falls")
    print(f"rescoring drops {lost} true and {removed} false")
    raised = np.sum(own[~truth] < np.sort(own[truth])[lost])
    print(f"raising the detector's own threshold as far drops {raised} false")
    for name, scores in (("rescorer", margins), ("detector", own)):
        print(f"AUC of the {name}: {roc_auc_score(truth, scores):.2f}")


if __name__ == "__main__":
    main()
