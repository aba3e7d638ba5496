"""The loops of Baum-Welch."""

import numba
import numpy as np
from numpy.typing import NDArray

# Less than this is dropped: it would lead to denormal numbers, which are slow.
LOWEST_OCCUPANCY = 1e-8


@numba.njit(cache=True, nogil=True)
def forward_backward(
    emissions: NDArray[np.float64], bounds: NDArray[np.int64], transitions: NDArray[np.float64]
) -> tuple[NDArray[np.float32], NDArray[np.float64], float]:
    """Runs an HMM from its first state to its last over each span of rows between `bounds`.

    `emissions` are logs, (rows, states). Returns each row's state posteriors, the expected count
    of each transition, and the log-likelihood.
    """
    rows, states = emissions.shape
    sources, targets = np.nonzero(transitions)
    log_arcs = np.log(transitions)
    forward = np.full((rows, states), -np.inf)
    occupancy = np.zeros((rows, states), np.float32)
    counts = np.zeros((states, states))
    # An arc's share of all the ways into its target. With these the backward pass needs no logs.
    shares = np.zeros((rows, len(sources)))
    best, sums = np.empty(states), np.empty(states)
    later, now = np.empty(states), np.empty(states)
    likelihood = 0.0
    for span in range(len(bounds) - 1):
        start, end = bounds[span], bounds[span + 1]
        forward[start, 0] = emissions[start, 0]
        for row in range(start + 1, end):
            best[:], sums[:] = -np.inf, 0.0
            for arc in range(len(sources)):
                way = forward[row - 1, sources[arc]] + log_arcs[sources[arc], targets[arc]]
                shares[row, arc] = way
                best[targets[arc]] = max(best[targets[arc]], way)
            for arc in range(len(sources)):
                below = shares[row, arc] - best[targets[arc]]
                shares[row, arc] = 1.0 if below == 0 else np.exp(below) if below > -30 else 0.0
                sums[targets[arc]] += shares[row, arc]
            for arc in range(len(sources)):
                shares[row, arc] /= max(sums[targets[arc]], 1.0)
            for state in range(states):
                rise = np.log(sums[state]) if sums[state] > 1 else 0.0
                forward[row, state] = best[state] + rise + emissions[row, state]
        likelihood += forward[end - 1, -1]

        later[:], later[-1] = 0.0, 1.0
        for row in range(end - 1, start - 1, -1):
            now[:] = 0.0
            for arc in range(len(sources)):
                taken = later[targets[arc]] * shares[row, arc]
                counts[sources[arc], targets[arc]] += taken
                now[sources[arc]] += taken
            for state in range(states):
                occupancy[row, state] = later[state]
                later[state] = now[state] if now[state] > LOWEST_OCCUPANCY else 0.0
    return occupancy, counts, likelihood
