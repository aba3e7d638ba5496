"""Shares work on clips between cores, or the workers of a Dask cluster, with the same result."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from fallwatch.errors import InputError

BATCH = 50
BATCHES_AT_ONCE = 64  # bounds the results that wait in memory
CONNECT_SECONDS = 10


@contextlib.contextmanager
def workers(jobs: int | None, cluster: str | None = None) -> Iterator[None]:
    """Work inside goes to the Dask scheduler at `cluster`, or to `jobs` processes.

    Without `jobs`, they are as many as an outer call set, or else one a core.
    """
    if cluster is None:
        with joblib.parallel_config(n_jobs=jobs or get_active_backend()[1] or -1):
            yield
        return
    try:
        from distributed import Client

        client = Client(cluster, timeout=CONNECT_SECONDS)
    except ModuleNotFoundError:
        raise InputError('--cluster needs Dask: run pip install "dask[distributed]"') from None
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {cluster}: no Dask scheduler answers: {error}") from None
    with client, joblib.parallel_config("dask", n_jobs=-1):
        yield


def in_batches[Item, Result](
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item], doing: str, size: int = BATCH
) -> Iterator[Result]:
    """The result of each batch, in order. Batches are the same however many workers there are."""
    batches = [items[first : first + size] for first in range(0, len(items), size)]
    with tqdm(desc=doing, total=len(items), disable=None, leave=False, delay=1) as bar:
        for first in range(0, len(batches), BATCHES_AT_ONCE):
            some = batches[first : first + BATCHES_AT_ONCE]
            # One batch is done before a process could start.
            sharing = joblib.Parallel(None if len(batches) > 1 else 1, return_as="generator")
            results = sharing(joblib.delayed(_alone)(work, batch) for batch in some)
            for batch, result in zip(some, results, strict=True):
                bar.update(len(batch))
                yield result


def _alone[Item, Result](work: Callable[[Sequence[Item]], Result], batch: Sequence[Item]) -> Result:
    """scikit-learn would split its own work by the size of the cluster, with other results."""
    with joblib.parallel_config("sequential"):
        return on_one_thread(work, batch)


def on_one_thread[Result](work: Callable[..., Result], *arguments: Any) -> Result:
    """BLAS rounds differently with more threads."""
    with threadpool_limits(1):
        return work(*arguments)
