"""fallwatch demo"""

import logging
import sys
from pathlib import Path

import click

from fallwatch.cli.options import log_to_stderr

UNKNOWN_LENGTH_SECONDS = 60


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--linger",
    type=click.FloatRange(0, 3600),
    default=lambda: 60 if sys.stdout.isatty() else 3,
    metavar="SECONDS",
    help="How long the page stays up after the alarm.  [default: 60 at a terminal, or else 3]",
)
def demo(file: Path | None, linger: float) -> None:
    """Run the whole sensor on a simulated fall, or on FILE, and show the alert arriving."""
    from fallwatch.demo.show import show

    if file:
        from fallwatch.capture.files import probe

        seconds = probe(file).seconds or UNKNOWN_LENGTH_SECONDS
        click.echo(f"Playing {file} to the sensor at real speed, and then a simulated still room.")
    else:
        from fallwatch.demo.scene import SECONDS

        seconds = SECONDS
        click.echo("This scene is simulated: a drawn figure walks in, falls and lies still.")
        click.echo("The daemon and the model are the real ones.")
    log_to_stderr(logging.ERROR)
    if not show(file, seconds, linger):
        if not file:
            raise click.ClickException("no alarm was raised")
        click.echo("No alarm was raised.")
