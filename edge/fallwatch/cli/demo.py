"""fallwatch demo"""

import logging
from pathlib import Path

import click

from fallwatch.cli.options import log_to_stderr

UNKNOWN_LENGTH_SECONDS = 60


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
def demo(file: Path | None) -> None:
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
    if not show(file, seconds):
        if not file:
            raise click.ClickException("no alarm was raised")
        click.echo("No alarm was raised.")
