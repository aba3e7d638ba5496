"""The `fallwatch` command. Commands import what they need when they run, so that help is quick."""

import functools
import pkgutil
import sys

import click

from fallwatch.errors import InputError

COMMANDS = {
    "detect": "fallwatch.cli.detect:detect",
}
# The workstation's commands register here, so that the board's code never names them.
ENTRY_POINT_GROUP = "fallwatch.commands"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*COMMANDS, *_registered()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = COMMANDS.get(cmd_name) or _registered().get(cmd_name)
        return pkgutil.resolve_name(target) if target else None


@functools.cache
def _registered() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fallwatch")
def cli() -> None:
    """A home fall sensor that listens and watches, and keeps calling until someone answers."""


def complain(error: InputError) -> None:
    """Prints one line on stderr, whatever characters the user's input put in the message."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(error))
    click.echo(f"fallwatch: {line}", err=True)


def main() -> None:
    try:
        cli(prog_name="fallwatch")
    except InputError as error:
        complain(error)
        sys.exit(1)
