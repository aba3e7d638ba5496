"""From a tagger's log odds to probabilities."""

import numpy as np


def log_chances(odds: np.ndarray, exclusive: bool) -> np.ndarray:
    """Log probabilities along the last axis, where they compete if the labels are exclusive."""
    odds = odds.astype(np.float64)
    if not exclusive:
        return -np.logaddexp(0, -odds)
    shifted = odds - odds.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
