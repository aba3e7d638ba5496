"""Linear maps from a stream's features to the few that its GMMs model."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fallwatch.detect.events import BACKGROUND
from fallwatch.models.kernels import Rows
from fallwatch_export.train.hmm import Recording

# Each event is cut into this many equal phases, and each phase is a class.
PHASES = 3
REGULARISATION = 100
SOLVER_STEPS = 60


def principal_axes(rows: Rows, components: int) -> Rows:
    centred = rows - rows.mean(0)
    _, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return np.ascontiguousarray(axes[:, ::-1][:, :components], np.float32)


def phase_names(recordings: Sequence[Recording]) -> list[str]:
    labels = sorted({label for r in recordings for *_, label in r.spans()} - {BACKGROUND})
    return [BACKGROUND, *(f"{label} {phase}" for label in labels for phase in range(PHASES))]


def phased_rows(recordings: Sequence[Recording], name: str) -> tuple[Rows, NDArray[np.int64]]:
    """The rows that a stream has, and the place of each in `phase_names`."""
    names, blocks, classes = phase_names(recordings), [], []
    for recording in recordings:
        rows = recording.streams[name]
        assert rows is not None
        for start, end, label in recording.spans():
            phases = np.arange(end - start) * PHASES // (end - start)
            kinds = 0 * phases if label == BACKGROUND else names.index(f"{label} 0") + phases
            present = ~np.isnan(rows[start:end, 0])
            blocks.append(rows[start:end][present])
            classes.append(kinds[present])
    return np.concatenate(blocks), np.concatenate(classes)


def discriminant_axes(rows: Rows, phases: NDArray[np.int64]) -> Rows:
    """The log odds of each phase of each event against background, by logistic regression.

    A stream that never had both is left as one constant feature, which speaks for no label.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if len(np.unique(phases)) < 2:
        return np.zeros((rows.shape[1], 1), np.float32)
    deviation = np.maximum(rows.std(0), 1e-6)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(alpha=REGULARISATION, max_iter=SOLVER_STEPS)
        logits = model.fit((rows - rows.mean(0)) / deviation, phases).coef_
    odds = logits[1:] - logits[0] if len(logits) > 1 else logits
    return np.ascontiguousarray((odds / deviation).T, np.float32)
