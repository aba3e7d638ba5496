"""fallwatch drill"""

import sys
import time
from pathlib import Path

import click

from fallwatch.cli.options import config_option


@click.command()
@config_option
@click.option("--wait/--no-wait", default=True, help="Wait until someone acknowledges it.")
def drill(config_path: Path | None, wait: bool) -> None:
    """Send a marked test alarm through the running sensor."""
    from fallwatch.alarm.terms import Report, State
    from fallwatch.config import load_config
    from fallwatch.notify.overview import Overview
    from fallwatch.web.client import ask_daemon

    config = load_config(config_path)
    overview = ask_daemon(config, "commands/drill", Overview, b"{}")
    report = overview.incidents[-1]
    click.echo("\n".join([f"Drill {report.id} has started.", *overview.gaps]))
    if not overview.targets:
        ask_daemon(config, f"incidents/{report.id}/resolve", Report, b"{}")
        sys.exit(1)
    if not wait:
        return
    click.echo("Lock each contact's phone, see that it rings, and acknowledge it there.")
    shown = set()
    while report.state == State.ALARM:
        time.sleep(0.5)
        for target in ask_daemon(config, "status", Overview).targets:
            if target.fault and target not in shown:
                shown.add(target)
                click.echo(f"Cannot send to {target.name}: {target.fault}.")
        report = ask_daemon(config, f"incidents/{report.id}", Report)
    if not report.by:
        raise click.ClickException("nobody answered the drill")
    if report.state == State.ACKNOWLEDGED:
        ask_daemon(config, f"incidents/{report.id}/resolve", Report, b'{"by": "end of the drill"}')
    click.echo(f"Answered by {report.by}. The drill is over.")
