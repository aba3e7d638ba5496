"""fallwatch run"""

from pathlib import Path

import click

from fallwatch.cli.options import config_option, log_to_stderr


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
    from fallwatch.config import load_config
    from fallwatch.daemon import jobs
    from fallwatch.daemon.loop import run_daemon

    config = load_config(config_path)
    sources = jobs.recording(replay) if replay else jobs.devices(config)
    log_to_stderr()
    run_daemon(config, sources)
