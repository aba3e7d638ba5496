"""The workstation's commands, which `fallwatch` finds through its entry points."""

import contextlib
import logging
from collections.abc import Iterator

import click

from fallwatch.errors import InputError

labels_argument = click.argument("labels", metavar="LABELS...", nargs=-1, required=True)


@contextlib.contextmanager
def workstation() -> Iterator[None]:
    """Shows progress on stderr, and explains a missing training library."""
    log = logging.getLogger("fallwatch_export")
    log.setLevel(logging.INFO)
    log.addHandler(handler := logging.StreamHandler())
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the training libraries ({error.name} is missing):"
            ' in a clone of fallwatch, run pip install ".[train]"'
        ) from None
    finally:
        log.removeHandler(handler)
