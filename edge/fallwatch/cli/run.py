"""fallwatch run"""

import os
from pathlib import Path

import click

from fallwatch.cli import complain
from fallwatch.cli.options import config_option, log_to_stderr
from fallwatch.errors import InputError


@click.command()
@config_option
@click.option(
    "--replay",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Use FILE at real speed in place of the devices, and then a still room.",
)
def run(config_path: Path | None, replay: Path | None) -> None:
    """Watch the room and raise the alarm, until stopped."""
    from fallwatch.config_file import ConfigFile
    from fallwatch.daemon import jobs
    from fallwatch.daemon.loop import run_daemon
    from fallwatch.daemon.restart import CONFIG_FAULT, restart

    log_to_stderr()
    file = ConfigFile(config_path, os.environ.get(CONFIG_FAULT) or None)
    try:
        config = file.load()
        sources = jobs.recording(replay) if replay else jobs.devices(config)
        run_daemon(config, sources, config_file=file)
    except InputError as error:
        # A slip in the file may show only at a power cut, weeks later, with nobody there.
        if file.has_stand_in:
            complain(error)
            restart(config_fault=str(error))
        raise
