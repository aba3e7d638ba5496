"""fallwatch boot"""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from fallwatch.cli import complain
from fallwatch.cli.options import config_option
from fallwatch.errors import InputError


@click.command(hidden=True)
@click.argument("partition", type=click.Path(path_type=Path, readable=False))
@click.option("--mdns", type=click.Path(path_type=Path), help="Avahi's folder of services.")
@config_option
def boot(partition: Path, mdns: Path | None, config_path: Path | None) -> None:
    """Act on the files on the boot PARTITION. fallwatch-boot.service runs this."""
    from fallwatch.config import Config
    from fallwatch.config_file import ConfigFile
    from fallwatch.daemon import boot_partition
    from fallwatch.web.address import announce

    file = ConfigFile(config_path)

    def config() -> Config:
        return file.parse(file.working_tables())

    steps: list[Callable[[], None]] = []
    if partition.is_dir():
        steps.append(lambda: boot_partition.import_settings(partition, file))
        steps.append(lambda: boot_partition.offer_code(partition, config()))
    if mdns:
        steps.append(lambda: announce(config().web, mdns))
    succeeded = [_attempt(step) for step in steps]
    sys.exit(0 if all(succeeded) else 1)


def _attempt(step: Callable[[], None]) -> bool:
    try:
        step()
    except (InputError, OSError) as error:
        complain(str(error))
        return False
    return True
