"""The `fallwatch` command. Commands import what they need when they run, so that help is quick."""

import errno
import functools
import io
import os
import pkgutil
import sys
from pathlib import Path

import click

from fallwatch.errors import InputError

COMMANDS = {
    "access": "fallwatch.cli.access:access",
    "boot": "fallwatch.cli.boot:boot",
    "demo": "fallwatch.cli.demo:demo",
    "detect": "fallwatch.cli.detect:detect",
    "doctor": "fallwatch.cli.doctor:doctor",
    "drill": "fallwatch.cli.drill:drill",
    "listen": "fallwatch.cli.listen:listen",
    "locate": "fallwatch.cli.locate:locate",
    "model": "fallwatch.cli.model:model",
    "run": "fallwatch.cli.run:run",
    "tag": "fallwatch.cli.tag:tag",
}
# The workstation's commands register here, so that the board's code never names them.
ENTRY_POINT_GROUP = "fallwatch.commands"

only_option = click.option(
    "--only", type=click.Choice(["sound", "video"]), help="Use one sense alone."
)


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


def check_output(path: Path, suffix: str) -> None:
    """Runs before the long work. The suffix guards a recording named here by mistake."""
    if path.suffix.lower() != suffix:
        raise InputError(f"{path}: the name must end in {suffix}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: {path.parent} is not a folder that can be written")


def write_output(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def complain(error: InputError | str) -> None:
    click.echo(f"fallwatch: {printable(str(error))}", err=True)


def printable(text: str) -> str:
    """One line, whatever characters the user's input put in it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="fallwatch")
    except InputError as error:
        complain(error)
        sys.exit(1)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        complain(f"{error.filename or 'output'}: {error.strerror}")
        sys.exit(1)
