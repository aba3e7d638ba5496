"""fallwatch detect"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fallwatch.cli import complain
from fallwatch.errors import InputError

if TYPE_CHECKING:
    from fallwatch.capture.signals import Block, Frame, Sense
    from fallwatch.detect.events import Event

only_option = click.option(
    "--only", type=click.Choice(["sound", "video"]), help="Use one sense alone."
)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--model", metavar="DIR", help="A bundle to use in place of the shipped model.")
@only_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each event.")
def detect(files: tuple[str, ...], model: str | None, only: "Sense | None", as_json: bool) -> None:
    """Find falls and other events in recordings."""
    from fallwatch.detect.detector import detect_events
    from fallwatch.models.bundle import SHIPPED_MODEL, load_bundle

    bundle = load_bundle(model or SHIPPED_MODEL)
    senses = bundle.manifest.senses(only)
    failed = False
    for file in files:
        try:
            count = 0
            for event in detect_events(bundle, _read(file, senses), senses):
                click.echo(_json_line(file, event) if as_json else _text_line(file, event))
                count += 1
            if not count and not as_json:
                click.echo(f"{click.format_filename(file)}  no events")
        except InputError as error:
            complain(error)
            failed = True
    raise SystemExit(int(failed))


def _read(file: str, senses: "tuple[Sense, ...]") -> "Iterator[Block | Frame]":
    from fallwatch.capture.files import read_media

    items = read_media(Path(file), senses)
    first = next(items, None)
    if first is None:
        raise InputError(f"{file}: has no {' or '.join(senses)}")
    yield first
    yield from items


def _json_line(file: str, event: "Event") -> str:
    start, end, score = (round(float(value), 3) for value in (event.start, event.end, event.score))
    return json.dumps(
        {"file": file, "start": start, "end": end, "label": event.label, "score": score}
    )


def _text_line(file: str, event: "Event") -> str:
    return (
        f"{click.format_filename(file)}  {_clock(event.start)} to {_clock(event.end)}"
        f"  {event.label:<14} {event.score:.2f}  {' and '.join(event.sensed)}"
    )


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
