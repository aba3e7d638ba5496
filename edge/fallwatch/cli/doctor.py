"""fallwatch doctor"""

import sys
from pathlib import Path

import click

from fallwatch.cli.options import config_option


@click.command()
@config_option
def doctor(config_path: Path | None) -> None:
    """Check the devices, the clock, the model and every way of reaching someone.

    The speaker plays a test, and each contact gets a quiet test message.
    """
    from fallwatch.config import load_config
    from fallwatch.daemon.checkup import Verdict, check_up

    failed = False
    for subject, verdict, words in check_up(load_config(config_path)):
        click.echo(f"{verdict:5} {subject}: {words}")
        failed |= verdict is Verdict.FAIL
    sys.exit(int(failed))
