"""What the commands that run on the board share."""

import logging
from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The settings.  [default: /etc/fallwatch/fallwatch.toml, if it exists]",
)


def log_to_stderr(level: int = logging.INFO) -> None:
    """Only this package's lines: a library's may quote a secret."""
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("fallwatch"))
    logging.basicConfig(level=level, format="%(message)s", handlers=[handler])
