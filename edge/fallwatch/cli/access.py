"""fallwatch access"""

import os
from pathlib import Path

import click

from fallwatch.cli.options import config_option
from fallwatch.errors import InputError


@click.command()
@config_option
@click.option("--reset", is_flag=True, help="Forget the password and sign everyone out.")
def access(config_path: Path | None, reset: bool) -> None:
    """Show the page's address, and the one-time code that claims the sensor."""
    from fallwatch.config_file import ConfigFile
    from fallwatch.web.access import Access, spaced
    from fallwatch.web.address import numeric_addresses, page_address

    file = ConfigFile(config_path)
    if file.path.parent.exists() and not os.access(file.path.parent, os.X_OK):
        raise InputError(f"{file.path}: cannot be read; run this with sudo")
    config = file.parse(file.working_tables())
    if not config.web.enabled:
        raise InputError("web.enabled: the page is switched off")
    installer = Access(Path(config.state_dir))
    code = installer.reset() if reset else installer.code()
    addresses = [page_address(config.web), *numeric_addresses(config.web)]
    click.echo(f"The page: {' or '.join(addresses)}")
    if code:
        click.echo(f"The one-time code: {spaced(code)}")
    else:
        click.echo("It has a password. If that is lost: sudo fallwatch access --reset")
