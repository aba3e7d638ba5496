"""fallwatch doctor"""

import sys
from pathlib import Path

import click

from fallwatch.cli.options import config_option


@click.command()
@config_option
@click.option("--speed", is_flag=True, help="Time this board instead, and show its headroom.")
def doctor(config_path: Path | None, speed: bool) -> None:
    """Check the devices, the clock, the model and every way of reaching someone.

    The speaker plays a test, and each contact gets a quiet test message.
    """
    from fallwatch.config import load_config
    from fallwatch.daemon.checkup import Verdict, check_up, findings
    from fallwatch.daemon.speed import speed_checks

    config, failed = load_config(config_path), False
    for subject, verdict, words in findings(speed_checks(config)) if speed else check_up(config):
        click.echo(f"{verdict:5} {subject}: {words}")
        failed |= verdict is Verdict.FAIL
    sys.exit(int(failed))
