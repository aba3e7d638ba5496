"""Coupled HMMs, as product HMMs with tied densities (Zhuang 2011, 4.2.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fallwatch_export.train.baum_welch import Hmm, batches_of, reestimate
from fallwatch_export.train.hmm import HmmRecipe, HmmSet, Recording, examples_of, scales_of

# How many states one chain may be ahead of the other.
ASYNCHRONY = 1


def product_of(sound: Hmm, video: Hmm) -> Hmm:
    """One state for each pair of states that is allowed, taking each HMM's stream of that name.

    Both chains have as many states. They move independently, given that they stay in step and
    leave together.
    """
    states = len(sound.transitions)
    heard, seen = np.divmod(np.arange(states * states), states)
    kept = np.flatnonzero(abs(heard - seen) <= ASYNCHRONY)
    transitions = np.kron(sound.transitions, video.transitions)[np.ix_(kept, kept)].astype(float)
    transitions /= transitions.sum(1, keepdims=True)
    transitions[-1] *= 1 - (sound.exit + video.exit) / 2
    return Hmm(
        transitions,
        {"sound": sound.densities["sound"], "video": video.densities["video"]},
        {"sound": heard[kept], "video": seen[kept]},
    )


def couple(
    sound: HmmSet, video: HmmSet, recordings: Sequence[Recording], recipe: HmmRecipe
) -> HmmSet:
    """Starts from two single-stream models, or from one multi-stream model given twice."""
    scales = scales_of(recordings, recipe)
    hmms = {}
    for label, examples in examples_of(recordings, scales, recipe).items():
        hmm = product_of(sound.hmms[label], video.hmms[label])
        batches = batches_of(examples, scales, recipe.decoding)
        for _ in range(recipe.iterations):
            hmm, _ = reestimate(hmm, batches, scales)
        hmms[label] = hmm
    return replace(sound, hmms=hmms)
