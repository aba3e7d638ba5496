"""fallwatch model"""

from pathlib import Path

import click

from fallwatch.cli.options import config_option


@click.group()
def model() -> None:
    """Change the model that the sensor runs. A running sensor switches by itself."""


@model.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, readable=False))
@config_option
def install(folder: Path, config_path: Path | None) -> None:
    """Check the model in DIR, say what it cannot do, and switch to it."""
    from fallwatch.config import load_config
    from fallwatch.daemon.installed import InstalledModels

    limits = InstalledModels(load_config(config_path)).install(folder)
    click.echo("\n".join([f"Installed {folder}. `fallwatch model rollback` undoes this.", *limits]))


@model.command()
@config_option
def rollback(config_path: Path | None) -> None:
    """Switch back to the model before this one."""
    from fallwatch.config import load_config
    from fallwatch.daemon.installed import InstalledModels

    models = InstalledModels(load_config(config_path))
    limits = models.rollback()
    click.echo("\n".join([f"Switched to {models.chosen() or 'the shipped model'}.", *limits]))
