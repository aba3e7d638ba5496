"""Float GMMs and HMMs as the integer tables that native/api/gmm.h and viterbi.h describe."""

import math
from collections.abc import Sequence

import numpy as np
from fallwatch._native import lib
from numpy.typing import ArrayLike, NDArray

from fallwatch.models.hmm import HmmSpec
from fallwatch.models.kernels import NATS_PER_Q10
from fallwatch.models.tables import Files, nest
from fallwatch_export.train.gmm import Gmm
from fallwatch_export.train.hmm import HmmSet

INT16_MAX = 32767
# The z of a row one deviation from the mean, about 217: it must cost half a nat.
Z_PER_DEVIATION = math.sqrt(0.5 / NATS_PER_Q10 * 2**lib.FW_DISTANCE_SHIFT)


def convert_gmms(gmms: Sequence[Gmm]) -> Files:
    """Each dimension gets the finest step that its narrowest Gaussian can use."""
    weights = np.concatenate([gmm.weights for gmm in gmms])
    means = np.concatenate([gmm.means for gmm in gmms])
    deviations = np.sqrt(np.concatenate([gmm.variances for gmm in gmms]))
    centre = ((means.min(0) + means.max(0)) / 2).astype(np.float32)
    finest = deviations.min(0) / Z_PER_DEVIATION
    # If the means then lie beyond 16 bits, the step grows and the narrowest Gaussians widen.
    gain = (1 / np.maximum(finest, np.abs(means - centre).max(0) / INT16_MAX)).astype(np.float32)
    scale_times_deviation = 2**15 * Z_PER_DEVIATION / gain.astype(np.float64)
    scales = (scale_times_deviation / deviations).round().clip(1, INT16_MAX)
    deviations = scale_times_deviation / scales
    peaks = np.log(weights) - np.log(math.sqrt(2 * math.pi) * deviations).sum(1)
    return {
        "centre": centre,
        "gain": gain,
        "starts": _starts([len(gmm.weights) for gmm in gmms]),
        "means": ((means - centre) * gain).round().clip(-INT16_MAX, INT16_MAX).astype(np.int16),
        "scales": scales.astype(np.int16),
        "peaks_q10": _q10(peaks),
    }


def convert_hmms(model: HmmSet) -> tuple[HmmSpec, Files]:
    hmms = list(model.hmms.values())
    first_states = _starts([len(hmm.transitions) for hmm in hmms])
    arcs = [np.argwhere(h.transitions) + at for h, at in zip(hmms, first_states, strict=False)]
    probabilities = np.concatenate([hmm.transitions[hmm.transitions > 0] for hmm in hmms])
    files: Files = {
        "first_states": first_states,
        "arcs": np.concatenate(arcs).astype(np.int32),
        "arcs_q10": _q10(np.log(probabilities)),
        "exits_q10": _q10(np.log([hmm.exit for hmm in hmms])),
        "bigram_q10": _q10(np.log(model.bigram)),
    }
    widths = {name: gmms[0].means.shape[1] for name, gmms in hmms[0].densities.items()}
    for name in widths:
        firsts = _starts([len(hmm.densities[name]) for hmm in hmms])
        ties = np.concatenate([h.ties[name] + at for h, at in zip(hmms, firsts, strict=False)])
        stream = convert_gmms([gmm for hmm in hmms for gmm in hmm.densities[name]])
        files |= nest(name, {**stream, "ties": ties.astype(np.int32)})
    return HmmSpec(tuple(model.hmms), widths, model.decoding), files


def _starts(lengths: Sequence[int]) -> NDArray[np.int32]:
    return np.cumsum([0, *lengths], dtype=np.int32)


def _q10(nats: ArrayLike) -> NDArray[np.int32]:
    q10 = np.round(np.divide(nats, NATS_PER_Q10))
    return q10.clip(-lib.FW_MAX_PEAK_Q10, lib.FW_MAX_PEAK_Q10).astype(np.int32)
