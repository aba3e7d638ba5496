"""Timing for the benchmarks: CPU time, contenders interleaved, the best of several rounds."""

import time
from collections.abc import Callable, Mapping


def best_times(work: Mapping[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """The least CPU seconds that each contender took. The first round warms it up."""
    best = dict.fromkeys(work, float("inf"))
    for _ in range(rounds):
        for name, run in work.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - start)
    return best
