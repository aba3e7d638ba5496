"""The workstation's commands, which `fallwatch` finds through its entry points."""

import contextlib
import logging
from collections.abc import Iterator

import click

from fallwatch.errors import InputError

labels_argument = click.argument("labels", metavar="LABELS...", nargs=-1, required=True)
jobs_option = click.option(
    "--jobs", metavar="N", type=click.IntRange(1), help="Processes.  [default: one a core]"
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers share these files."
)


def workers_for(
    task: str, jobs: int | None, cluster: str | None
) -> contextlib.AbstractContextManager[None]:
    """Taggers share out all their work. Other tasks share what they choose, but keep to `jobs`."""
    from fallwatch_export.spread import workers

    if cluster and task != "tag":
        raise click.UsageError("--cluster is for models that tag clips")
    return workers(jobs, cluster) if task == "tag" or jobs else contextlib.nullcontext()


@contextlib.contextmanager
def workstation(extra: str = "train") -> Iterator[None]:
    """Shows progress on stderr, and names the extra that holds a missing library."""
    log = logging.getLogger("fallwatch_export")
    log.setLevel(logging.INFO)
    log.addHandler(handler := logging.StreamHandler())
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs more libraries ({error.name} is missing):"
            f' in a clone of fallwatch, run pip install ".[{extra}]"'
        ) from None
    finally:
        log.removeHandler(handler)
