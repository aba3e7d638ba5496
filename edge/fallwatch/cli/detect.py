"""fallwatch detect"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fallwatch.cli import check_output, complain, only_option, write_output
from fallwatch.errors import InputError

if TYPE_CHECKING:
    from fallwatch.capture.signals import Block, Frame
    from fallwatch.detect.events import Event
    from fallwatch.senses import Sense


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--model", metavar="DIR", help="A bundle to use in place of the shipped model.")
@only_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each event.")
@click.option("--plot", metavar="OUT.png", type=Path, help="Draw the spectrogram and the events.")
def detect(
    files: tuple[str, ...],
    model: str | None,
    only: "Sense | None",
    as_json: bool,
    plot: Path | None,
) -> None:
    """Find falls and other events in recordings."""
    from fallwatch.cli.plot import Plot
    from fallwatch.detect.detector import detect_events
    from fallwatch.models.bundle import SHIPPED_MODEL, load_bundle

    if plot and len(files) > 1:
        raise click.UsageError("--plot draws one file at a time")
    if plot:
        check_output(plot, ".png")
    bundle = load_bundle(SHIPPED_MODEL if model is None else model)
    senses = bundle.manifest.senses(only)
    failed = False
    for file in files:
        recording, drawing = _Recording(file, senses), Plot()
        events = []
        for event in detect_events(
            bundle, drawing.follow(recording) if plot else recording, senses
        ):
            click.echo(_json_line(file, event) if as_json else _text_line(file, event))
            events.append(event)
        if recording.fault:
            complain(recording.fault)
            failed = True
        elif not events and not as_json:
            click.echo(f"{click.format_filename(file)}  no events")
        if plot and recording.started:
            write_output(plot, drawing.png(click.format_filename(file, shorten=True), events))
    if failed:
        raise SystemExit(1)


class _Recording:
    """Ends at a fault and keeps it, so that a fall just before a file is cut off is decided."""

    def __init__(self, file: str, senses: "tuple[Sense, ...]") -> None:
        self._file, self._senses = file, senses
        self.started = False
        self.fault: str | None = None

    def __iter__(self) -> "Iterator[Block | Frame]":
        from fallwatch.capture.files import read_media

        try:
            for item in read_media(Path(self._file), self._senses):
                self.started = True
                yield item
            if not self.started:
                self.fault = f"{self._file}: has no {' or '.join(self._senses)}"
        except InputError as error:
            self.fault = str(error)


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
